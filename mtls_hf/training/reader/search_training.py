"""`pretrain --bitext`: teaches the reader, under a frozen sentence encoder, to put a text where its translation lies.

First each word imitates the embeddings of the English words that it is linked to, which takes seconds. Then each
sentence must be nearer to its own translation than to any other.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from accelerate import Accelerator
from torch import Tensor, nn

from mtls_hf.backbones.loading import Backbone
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.formats.bitexts import Bitext, bitext_files, read_bitext
from mtls_hf.errors import MTLSError
from mtls_hf.modeling_mtls import MTLSModel
from mtls_hf.text.privacy import is_private
from mtls_hf.text.sentence import Sentence
from mtls_hf.text.spelling import word_digest
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.engine import loop
from mtls_hf.training.engine.hardware import own_share, trains_in_cpu_bf16
from mtls_hf.training.engine.run_folder import RunFolder
from mtls_hf.training.engine.sampler import Schedule, random_for
from mtls_hf.training.publish.model_card import describe_data
from mtls_hf.training.reader.word_fitting import fit_words
from mtls_hf.translation.linking import SplitPair, split_pairs
from mtls_hf.translation.sentence_encoders import PackagedEncoder

logger = logging.getLogger(__name__)

MOST_PAIRS = 200_000
READER = {"reader_width": 96, "spatial_layers": 2, "reader_dropout": 0.0, "patch_run_rows": 2**15}
READER |= {"reader_rate_scale": 25.0}  # it starts from random weights, and so has nothing to lose
_STEPS, _SENTENCES_PER_STEP, _MOST_EPOCHS, _RATE = 500, 32, 10, 1.5e-4
_READER_SHARE = 0.1  # of the rate, for all but the table
_RIVALS, _TEMPERATURE, _COSINE_WEIGHT, _COMMON_WEIGHT = 8192, 0.05, 4.0, 30.0


class _Sentences(nn.Module):
    """All English vectors of one book share a direction. A text with more of that would be the hit for any query."""

    def __init__(self, model: MTLSModel, pooling: list[nn.Module]) -> None:
        super().__init__()
        self.model, self.pooling = model, nn.Sequential(*pooling)

    def forward(self, inputs: dict[str, Tensor], english: Tensor, mean: Tensor) -> Tensor:
        """The first rows of `english` are the translations, and the others their rivals. `mean` is that of all."""
        self.eval()  # the encoder's dropout is no part of what is imitated
        (reader := self.model.embeddings.reader).train()
        features = {
            "token_embeddings": self.model(**inputs).last_hidden_state,
            "attention_mask": inputs["attention_mask"],
        }
        vectors, common = F.normalize(self.pooling(features)["sentence_embedding"].float()), F.normalize(mean, dim=0)
        with torch.autocast(vectors.device.type, enabled=False):
            ours, theirs = (F.normalize(own - (own @ common).outer(common)) for own in (vectors, english))
            cosines, excess = ours @ theirs.T, vectors @ common - mean.norm()
        ranking = F.cross_entropy(cosines / _TEMPERATURE, torch.arange(len(cosines), device=cosines.device))
        anchor = 0 * sum(weight.flatten()[0] for weight in reader.project.parameters())  # a batch may draw no word
        distance = _COSINE_WEIGHT * (1 - cosines.diagonal().mean()) + _COMMON_WEIGHT * excess.square().mean()
        return ranking + distance + anchor


class SearchTraining:
    def __init__(self, backbone: Backbone, config: MTLSConfig, bitext: Bitext, seed: int) -> None:
        has_both = config.use_vocabulary and config.use_glyphs and config.patch_run_rows
        if not has_both or config.has_context or config.read_sentences:
            raise MTLSError("--bitext needs the preset tuned, in which English keeps its own embeddings.")
        self.bitext, self.seed, self.backbone = bitext, seed, backbone
        plain = MTLSTokenizer.from_config(config, backbone)
        pairs = list(islice(split_pairs(read_bitext(bitext), [plain.splitter] * 2), MOST_PAIRS + 1))
        if len(pairs) > MOST_PAIRS:
            raise MTLSError(f"pretrain takes {MOST_PAIRS:,} pairs at most. Give it a part of the bitext.")
        self.pairs = [one for one in pairs if one.source and one.target]
        foreign = _foreign_words(self.pairs, plain)
        self.processor = MTLSTokenizer.from_config(config, backbone, foreign_words=foreign)
        targets = [one.target for one in self.pairs if self.processor.word_tokenizer.is_foreign(one.target)]
        self.counts = Counter(word for words in targets for word in words if not is_private(word))
        source, target = (_whole_share(side, plain) for side in zip(*(one[1:] for one in self.pairs), strict=True))
        if 2 * len(targets) < len(self.pairs) or target > source:
            raise MTLSError("the encoder already has the words of the bitext's second side. Is English the first side?")
        self.encoder = PackagedEncoder(backbone.path, **backbone.hub_options)
        loop.seed_torch(seed)
        self.model = MTLSModel.from_backbone(backbone, ready_reader=False, config=config)

    def run(
        self, max_steps: int | None, batch_size: int | None, folder: RunFolder, accelerator: Accelerator
    ) -> dict[str, Any]:
        fit_words(self.model, self.processor.word_tokenizer, self.counts, self.pairs)
        sentences = [Sentence(one.target, [str(index)]) for index, one in enumerate(self.pairs)]
        schedule = Schedule(sentences, batch_size or _SENTENCES_PER_STEP, self.seed)
        logger.info("Encoding the English side.")
        texts = {text: index for index, text in enumerate(dict.fromkeys(one.pair.source for one in self.pairs))}
        with torch.autocast("cpu", enabled=trains_in_cpu_bf16(accelerator, is_small=False)):
            english = torch.from_numpy(self.encoder.vectors(list(texts)))
        mean = english.mean(0)

        def batches(step: int) -> list[loop.Batch]:
            chosen = [self.pairs[int(one.tags[0])].pair for one in schedule.batch(step)]
            chosen = own_share(chosen, accelerator) or chosen
            own = [texts[pair.source] for pair in chosen]
            rivals = np.setdiff1d(random_for(self.seed, step).permutation(len(texts))[:_RIVALS], own).tolist()
            inputs = self.processor(
                [pair.target for pair in chosen], padding=True, truncation=True, return_tensors="pt"
            )
            return [{"inputs": dict(inputs), "english": english[own + rivals], "mean": mean}]

        steps = max_steps or min(_STEPS, _MOST_EPOCHS * schedule.steps_per_epoch)
        module, reader = _Sentences(self.model, list(self.encoder.model)[1:]), self.model.embeddings.reader
        weights, save = list(reader.pretrained_part().parameters()), partial(folder.publish, self._save)
        shares = dict.fromkeys(weights, _READER_SHARE) | {reader.runs.table: 1.0}
        job = loop.Job("placing sentences", module, weights, _RATE, steps, self.seed, batches, save, rate_shares=shares)
        record = loop.train([job], folder, accelerator).record
        return record | {
            "batch_size": schedule.batch_size,
            "train": describe_data(bitext_files(self.bitext), sentences),
        }

    def _save(self, folder: Path) -> None:
        """As `sentence-transformers` saves its encoder, with our model and processor in place of its own."""
        self.encoder.model.save(str(folder), create_model_card=False)
        self.processor.model_max_length = self.encoder.model.max_seq_length
        self.model.save_pretrained(folder)
        self.processor.save_pretrained(folder)


def _whole_share(sentences: Sequence[list[str]], processor: MTLSTokenizer) -> float:
    """Of the words that are one piece of the vocabulary."""
    counts, tokenizer = Counter(word for own in sentences for word in own if word.isalpha()), processor.word_tokenizer
    whole = (word for word in counts if tokenizer.is_covered(word) and len(tokenizer.piece_ids(word)) == 1)
    return sum(map(counts.__getitem__, whole)) / max(1, counts.total())


def _foreign_words(pairs: list[SplitPair], processor: MTLSTokenizer) -> list[int]:
    """Those of the translation alone that the vocabulary could spell, as it can Wolof."""
    english = {word_digest(word) for one in pairs for word in one.source}
    words = {word for one in pairs for word in one.target if any(map(str.isalpha, word)) and not is_private(word)}
    return sorted({word_digest(word) for word in words if processor.word_tokenizer.is_covered(word)} - english)

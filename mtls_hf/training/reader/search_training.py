"""`pretrain --bitext`: teaches the reader, under a frozen sentence encoder, to put a text where its translation lies.

First each word imitates the embeddings of the English words that it is linked to, which is cheap. Then each sentence
must be nearer to its own translation than to any other.
"""

import logging
import math
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from accelerate import Accelerator
from scipy.sparse import coo_array
from torch import Tensor, nn

from mtls_hf.backbones.loading import Backbone
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.formats.bitexts import Bitext, bitext_files, read_bitext
from mtls_hf.errors import MTLSError
from mtls_hf.model.word_vectors import pack_words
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
from mtls_hf.translation.linking import Linker, Part, SplitPair, split_pairs
from mtls_hf.translation.sentence_encoders import encode_texts, open_encoder

logger = logging.getLogger(__name__)

MOST_PAIRS = 200_000
READER = {"reader_width": 192, "spatial_layers": 2, "reader_dropout": 0.0}
_WORD_STEPS, _WORDS_PER_STEP, _WORD_EPOCHS, _WORD_RATE, _FREQUENCY_POWER = 1000, 384, 100, 3e-3, 0.5
_SENTENCE_STEPS, _SENTENCES_PER_STEP, _SENTENCE_EPOCHS, _SENTENCE_RATE = 400, 24, 10, 1e-3
_RIVALS, _TEMPERATURE, _COSINE_WEIGHT = 8192, 0.05, 2.0


class _Words(nn.Module):
    def __init__(self, reader: Any) -> None:
        super().__init__()
        self.reader = reader

    def forward(self, patches: Tensor, counts: Tensor, wanted: Tensor) -> Tensor:
        return F.mse_loss(self.reader.read_alone(patches, counts).float(), wanted / self.reader.spread)


class _Sentences(nn.Module):
    def __init__(self, model: MTLSModel, pooling: list[nn.Module]) -> None:
        super().__init__()
        self.model, self.pooling = model, nn.Sequential(*pooling)

    def forward(self, inputs: dict[str, Tensor], english: Tensor) -> Tensor:
        """The first rows of `english` are the translations, and the others their rivals."""
        self.eval()  # the encoder's dropout is no part of what is imitated
        features = {
            "token_embeddings": self.model(**inputs).last_hidden_state,
            "attention_mask": inputs["attention_mask"],
        }
        cosines = (F.normalize(self.pooling(features)["sentence_embedding"], dim=1) @ english.T).float()
        ranking = F.cross_entropy(cosines / _TEMPERATURE, torch.arange(len(cosines), device=cosines.device))
        anchor = 0 * self.model.embeddings.reader.project.bias.sum()  # a batch may have no drawn word
        return ranking + _COSINE_WEIGHT * (1 - cosines.diagonal().mean()) + anchor


class SearchTraining:
    def __init__(self, backbone: Backbone, config: MTLSConfig, bitext: Bitext, seed: int) -> None:
        if not (config.use_vocabulary and config.use_glyphs) or config.has_context or config.read_sentences:
            raise MTLSError("--bitext needs the preset tuned, in which English keeps its own embeddings.")
        self.bitext, self.seed, self.backbone = bitext, seed, backbone
        plain = MTLSTokenizer.from_config(config, backbone)
        self.parts: list[Part] = []
        for part in Linker("statistical").parts(split_pairs(read_bitext(bitext), [plain.splitter] * 2)):
            self.parts.append(part)
            if sum(len(own.pairs) for own in self.parts) > MOST_PAIRS:
                raise MTLSError(f"pretrain takes {MOST_PAIRS:,} pairs at most. Give it a part of the bitext.")
        self.pairs = [one for part in self.parts for one in part.pairs if one.source and one.target]
        self.processor = MTLSTokenizer.from_config(config, backbone, drawn_words=_foreign_words(self.pairs, plain))
        is_covered = self.processor.word_tokenizer.is_covered
        self.counts = Counter(word for one in self.pairs for word in one.target if not is_covered(word))
        if 10 * self.counts.total() < sum(len(one.target) for one in self.pairs):
            raise MTLSError("the encoder already has the words of the bitext's second side. Is English the first side?")
        self.encoder = open_encoder(backbone.path, **backbone.hub_options)
        loop.seed_torch(seed)
        self.model = MTLSModel.from_backbone(backbone, ready_reader=False, config=config)

    def run(
        self, max_steps: int | None, batch_size: int | None, folder: RunFolder, accelerator: Accelerator
    ) -> dict[str, Any]:
        reader = self.model.embeddings.reader
        sentences = [Sentence(one.target, [str(index)]) for index, one in enumerate(self.pairs)]
        schedule = Schedule(sentences, batch_size or _SENTENCES_PER_STEP, self.seed)
        logger.info("Encoding the English side.")
        texts = {text: index for index, text in enumerate(dict.fromkeys(one.pair.source for one in self.pairs))}
        with torch.autocast("cpu", enabled=trains_in_cpu_bf16(accelerator, is_small=False)):
            english = torch.from_numpy(encode_texts(self.encoder, list(texts)))

        def batches(step: int) -> list[loop.Batch]:
            chosen = [self.pairs[int(one.tags[0])].pair for one in schedule.batch(step)]
            chosen = own_share(chosen, accelerator) or chosen
            own = [texts[pair.source] for pair in chosen]
            rivals = np.setdiff1d(random_for(self.seed, step).permutation(len(texts))[:_RIVALS], own).tolist()
            inputs = self.processor(
                [pair.target for pair in chosen], padding=True, truncation=True, return_tensors="pt"
            )
            return [{"inputs": dict(inputs), "english": english[own + rivals]}]

        steps = max_steps or min(_SENTENCE_STEPS, _SENTENCE_EPOCHS * schedule.steps_per_epoch)
        rate = _SENTENCE_RATE / loop.TRAINED_RATE_SHARE / self.model.config.reader_rate_scale
        module, weights = _Sentences(self.model, list(self.encoder)[1:]), list(reader.pretrained_part().parameters())
        save, words = partial(folder.publish, self._save), self._word_job(max_steps)
        job = loop.Job("placing sentences", module, weights, rate, steps, self.seed, batches, save)
        own = {"word_steps": words.steps, "batch_size": schedule.batch_size}
        record = loop.train([words, job], folder, accelerator).record
        return record | own | {"train": describe_data(bitext_files(self.bitext), sentences)}

    def _word_job(self, max_steps: int | None) -> loop.Job:
        words, reader = list(self.counts), self.model.embeddings.reader.pretrained_part()
        wanted, render = self._linked_embeddings(words), self.processor.word_tokenizer.renderer.render
        weights = np.array(list(self.counts.values())) ** _FREQUENCY_POWER

        def batches(step: int) -> list[loop.Batch]:
            chosen = random_for(self.seed, step).choice(
                len(words), min(len(words), _WORDS_PER_STEP), False, weights / weights.sum()
            )
            patches, counts = pack_words([render(words[index]) for index in chosen])
            return [{"patches": patches, "counts": counts, "wanted": wanted[chosen]}]

        steps = min(max_steps or _WORD_STEPS, _WORD_STEPS, _WORD_EPOCHS * math.ceil(len(words) / _WORDS_PER_STEP))
        rate = _WORD_RATE / self.model.config.reader_rate_scale
        return loop.Job("learning words", _Words(reader), list(reader.parameters()), rate, steps, self.seed, batches)

    def _linked_embeddings(self, words: list[str]) -> Tensor:
        """For each word, the mean over its occurrences of the English embeddings that it is linked to."""
        rows, columns, cells = {word: row for row, word in enumerate(words)}, dict[str, int](), []
        for part in self.parts:
            for one, chances in zip(*part, strict=True):
                for source, target in np.argwhere(chances > 0.05).tolist():
                    if (word := one.target[target]) in rows:
                        column = columns.setdefault(one.source[source], len(columns))
                        cells.append((chances[source, target] / self.counts[word], rows[word], column))
        if not cells:
            raise MTLSError("no words could be linked. Is each line beside its translation, and are there enough?")
        table, tokenizer = self.model.embeddings.table.weight.detach(), self.processor.word_tokenizer
        embeddings = torch.stack([table[list(tokenizer.piece_ids(word))].mean(0) for word in columns]).numpy()
        values, *places = zip(*cells, strict=True)
        return torch.from_numpy(coo_array((values, places), (len(rows), len(columns))) @ embeddings).float()

    def _save(self, folder: Path) -> None:
        """As `sentence-transformers` saves its encoder, with our model and processor in place of its own."""
        self.encoder.save(str(folder), create_model_card=False)
        self.processor.model_max_length = self.encoder.max_seq_length
        self.model.save_pretrained(folder)
        self.processor.save_pretrained(folder)


def _foreign_words(pairs: list[SplitPair], processor: MTLSTokenizer) -> list[int]:
    """Words of the translation that the vocabulary can only spell out, as in Wolof. They are drawn instead."""
    english = {word_digest(word) for one in pairs for word in one.source}
    words = {word for one in pairs for word in one.target if word.isalpha() and not is_private(word)}
    return sorted({word_digest(word) for word in words if len(processor.word_tokenizer.piece_ids(word)) > 1} - english)

"""`adapt`: teaches a tagger's reader a language from unlabelled text."""

import copy
import logging
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch.nn.functional as F
from accelerate import Accelerator
from scipy.special import softmax
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor, nn

from mtls_hf.commands.adapt.from_translation import adapt_to_translation
from mtls_hf.data import Sentence
from mtls_hf.data.formats.bitexts import Bitext
from mtls_hf.data.plain_text import read_sentences
from mtls_hf.encode.vocabulary import piece_texts
from mtls_hf.encode.windows import count_positions
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.lookup import SENTENCE_EDGE, Lookup, TagPairs, load_lookup, load_tag_pairs, save_tag_pairs
from mtls_hf.files import PathLike
from mtls_hf.model.word_vectors import pack_words
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.training.corpus.guessed_tags import guess_tags
from mtls_hf.training.engine import loop
from mtls_hf.training.engine.hardware import make_accelerator
from mtls_hf.training.engine.run_folder import RunFolder, identify, run_in
from mtls_hf.training.engine.sampler import Schedule, as_examples, random_for, sample_words
from mtls_hf.training.planning.plan import check_counts
from mtls_hf.training.planning.recipes import COMPACT
from mtls_hf.training.publish.model_card import describe_data, earlier_training, write_model_card
from mtls_hf.training.tagger.batches import labelled_batches

logger = logging.getLogger(__name__)

FEWEST_WORDS = 1000
MOST_WORDS = 200_000
TAGGED_WORDS = 20_000  # the others only show which words are verbs
POSITIONS = 30_000
_FAMILIAR_SHARE = 0.5
_ENGLISH_STOP_WORD_SHARE = 0.3  # they are about half of English text
_ANCHOR_WORDS = 64
_ANCHOR_WEIGHT = 10.0


def adapt(
    model: PathLike | None = None,
    text: PathLike | Sequence[Sequence[str]] | None = None,
    output: PathLike | None = None,
    *,
    bitext: Bitext | None = None,
    split_like: PathLike | None = None,
    fast: bool = False,
    pretokenized: bool = False,
    max_steps: int | None = None,
    seed: int = 0,
    format: str | None = None,
) -> dict[str, Any]:
    """Writes to `output` a tagger for a language without labels, and returns the record. The same call resumes a run.

    With `bitext`, it learns from a translation. `model` then tags the source side, and is by default an English
    part-of-speech tagger. Words are split as the labelled file `split_like` is, and `fast` uses no backbone.
    With `text`, a file in `format` whose tags are ignored or sentences of words, it improves the English `model`.
    With `pretokenized`, whitespace separates words. `max_steps` bounds the training, and `seed` varies it.
    """
    check_counts(max_steps=max_steps)
    if output is None or (bitext is None) == (text is None):
        raise MTLSError("adapt needs --output, and either a translation with --bitext or plain text with --text.")
    if bitext is not None:
        return adapt_to_translation(bitext, output, model, split_like, pretokenized, fast, max_steps, seed)
    if model is None or text is None or split_like is not None or fast:
        raise MTLSError("--text needs an English tagger as --model. --split-like and --fast go with --bitext only.")
    saved = SavedModel(model)
    tagger, lookup, pairs = Tagger.from_pretrained(saved), load_lookup(saved), load_tag_pairs(saved)
    if not (pairs and {"NOUN", "VERB"} <= set(tagger.labels)):
        raise MTLSError(
            "adapt needs a tagger of universal parts of speech that `finetune` trained on English, with the preset "
            f"tuned and its disguised copies. {saved.name} is not one."
        )
    if isinstance(text, (str, os.PathLike)):
        sample = _sample(read_sentences(text, tagger.processor.splitter, format, pretokenized), lookup)
    else:
        sample = _sample(text, lookup)
    data = {"train": describe_data(text, sample), "dev": None, "earlier": earlier_training(saved)}
    accelerator = make_accelerator()

    def work(folder: RunFolder) -> dict[str, Any]:
        schedule = Schedule(_guess(tagger, sample, pairs), COMPACT.finetuning.batch_size, seed)
        saves = [tagger.model.save_pretrained, tagger.processor.save_pretrained, partial(save_tag_pairs, pairs)]
        save = partial(folder.publish, *saves, *([lookup.save] if lookup else []))
        job = _reader_job(tagger, schedule, max_steps or _default_steps(tagger, schedule), accelerator)
        progress = loop.train([replace(job, save_model=save)], folder, accelerator)
        record = {"adapted": True, **data, **progress.record, "layers": tagger.model.config.num_hidden_layers}
        record |= {"batch_size": schedule.batch_size, "learning_rate": job.learning_rate, "seed": seed}
        record["epochs"] = round(progress.step / schedule.steps_per_epoch, 2)
        folder.publish(partial(write_model_card, config=tagger.model.config, record=record))
        return record

    return run_in(output, ["adapt", identify(model), sample, max_steps, seed], accelerator, work)


def _sample(sentences: Iterable[Sequence[str]], lookup: Lookup | None) -> list[Sentence]:
    examples = as_examples(Sentence(list(words), [""] * len(words)) for words in sentences if words)
    sample = sample_words(examples, MOST_WORDS)
    words = [word for example in sample for word in example.words if any(map(str.isalpha, word))]
    if len(words) < FEWEST_WORDS:
        raise MTLSError(f"the text has {len(words):,} words, and adapt needs {FEWEST_WORDS:,} or more to learn from.")
    if _is_training_language(words, lookup):
        raise MTLSError("the tagger was trained on labels in this language, and guessed tags would make it worse.")
    if len(sample) < len(examples):
        logger.info("Using a random %d of the text's %d sentences.", len(sample), len(examples))
    return sample


def _is_training_language(words: list[str], lookup: Lookup | None) -> bool:
    """A tagger from the Hub has no table of its training words, but `adapt` only takes those made for English."""
    if lookup:
        return sum(map(lookup.knows, words)) > _FAMILIAR_SHARE * len(words)
    return sum(word.lower() in ENGLISH_STOP_WORDS for word in words) > _ENGLISH_STOP_WORD_SHARE * len(words)


def _guess(tagger: Tagger, sample: list[Sentence], pairs: TagPairs) -> list[Sentence]:
    logger.info("Tagging the text.")
    tagged = sample_words(sample, TAGGED_WORDS)
    words, chosen = [example.words for example in tagged], set(map(id, tagged))
    others = [example.words for example in sample if id(example) not in chosen]
    guesses = softmax(tagger.logits(words).astype(float), axis=1)
    names = [*tagger.labels, SENTENCE_EDGE]
    pair_counts = np.array([[pairs.get(first, {}).get(second, 0) for second in names] for first in names], float)
    guessed, is_verb_final = guess_tags(words, guesses, tagger.labels, pair_counts, others)
    logger.info("The language seems %sto put its verbs last.", "" if is_verb_final else "not ")
    tags = iter(guessed)
    return [Sentence(sentence, list(islice(tags, len(sentence)))) for sentence in words]


class _Anchored(nn.Module):
    """The tagging loss, plus one that keeps English as it is by holding the reader still on the vocabulary."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.original = model, copy.deepcopy(model.mtls.embeddings.reader)

    def forward(self, anchors: tuple[Tensor, Tensor] | None = None, **batch: Any) -> Tensor:
        self.eval()  # without dropout, which the frozen layers have no use for and the anchor would fight
        loss: Tensor = self.model(**batch).loss
        if anchors is not None:
            now, before = (r.read_alone(*anchors).float() for r in (self.model.mtls.embeddings.reader, self.original))
            loss = loss + _ANCHOR_WEIGHT * F.mse_loss(now, before) / before.square().mean()
        return loss


def _default_steps(tagger: Tagger, schedule: Schedule) -> int:
    positions = count_positions(
        tagger.processor.word_tokenizer,
        (example.words for example in schedule.examples),
        tagger.model.config.position_limit,
    )
    return math.ceil(POSITIONS / positions * schedule.steps_per_epoch)


def _reader_job(tagger: Tagger, schedule: Schedule, steps: int, accelerator: Accelerator) -> loop.Job:
    reader: Any = tagger.model.mtls.embeddings.reader
    render = tagger.processor.word_tokenizer.renderer.render
    vocabulary = [text for text in piece_texts(tagger.processor).values() if text.isascii()]

    def batches(step: int) -> list[loop.Batch]:
        chosen = random_for(schedule.seed, step).integers(len(vocabulary), size=_ANCHOR_WORDS)
        first, *others = labelled_batches(tagger, schedule.batch(step), accelerator)
        return [first | {"anchors": pack_words([render(vocabulary[index]) for index in chosen])}, *others]

    parameters = [parameter for parameter in reader.parameters() if parameter is not reader.blend.weight]
    module, rate = _Anchored(tagger.model), COMPACT.finetuning.learning_rate
    return loop.Job("adapting", module, parameters, rate, steps, schedule.seed, batches)

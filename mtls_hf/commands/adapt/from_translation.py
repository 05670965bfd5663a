"""`adapt --bitext`: trains a tagger on the labels that are carried across from a translation."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from random import Random
from typing import Any

import numpy as np
from accelerate import Accelerator
from scipy.special import softmax
from sklearn.metrics import cohen_kappa_score

from mtls_hf.backbones.catalogue import XLM_R
from mtls_hf.backbones.choice import FOR_SPEED
from mtls_hf.backbones.loading import Backbone
from mtls_hf.backbones.trimming import TrimmedBackbone
from mtls_hf.commands.project import Projected, Projection, named, sample_indices
from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.data.formats.bitexts import Bitext, bitext_files
from mtls_hf.errors import MTLSError
from mtls_hf.files import PathLike
from mtls_hf.heads.base import Head
from mtls_hf.ready.shipped import TRAINING_DATA, ShippedModel
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.entity_tags import OUTSIDE, split_tag
from mtls_hf.text.sentence import UNLABELLED, Sentence
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.engine.hardware import make_accelerator
from mtls_hf.training.engine.loop import seed_torch
from mtls_hf.training.engine.run_folder import RunFolder, identify, run_in, text_digest
from mtls_hf.training.engine.sampler import as_examples, labelled_examples
from mtls_hf.training.planning.frozen import FrozenPlanner
from mtls_hf.training.planning.head_choice import choose_heads
from mtls_hf.training.planning.plan import Options, Plan
from mtls_hf.training.planning.starts import BackboneStart
from mtls_hf.training.publish.model_card import describe_data, earlier_training
from mtls_hf.training.tagger.run import Run
from mtls_hf.training.tagger.stored_states import StoredStates
from mtls_hf.translation.carrying import Votes
from mtls_hf.translation.known_language import Probe, Verdict
from mtls_hf.translation.transfer import can_transfer, ready_transfer_tagger, transfer_tagger

logger = logging.getLogger(__name__)

_WORDS_WITH_BACKBONE, _WORDS_WITHOUT = 30_000, 200_000
_COMPARED_WORDS, _LEAST_AGREEMENT = 1500, 0.2
_TRANSFER_EPOCHS, _TRANSFER_RATE, _TRANSFER_STEP_WORDS = 1.5, 6e-6, 256
_TRAINED_WORDS, _MOST_EPOCHS = 300_000, 20  # longer training learns the links' errors too
_NEW_TEXT_BONUS = {"NOUN": 1.0, "PROPN": 0.7, "ADJ": 0.7}
_SIGNS_PER_WORD = 0.015
_SIGNS = {"PUNCT": [*",.:;!?()\"'-«»“”"], "SYM": [*"%$+"]}


def adapt_to_translation(
    bitext: Bitext,
    output: PathLike,
    model: PathLike | None,
    split_like: PathLike | None,
    pretokenized: bool,
    fast: bool,
    max_steps: int | None,
    seed: int,
) -> dict[str, Any]:
    accelerator, files = make_accelerator(), bitext_files(bitext)
    digests = [text_digest(file) for file in (*files, *filter(None, [split_like]))]

    def work(folder: RunFolder) -> dict[str, Any]:
        projection = Projection(model, split_like, pretokenized, "statistical" if fast else "auto")
        is_slow = not projection.is_english and not projection.source.network.is_small
        parts = list(projection.parts(bitext, _WORDS_WITH_BACKBONE if is_slow else math.inf, seed))
        choice, tagger = _choose(projection, parts, seed) if not fast else (Verdict(False, [], FOR_SPEED), None)
        logger.info("%s", choice.reason)
        sentences, votes = _sample(parts, _WORDS_WITH_BACKBONE if choice.is_known else _WORDS_WITHOUT, seed)
        options, transfers = Options(max_steps=max_steps, seed=seed), tagger is not None
        seed_torch(seed)
        if tagger:
            tagger.encoder.stored = stored = StoredStates(tagger.encoder, folder.scratch, accelerator)
            stored.add("translated", [one.words for one in as_examples(sentences)], may_round=True)
            material = _material(_with_own_guesses(tagger, sentences, votes), tagger.heads)
            plan = _transfer_plan(tagger, material, options, accelerator)
        else:
            sentences = _with_signs(sentences, projection.source.labels, Random(seed))
            material = _material(sentences, column=projection.source.field.name)
            tagger, plan = _new_tagger(choice, material, options, accelerator)
        tagger.processor.splitter = projection.splitter
        logger.info("%s", plan.describe())
        run = Run(tagger, plan, material, folder, accelerator)
        data: dict[str, Any] = {"train": None, "text": describe_data(files, sentences), "dev": None}
        earlier = [] if model is None else earlier_training(SavedModel(model))
        if model is None or (plan.head_start and TRAINING_DATA not in (data["name"] for data in earlier)):
            earlier.insert(0, ShippedModel(fast=True).earlier)
        data |= {"earlier": earlier, "alignment": projection.linker.method}
        record = run.carry_out(data | {"split_like": split_like is not None, "transfer": transfers})
        if not transfers:
            _expect_more_nouns(run.tagger)
            run.save()
        return record

    identity = ["translation", digests, identify(model), pretokenized, fast, max_steps, seed]
    return run_in(output, identity, accelerator, work)


def _choose(projection: Projection, parts: list[Projected], seed: int) -> tuple[Verdict, Tagger | None]:
    """A backbone, and the source's tagger on it if that can read the translation."""
    targets, source = [one.target for part in parts for one in part.pairs], projection.source
    choice = projection.linker.verdict or Probe("--fast").judge(targets)
    if not (choice.scripts and (projection.is_english or can_transfer(source.model.config))):
        return choice, None
    scripts = set(choice.scripts)
    tagger = ready_transfer_tagger(scripts) if projection.is_english else transfer_tagger(source, scripts)
    if not choice.is_known and _agreement(tagger, parts[0], seed) > _LEAST_AGREEMENT:
        choice = Verdict(True, choice.scripts, "The backbone is used, since its guesses agree with the translation.")
    return choice, tagger if choice.is_known else None


def _material(sentences: list[Sentence], old: Sequence[Head] = (), column: LabelColumn = None) -> Material:
    examples = labelled_examples(sentences)
    return Material(examples, choose_heads(examples, (), old, column), is_gold=False)


def _agreement(tagger: Tagger, part: Projected, seed: int) -> float:
    """Cohen's kappa between its tags and the carried ones. XLM-R may know a language, but not its Bible's spelling."""
    chosen = sample_indices([len(one.target) for one in part.pairs], _COMPARED_WORDS, seed)
    words = [part.pairs[index].target for index in chosen]
    rows = zip(chain(*words), chain(*(part.tags[index] for index in chosen)), chain(*tagger.tag(words)), strict=True)
    # Signs, digits and names are easy in any language.
    pairs = [
        (carried, guess) for word, carried, guess in rows if carried and word[0].isalpha() and not word[0].isupper()
    ]
    return cohen_kappa_score(*zip(*pairs, strict=True)) if len({carried for carried, _ in pairs}) > 1 else 0.0


def _sample(parts: list[Projected], words: int, seed: int) -> tuple[list[Sentence], Votes | None]:
    """Random sentences with about so many words, and those words' votes."""
    sentences = [Sentence(one.target, tags) for part in parts for one, tags in zip(part.pairs, part.tags, strict=True)]
    if not any(tag for sentence in sentences for tag in sentence.tags):
        raise MTLSError("no label could be carried across. Is each line beside its translation, and are there enough?")
    lengths, is_kept = [len(sentence.words) for sentence in sentences], np.zeros(len(sentences), bool)
    is_kept[sample_indices(lengths, words, seed)] = True
    logger.info("All pairs were aligned, and %d of them are trained on.", is_kept.sum())
    columns = zip(*(part.votes for part in parts if part.votes), strict=True)
    votes = [np.concatenate(column)[is_kept.repeat(lengths)] for column in columns]
    return [sentences[index] for index in is_kept.nonzero()[0]], Votes(*votes) if votes else None


def _with_own_guesses(tagger: Tagger, sentences: list[Sentence], votes: Votes | None) -> list[Sentence]:
    """A label stays only where the translation and the backbone's own reading allow it together."""
    examples = as_examples(sentences)
    words = [example.words for example in examples]
    if votes:
        tags = named(votes.together_with(softmax(tagger.logits(words), axis=1)), tagger.labels, words)
    else:  # the source tagger misses names, so a word is outside only if both say so
        pairs = zip(examples, tagger.tag(words), strict=True)
        tags = [list(map(_unless_missed, example.tags, guessed)) for example, guessed in pairs]
    return list(map(Sentence, words, tags))


def _unless_missed(tag: str, guess: str) -> str:
    return UNLABELLED if split_tag(tag)[0] == OUTSIDE != split_tag(guess)[0] else tag


def _transfer_plan(tagger: Tagger, material: Material, options: Options, accelerator: Accelerator) -> Plan:
    size = round(_TRANSFER_STEP_WORDS * len(material.train) / sum(len(one.words) for one in material.train))
    options = replace(options, epochs=_TRANSFER_EPOCHS, learning_rate=_TRANSFER_RATE, batch_size=max(1, size))
    config, tokenizer = tagger.model.config, tagger.processor.word_tokenizer
    return FrozenPlanner(config, tokenizer, material, options, accelerator.device.type).plan()


def _new_tagger(choice: Verdict, material: Material, options: Options, accelerator: Accelerator) -> tuple[Tagger, Plan]:
    epochs = min(_MOST_EPOCHS, _TRAINED_WORDS / sum(len(one.words) for one in material.train))
    backbone = TrimmedBackbone(Backbone.pinned(XLM_R), set(choice.scripts)) if choice.is_known else None
    start = BackboneStart(backbone, "frozen" if backbone else "fast", material, replace(options, epochs=epochs))
    plan = start.plan(accelerator.device.type)
    return start.build(plan, accelerator), plan


def _expect_more_nouns(tagger: Tagger) -> None:
    """Other text has new words where the bitext had none, and most of those are nouns, names and adjectives."""
    head: Any = tagger.model.classifier
    head.bias.data += head.bias.new_tensor([_NEW_TEXT_BONUS.get(label, 0) for label in tagger.labels]) / head.rate_scale


def _with_signs(sentences: list[Sentence], labels: list[str], random: Random) -> list[Sentence]:
    """With some digits and punctuation put in, since a Bible has few, and other text many."""
    kinds = [tag for tag in ("NUM", "NUM", "PUNCT", "PUNCT", "SYM") if tag in labels]
    varied = []
    for sentence in sentences:
        words, tags = list(sentence.words), list(sentence.tags)
        if kinds and random.random() < _SIGNS_PER_WORD * len(words):
            tag, place = random.choice(kinds), random.randint(0, len(words))
            words.insert(place, random.choice(_SIGNS[tag]) if tag in _SIGNS else str(int(10 ** random.uniform(0, 4))))
            tags.insert(place, tag)
        varied.append(Sentence(words, tags))
    return varied

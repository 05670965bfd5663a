"""`adapt`: trains a tagger on labels that a model makes, for a plain text or through a translation."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from mtls_hf.commands.adapt.from_text import DISTILLATION, SELF_TRAINING, TextTeaching
from mtls_hf.commands.adapt.from_translation import TranslationTeaching
from mtls_hf.commands.adapt.student import Student
from mtls_hf.commands.checks import check_adapt
from mtls_hf.commands.project.projection import Projection
from mtls_hf.data.detect.names import listed
from mtls_hf.data.field_values import Fields, find_fields
from mtls_hf.data.formats.bitexts import Bitext, bitext_files
from mtls_hf.data.plain_text import Reading, text_of
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.label_checks import check_labels_fit, count_tags
from mtls_hf.evaluation.lookup import load_lookup
from mtls_hf.files import PathLike
from mtls_hf.heads.base import Head
from mtls_hf.heads.several import for_heads
from mtls_hf.ready.shipped import ShippedModel
from mtls_hf.tagger.choosing import open_taggers
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.corpus.labelled import Labelled, read_data
from mtls_hf.training.corpus.model_labels import Item, read_text
from mtls_hf.training.engine.hardware import make_accelerator
from mtls_hf.training.engine.run_folder import check_may_hold_run, identify, run_in, text_digest
from mtls_hf.training.planning.head_choice import by_field
from mtls_hf.training.planning.plan import Options
from mtls_hf.training.planning.starts import ModelStart, student_start
from mtls_hf.training.publish.model_card import describe_data, earlier_training

_ITEMS_TO_TELL_LANGUAGE = 300


def adapt(
    model: PathLike | None = None,
    text: PathLike | Sequence[Sequence[str]] | None = None,
    output: PathLike | None = None,
    *,
    bitext: Bitext | None = None,
    train: Labelled | None = None,
    dev: Labelled | None = None,
    fields: Fields | None = None,
    language: str | None = None,
    guess: bool = False,
    split_like: PathLike | None = None,
    fast: bool = False,
    pretokenized: bool = False,
    max_steps: int | None = None,
    seed: int = 0,
    format: str | None = None,
) -> dict[str, Any]:
    """Writes to `output` a student of `model`, or of the ready model, and returns the record. A second call resumes.

    The teacher labels `text`, which is a file in `format` whose tags are ignored, or sentences of words. With `fast`
    the student has no backbone. Without it, the student is the teacher trained further.
    `train` adds gold sentences, and `dev` has those by which the checkpoint is chosen. `language` and `guess` are as in
    `predict`.
    With `bitext` in place of `text`, the teacher labels the first side, whose `language` it is, and the `fields` are
    carried across as in `project`. The translation is split as the labelled file `split_like` is, or else as `train`.
    With `pretokenized`, whitespace separates words. `max_steps` bounds the training, and `seed` varies it.
    """
    given: dict[str, Any] = {"text": text, "bitext": bitext, "split_like": split_like, "pretokenized": pretokenized}
    check_adapt(given | {"fields": fields, "guess": guess, "output": output, "max_steps": max_steps})
    assert output is not None
    check_may_hold_run(output)
    saved, options = None if model is None else SavedModel(model), Options(max_steps=max_steps, seed=seed)
    files = [text] if bitext is None else [*bitext_files(bitext), split_like]
    digests = [text_digest(one) if isinstance(one, (str, os.PathLike)) else one for one in files]
    if bitext is None:
        reading = Reading(format, pretokenized=pretokenized)
        teacher, items = _teacher_and_text(saved, text, reading, language, guess, fast, seed)
        heads = teacher.heads
    else:
        projection = Projection(bitext, saved, fields, language, fast, pretokenized)
        teacher, heads = projection.source, projection.heads
    (gold, remarks), judging = read_gold(train, "train", heads), read_gold(dev, "validation", heads)[0]
    data: dict[str, Any] = {"train": describe_data(train, gold), "dev": describe_data(dev, judging)}
    data["earlier"] = earlier_training(saved) if saved else [ShippedModel(fast=False).earlier]
    teaching: TextTeaching | TranslationTeaching
    if bitext is None:
        student = Student(partial(student_start, not fast), gold, judging, remarks)
        if saved and not fast:
            student = replace(student, start_with=partial(ModelStart, saved, None), known=load_lookup(saved))
        teaching = TextTeaching(teacher, text, items, reading, DISTILLATION if fast else SELF_TRAINING, student)
    else:
        if split_like is not None:
            projection.split_like(split_like)
        elif gold and not pretokenized:
            projection.learn_splitter(gold)
        data["split_like"] = bool(split_like or (gold and not pretokenized))
        teaching = TranslationTeaching(bitext, projection, saved, fast, gold, judging, remarks)
    labels, accelerator = [(one, one.fields) for one in (*gold, *judging)], make_accelerator()
    asked = teacher.language, [*by_field(heads)], format, pretokenized, fast, max_steps, seed
    identity = ["adapt", identify(model), digests, labels, asked]
    return run_in(output, identity, accelerator, lambda folder: teaching.carry_out(options, data, folder, accelerator))


def _teacher_and_text(
    saved: SavedModel | None, text: Any, reading: Reading, language: str | None, guess: bool, fast: bool, seed: int
) -> tuple[Tagger, list[Item]]:
    taggers = open_taggers(saved, language=language, guess=guess)
    if saved and saved.packs and not fast:
        raise MTLSError("a model of several languages can only teach a small student. Add --fast.")
    if saved and not fast:
        _ = saved.config  # which refuses an export
    is_file = isinstance(text, (str, os.PathLike))
    items = read_text(text, reading, taggers.characters, is_file, seed)
    sample: list[Any] = items[:_ITEMS_TO_TELL_LANGUAGE]
    return taggers.for_text(lambda: text_of(sample) if is_file else "\n".join(map(" ".join, sample))), items


def read_gold(data: Labelled | None, split: str, heads: Sequence[Head]) -> tuple[list[Sentence], list[str]]:
    """With the fields of these heads, and a remark on any others."""
    if data is None:
        return [], []
    sentences = read_data(data, split, heads)[0]
    others = [name for name in find_fields(sentences) if name not in by_field(heads)] if sentences[0].surface else []
    head, sentences = heads[0], for_heads(heads, sentences)
    if split == "train" and not head.field.is_entities and count_tags(sentences).keys() & {*head.labels}:
        head = head.with_labels_of(sentences)  # which the student learns
    check_labels_fit(head, sentences, f"the {split} data")
    return sentences, [f"The teacher does not give {listed(others)}, so the student does not either."] * bool(others)

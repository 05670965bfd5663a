"""`adapt`: trains a tagger on labels that a model makes, for a plain text or through a translation."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from mtls_hf.backbones.catalogue import LABSE
from mtls_hf.backbones.loading import fetched
from mtls_hf.backbones.trimming import trimmed_for
from mtls_hf.commands.adapt.from_text import DISTILLATION, SELF_TRAINING, TextTeaching
from mtls_hf.commands.adapt.from_translation import adapt_to_translation
from mtls_hf.commands.checks import check_adapt
from mtls_hf.data.detect.names import listed
from mtls_hf.data.field_values import find_fields
from mtls_hf.data.formats.bitexts import Bitext
from mtls_hf.data.plain_text import Reading, text_of
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.label_checks import check_labels_fit
from mtls_hf.evaluation.lookup import load_lookup
from mtls_hf.files import PathLike
from mtls_hf.heads.base import Head
from mtls_hf.heads.several import for_heads
from mtls_hf.ready.shipped import ShippedModel
from mtls_hf.tagger.choosing import open_taggers
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.corpus.labelled import Labelled, read_data
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.corpus.model_labels import read_text
from mtls_hf.training.engine.hardware import make_accelerator
from mtls_hf.training.engine.run_folder import RunFolder, check_may_hold_run, identify, run_in, text_digest
from mtls_hf.training.planning.head_choice import by_field
from mtls_hf.training.planning.plan import Options
from mtls_hf.training.planning.starts import BackboneStart, ModelStart, Start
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
    With `bitext` in place of those, `model` tags the first side, and is by default the English parts of speech. Its
    tags are carried across to the translation, whose words are split as the labelled file `split_like` is.
    With `pretokenized`, whitespace separates words. `max_steps` bounds the training, and `seed` varies it.
    """
    given: dict[str, Any] = {"text": text, "bitext": bitext, "split_like": split_like, "pretokenized": pretokenized}
    given |= {"train": train, "dev": dev, "language": language, "guess": guess}
    check_adapt(given | {"output": output, "max_steps": max_steps})
    assert output is not None
    options, accelerator = Options(max_steps=max_steps, seed=seed), make_accelerator()
    if bitext is not None:
        return adapt_to_translation(bitext, output, model, split_like, pretokenized, fast, max_steps, seed)
    check_may_hold_run(output)
    saved, reading = None if model is None else SavedModel(model), Reading(format, pretokenized=pretokenized)
    taggers = open_taggers(saved, language=language, guess=guess)
    if saved and saved.packs and not fast:
        raise MTLSError("a model of several languages can only teach a small student. Add --fast.")
    if saved and not fast:
        _ = saved.config  # which refuses an export
    is_file = isinstance(text, (str, os.PathLike))
    digest = text_digest(text) if isinstance(text, (str, os.PathLike)) else text
    items = read_text(text, reading, taggers.characters, is_file, seed)
    sample: list[Any] = items[:_ITEMS_TO_TELL_LANGUAGE]
    teacher = taggers.for_text(lambda: text_of(sample) if is_file else "\n".join(map(" ".join, sample)))
    gold, remarks = read_gold(train, "train", teacher.heads)
    judging = read_gold(dev, "validation", teacher.heads)[0]
    method, start_with = DISTILLATION if fast else SELF_TRAINING, partial(_start, saved, fast)
    known = load_lookup(saved) if saved and not fast else None
    teaching = TextTeaching(teacher, text, items, reading, method, start_with, gold, judging, {}, remarks, known)
    data: dict[str, Any] = {"train": describe_data(train, gold), "dev": describe_data(dev, judging)}
    data["earlier"] = earlier_training(saved) if saved else [ShippedModel(fast=False).earlier]

    def work(folder: RunFolder) -> dict[str, Any]:
        return teaching.carry_out(options, data, folder, accelerator)

    labels = [(one, one.fields) for one in (*gold, *judging)]
    identity = ["adapt", identify(model), teacher.language, digest, vars(reading), labels, fast, max_steps, seed]
    return run_in(output, identity, accelerator, work)


def read_gold(data: Labelled | None, split: str, heads: Sequence[Head]) -> tuple[list[Sentence], list[str]]:
    """With the fields of these heads, and a remark on any others."""
    if data is None:
        return [], []
    sentences = read_data(data, split, heads)[0]
    others = [name for name in find_fields(sentences) if name not in by_field(heads)] if sentences[0].surface else []
    check_labels_fit(heads[0], sentences := for_heads(heads, sentences), f"the {split} data")
    return sentences, [f"The teacher does not give {listed(others)}, so the student does not either."] * bool(others)


def _start(saved: SavedModel | None, fast: bool, material: Material, options: Options) -> Start:
    if fast:
        return BackboneStart(None, "fast", material, options)
    if saved:
        return ModelStart(saved, None, material, options)
    return BackboneStart(trimmed_for(fetched(LABSE, "--fast"), material.all_words()), "frozen", material, options)

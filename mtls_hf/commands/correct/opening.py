"""Gets a file ready for work: checks it, and chooses its fields and the model that advises."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from mtls_hf.commands.correct import learning
from mtls_hf.commands.correct.advice import Adviser
from mtls_hf.commands.correct.conllu_file import ConlluFile
from mtls_hf.commands.correct.desk import entries_of
from mtls_hf.data.checking import MODEL_LABELLED, WORDS, Marks
from mtls_hf.data.entry import Entry
from mtls_hf.data.field_values import in_order
from mtls_hf.errors import MTLSError
from mtls_hf.files import PathLike, display_name
from mtls_hf.tagger.choosing import Taggers, UnknownLanguageError, open_taggers
from mtls_hf.tagger.tagging import Tagger

logger = logging.getLogger(__name__)

BLANK_FIELDS = ("upos", "feats", "deps", "lemma")
_SAMPLE = 1000  # sentences, from which a file's fields and labels are told
_BY_LARGE_MODEL = f"{MODEL_LABELLED}, by the ready model"


def open_file(path: PathLike) -> ConlluFile:
    name, remedy = display_name(path), "To start from texts, name a new file for the result: --output corpus.conllu."
    if not os.path.lexists(path):
        raise MTLSError(f"{name}: no such file.")
    if Path(path).suffix.lower() == ".gz":
        raise MTLSError(f"{name} is packed, so it cannot be changed in place. Unpack it, or give --output.")
    if not Path(path).is_file():
        raise MTLSError(f"{name} is not a file. {remedy}")
    if not (os.access(path, os.W_OK) and os.access(Path(path).resolve().parent, os.W_OK)):
        raise MTLSError(f"{name} or its folder is read-only. Correct a copy: --output makes one.")
    file = ConlluFile(path)
    try:
        file.entry(0)
    except MTLSError as error:
        raise MTLSError(f"{error} Is it CoNLL-U? {remedy}") from None
    if (columns := file.entry(0).comment(r"global\.columns")) and not columns.upper().startswith("ID FORM LEMMA UPOS"):
        raise MTLSError(f"{name} is CoNLL-U Plus, and only CoNLL-U's own ten columns can be corrected.")
    return file


def sample_of(file: ConlluFile) -> list[Entry]:
    return list(entries_of(file.chunks[:: 1 + len(file.chunks) // _SAMPLE]))


def fields_in(sample: Sequence[Entry]) -> list[str]:
    names = (name for one in sample for name in (*one.marks.checked, *one.marks.unchecked, *one.filled_fields()))
    return in_order([name for name in names if name != WORDS])


def has_labels_without_marks(file: ConlluFile, sample: Sequence[Entry]) -> bool:
    """A treebank and the output of `predict --model` look alike, until `correct` has written to them."""
    marked = entries_of([chunk for chunk in file.chunks if b"checked" in chunk], lambda one: one.marks.names_fields)
    return any(one.marks == Marks() and one.filled_fields() for one in sample) and not any(marked)


def adviser_for_texts(
    model: PathLike | None, choice: dict[str, Any], opening: Callable[[Taggers], str]
) -> Adviser | None:
    taggers = open_taggers(model, **choice)
    try:
        tagger = taggers.for_text(lambda: opening(taggers))
    except UnknownLanguageError:
        logger.info("The model does not know this language, so it suggests no labels until you press Learn.")
        return None
    return Adviser(tagger, tagger.origin or Path(model or "").resolve().name, replaces_labels=True)


def adviser_for_file(
    file: ConlluFile, sample: Sequence[Entry], model: PathLike | None, choice: dict[str, Any]
) -> Adviser | None:
    """Opening a file downloads nothing: the large ready model advises only on its own labels."""
    if model is None and learning.is_learned(folder := learning.learned_folder(file.path)):
        logger.info("The labels come from %s, which was learned from this file.", folder.name)
        return Adviser(Tagger.from_pretrained(folder), learning.ORIGIN, replaces_labels=True)
    if model is None and not any(line.startswith(_BY_LARGE_MODEL) for one in sample for line in one.comments):
        choice = choice | {"fast": True}
    adviser = adviser_for_texts(model, choice, lambda _: "\n".join(entry.text for entry in sample))
    if adviser and model is None:
        adviser.replaces_labels = False  # they may be those of a better model
    return adviser

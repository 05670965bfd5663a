"""Reads the labelled data of a run, from files or from a program's sentences."""

import logging
import os
from collections.abc import Sequence
from typing import Any

from mtls_hf.data.detect.names import listed
from mtls_hf.data.field_values import Fields, find_fields, in_order, only_fields, parse_fields
from mtls_hf.data.folders import has_dev_file
from mtls_hf.data.labelling import with_unlabelled_marks
from mtls_hf.data.lines import as_list
from mtls_hf.data.reading import read_labelled
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.evaluation.label_checks import count_tags
from mtls_hf.files import PathLike
from mtls_hf.heads.base import Head
from mtls_hf.heads.kinds import tag_head
from mtls_hf.text.fields import ALL, decide_field, plain_name
from mtls_hf.text.sentence import Sentence, check_tag
from mtls_hf.training.planning.head_choice import by_field

logger = logging.getLogger(__name__)

Labelled = PathLike | Sequence[PathLike] | Sequence[Sentence]

_NOT_TAGS = {"lemma": "lemma", "head": "deps", "deps": "deps"}


def read_data(
    data: Labelled, split: str, heads: Sequence[Head] = (), fields: Fields | None = None, **options: Any
) -> tuple[list[Sentence], list[str]]:
    """For a model's `heads` and the asked `fields`, with the names of all of those. `options` are `read_labelled`'s.

    No name is returned for plain tags, which may come from any column.
    """
    items, asked = as_list(data), () if fields is None else parse_fields(fields)
    kept = list(by_field(heads))
    are_tags = not asked and len(heads) < 2 and all(head.is_tag for head in heads)
    if items and all(isinstance(item, (str, os.PathLike)) for item in items):
        sentences = _read_files(items, are_tags, split=split, heads=heads, fields=fields, **options)
    elif items and all(
        isinstance(one, Sentence) and one.words and (not are_tags or len(one.words) == len(one.tags)) for one in items
    ):
        sentences = with_unlabelled_marks(items)
    else:
        raise MTLSError(f"the {split} data must be sentences that have words, and one tag for each word.")
    names = [] if are_tags else field_names(sentences, asked, kept)
    sentences = only_fields(sentences, names) if names else sentences
    for tag in {tag for one in sentences for cells in (one.fields.values() if names else [one.tags]) for tag in cells}:
        check_tag(tag)
    return sentences, names


def with_dev_files(data: Labelled) -> list[PathLike]:
    """Those of the training data that are folders with a dev file."""
    return [path for path in as_list(data) if not isinstance(path, Sentence) and has_dev_file(path)]


def field_names(sentences: Sequence[Sentence], asked: Sequence[str], kept: Sequence[str] = ()) -> list[str]:
    """The `asked` ones, which must have labels, and those of a model, which are `kept` in any case."""
    found = find_fields(sentences, [*kept, *asked])
    missing = [name for name in asked if name != ALL and plain_name(name) not in map(plain_name, found)]
    if missing or not found:
        wanted = f"the field {listed(missing)}" if missing else "any of the fields"
        raise MTLSError(f"no word has a label in {wanted}. --fields all learns the fields that the data has.")
    return in_order([*kept, *(name for name in found if plain_name(name) not in map(plain_name, kept))])


def check_holds_tags(sentence: Sentence) -> None:
    if sentence.surface and (field := _NOT_TAGS.get(column := plain_name(str(sentence.tags_field)))):
        raise MTLSError(
            f"the column {column} holds no tags to choose from. Learn it with --fields {field} in "
            "place of --label-column, or the whole treebank with --fields all."
        )


def _read_file(path: PathLike, options: dict[str, Any]) -> list[Sentence]:
    sentences = read_labelled(path, **options)
    if all(sentence.is_as_suggested for sentence in sentences):
        logger.warning(
            "Nothing in %s has been changed since `suggest` wrote it, so its labels are the model's own guesses. "
            "Is it the file that you corrected?",
            quoted(str(path), 200),
        )
    return sentences


def _read_files(paths: list[PathLike], are_tags: bool, **options: Any) -> list[Sentence]:
    """Of plain tags, the first file says which the others are read for."""
    sentences = _read_file(paths[0], options)
    counts = count_tags(sentences)
    field = decide_field(counts, sentences[0].tags_field)
    if are_tags:
        options["heads"] = [tag_head(field)]
    for path in paths[1:]:
        sentences += (more := _read_file(path, options))
        added = count_tags(more)
        is_alike = decide_field(counts + added).is_entities if field.is_entities else counts.keys() & added.keys()
        if are_tags and not is_alike:
            raise MTLSError(
                f"{quoted(str(path), 200)} has another kind of tags than {quoted(str(paths[0]), 200)}. Train a tagger "
                "for each, or pick their column with --label-column."
            )
    return sentences

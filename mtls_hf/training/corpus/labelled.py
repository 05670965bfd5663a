"""Reads the labelled data of a run, from files or from a program's sentences."""

import os
from collections.abc import Sequence
from typing import Any

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.detect.names import LabelColumn, listed
from mtls_hf.data.field_values import ALL, Fields, find_fields, in_order, only_fields, parse_fields
from mtls_hf.data.labelling import with_unlabelled_marks
from mtls_hf.data.lines import as_list
from mtls_hf.data.reading import read_labelled
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.evaluation.label_checks import count_tags
from mtls_hf.files import PathLike
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.fields import decide_field, plain_name
from mtls_hf.text.sentence import Sentence, check_tag
from mtls_hf.training.planning.head_choice import by_field

Labelled = PathLike | Sequence[PathLike] | Sequence[Sentence]

_NOT_TAGS = {"lemma": "lemma", "head": "deps", "deps": "deps"}


def read_training_data(
    data: Labelled,
    old: MTLSConfig | None,
    fields: Fields | None,
    format: str | None,
    label_column: LabelColumn,
    splitter: Splitter | None,
) -> tuple[list[Sentence], list[str]]:
    """With the names of the fields to learn, or none if it is only the tags. `old` is the tagger to go on from."""
    if fields is None and not (old and old.has_fields):
        field = old.head.field if old else None
        sentences = read_tags(data, "train", format=format, label_column=label_column, field=field, splitter=splitter)
        column = plain_name(str(sentences[0].tags_field))
        if sentences[0].surface and column in _NOT_TAGS and (label_column or not old):
            raise MTLSError(
                f"the column {column} holds no tags to choose from. Learn it with --fields {_NOT_TAGS[column]} in "
                "place of --label-column, or the whole treebank with --fields all."
            )
        return sentences, []
    if label_column is not None:
        raise MTLSError("--label-column is for a model of one field. For this one, name the fields with --fields.")
    asked, kept = () if fields is None else parse_fields(fields), list(by_field(old.all_heads if old else ()))
    sentences = read_fields(data, "train", [*kept, *asked], format)
    found = require_fields(find_fields(sentences, [*kept, *asked]), asked)
    names = in_order([*kept, *(name for name in found if plain_name(name) not in map(plain_name, kept))])
    return only_fields(sentences, names), names


def read_tags(data: Labelled, split: str, **options: Any) -> list[Sentence]:
    """For one field. `options` are those of `read_labelled`."""
    items = _items(data, split)
    if not isinstance(items[0], Sentence):
        return _read_files(items, split, options)
    if any(len(item.words) != len(item.tags) for item in items):
        raise MTLSError(f"the {split} data must be sentences that have words, and one tag for each word.")
    items = with_unlabelled_marks(items)
    for tag in count_tags(items):
        check_tag(tag)
    return items


def read_fields(data: Labelled, split: str, fields: Sequence[str], format: str | None) -> list[Sentence]:
    """With those of the `fields` that each file has."""
    items = _items(data, split)
    if not isinstance(items[0], Sentence):
        return [
            sentence for path in items for sentence in read_labelled(path, split=split, format=format, fields=fields)
        ]
    sentences = only_fields(items, require_fields(find_fields(items, fields), ()))
    for tag in {tag for sentence in sentences for cells in sentence.fields.values() for tag in cells}:
        check_tag(tag)
    return sentences


def require_fields(found: list[str], asked: Sequence[str]) -> list[str]:
    missing = [name for name in asked if name != ALL and plain_name(name) not in map(plain_name, found)]
    if missing or not found:
        wanted = f"the field {listed(missing)}" if missing else "any of the fields"
        raise MTLSError(f"no word has a label in {wanted}. --fields all learns the fields that the data has.")
    return found


def _items(data: Labelled, split: str) -> list[Any]:
    """Either paths or sentences."""
    items: list[Any] = as_list(data)
    are_paths = all(isinstance(item, (str, os.PathLike)) for item in items)
    if not items or not (are_paths or all(isinstance(item, Sentence) and item.words for item in items)):
        raise MTLSError(f"the {split} data must be sentences that have words, and one tag for each word.")
    return items


def _read_files(paths: list[PathLike], split: str, options: dict[str, Any]) -> list[Sentence]:
    """The first file says which field the others are read for."""
    sentences = read_labelled(paths[0], split=split, **options)
    counts = count_tags(sentences)
    field = decide_field(counts, sentences[0].tags_field)
    options["field"] = field
    for path in paths[1:]:
        sentences += (more := read_labelled(path, split=split, **options))
        added = count_tags(more)
        if not (decide_field(counts + added).is_entities if field.is_entities else counts.keys() & added.keys()):
            raise MTLSError(
                f"{quoted(str(path), 200)} has another kind of tags than {quoted(str(paths[0]), 200)}. Train a tagger "
                "for each, or pick their column with --label-column."
            )
    return sentences

"""The kinds of head, which of them fills a field, and their records in a config."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from mtls_hf.heads.base import Head
from mtls_hf.heads.entities import EntityHead
from mtls_hf.heads.features import FeatureHead
from mtls_hf.heads.glosses import GlossHead
from mtls_hf.heads.lemmas import EditHead, LemmaHead
from mtls_hf.heads.schemes import has_opening_labels
from mtls_hf.heads.tags import TagHead
from mtls_hf.heads.trees import TreeHead
from mtls_hf.text.fields import Field, decide_field

KINDS: tuple[type[Head], ...] = (TagHead, EntityHead, FeatureHead, GlossHead, EditHead, LemmaHead, TreeHead)

Record = dict[str, Any]


def own_head(name: str) -> Head | None:
    """One without labels yet, if the field of this name has a kind of its own and is not one of tags."""
    kind = next((kind for kind in KINDS if kind.fills == name), None)
    return kind(Field(kind(Field(name, False)).columns[0], False)) if kind else None


def tag_head(field: Field, labels: Sequence[str] = (), is_strict: bool | None = False) -> Head:
    """With `is_strict=None`, the labels alone decide it."""
    if not field.is_entities:
        return TagHead(field, labels)
    return EntityHead(field, labels, has_opening_labels(labels) if is_strict is None else is_strict)


def head_records(heads: Sequence[Head]) -> list[Record]:
    return [head.record() for head in heads]


def recorded_head(record: Record) -> Head:
    kind = next(kind for kind in KINDS if kind.kind == record["kind"])
    values: Record = {own.name: record[own.name] for own in fields(kind) if own.name in record}
    values["field"] = Field(**record["field"])
    return kind(**values)


def first_head(records: list[Record], labels: list[str], column: str | int | None, is_strict: bool | None) -> Head:
    """A record holds only for its own labels, since stock code gives a model new ones through `id2label`.

    Whether it is strict is the config's `strict_entities`.
    """
    if not (records and records[0]["labels"] == labels):
        return tag_head(decide_field(dict.fromkeys(labels, 0), None if records else column), labels, is_strict)
    if is_strict is None and records[0]["kind"] == EntityHead.kind:
        is_strict = has_opening_labels(labels)
    return recorded_head(records[0] | {"is_strict": is_strict})


def head_settings(heads: Sequence[Head]) -> dict[str, Any]:
    """The fields of a config that has these heads."""
    labels, records = heads[0].labels, head_records(heads)
    return {
        "id2label": dict(enumerate(labels)),
        "label2id": {label: index for index, label in enumerate(labels)},
        "heads": records,
        "strict_entities": records[0].get("is_strict"),
    }

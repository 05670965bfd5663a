"""Which head fills a field, and its record in the config."""

from collections.abc import Sequence
from typing import Any

from mtls_hf.heads.base import Head
from mtls_hf.heads.entities import EntityHead
from mtls_hf.heads.lemmas import LemmaHead
from mtls_hf.heads.schemes import has_opening_labels
from mtls_hf.heads.tags import TagHead
from mtls_hf.heads.trees import TreeHead
from mtls_hf.text.fields import Field, decide_field

Record = dict[str, Any]


def make_head(field: Field, labels: Sequence[str], strict_entities: bool | None = False) -> TagHead:
    """With `strict_entities=None`, the labels alone decide it."""
    if not field.is_entities:
        return TagHead(field, labels)
    return EntityHead(field, labels, has_opening_labels(labels) if strict_entities is None else strict_entities)


def head_records(heads: Sequence[Head]) -> list[Record]:
    """Whether the first is strict is the config's `strict_entities`."""
    return [
        {"kind": head.kind, "field": head.field._asdict(), "labels": list(head.labels)}
        | ({"is_strict": head.is_strict} if index and isinstance(head, EntityHead) else {})
        | ({"hashes": head.hashes} if isinstance(head, LemmaHead) else {})
        | ({"temperature": head.temperature} if head.temperature != 1 else {})
        for index, head in enumerate(heads)
    ]


def recorded_head(record: Record, strict_entities: bool | None = None) -> Head:
    field, labels = Field(**record["field"]), record["labels"]
    head: Head
    if record["kind"] == LemmaHead.kind:
        head = LemmaHead(field, labels, record["hashes"])
    elif record["kind"] == TreeHead.kind:
        head = TreeHead(field, labels)
    else:
        head = make_head(field, labels, record.get("is_strict", strict_entities))
    head.temperature = record.get("temperature", 1.0)
    return head


def first_head(records: list[Record], labels: list[str], column: str | int | None, is_strict: bool | None) -> Head:
    """A record holds only for its own labels, since stock code gives a model new ones through `id2label`."""
    if records and records[0]["labels"] == labels:
        return recorded_head(records[0], is_strict)
    return make_head(decide_field(dict.fromkeys(labels, 0), None if records else column), labels, is_strict)


def head_settings(heads: Sequence[Head]) -> dict[str, Any]:
    """The fields of a config that has these heads."""
    first = heads[0]
    return {
        "id2label": dict(enumerate(first.labels)),
        "label2id": {label: index for index, label in enumerate(first.labels)},
        "heads": head_records(heads),
        "strict_entities": first.is_strict if isinstance(first, EntityHead) else None,
    }

"""Which head fills a field, and its record in the config."""

from collections.abc import Sequence
from typing import Any

from mtls_hf.heads.base import Head
from mtls_hf.heads.entities import EntityHead
from mtls_hf.heads.schemes import has_opening_labels
from mtls_hf.heads.tags import TagHead
from mtls_hf.text.fields import Field, decide_field


def make_head(field: Field, labels: Sequence[str], strict_entities: bool | None = False) -> Head:
    """With `strict_entities=None`, the labels alone decide it."""
    if not field.is_entities:
        return TagHead(field, labels)
    return EntityHead(field, labels, has_opening_labels(labels) if strict_entities is None else strict_entities)


def head_record(head: Head) -> dict[str, Any]:
    return {"kind": head.kind, "field": head.field._asdict(), "labels": list(head.labels)}


def recorded_field(records: list[dict[str, Any]], labels: list[str], column: str | int | None) -> Field:
    """A record holds only for its own labels, since stock code gives a model new ones through `id2label`."""
    for record in records:
        if record["labels"] == labels:
            return Field(**record["field"])
    return decide_field(dict.fromkeys(labels, 0), None if records else column)

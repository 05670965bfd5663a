"""Entity tags in the IOB1, IOB2, BIOES, BILOU and BMES schemes, read as the CoNLL evaluation script reads them."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

OUTSIDE = "O"
ENTITY_TAG = re.compile(r"O|[BIESLUM](-.+)?", re.DOTALL)
_AS_BIOES = {"L": "E", "U": "S", "M": "I"}


class Entity(NamedTuple):
    kind: str
    start: int
    stop: int


def are_entity_tags(tags: Collection[str]) -> bool:
    """Other tag sets have an `O` or an `S` too, so all must fit, and one must be of a kind that only entities use."""
    return all(map(ENTITY_TAG.fullmatch, tags)) and any("-" in tag or tag in "BI" for tag in tags)


def split_tag(tag: str) -> tuple[str, str]:
    """An entity tag's mark, which is one of `OBIES` in every scheme, and its kind."""
    return _AS_BIOES.get(tag[0], tag[0]), tag[2:]


def find_entities(tags: Sequence[str]) -> list[Entity]:
    """An entity that opens with `I-` counts too."""
    entities: list[Entity] = []
    is_open = False
    for index, tag in enumerate(tags):
        mark, kind = split_tag(tag)
        if is_open and mark in "IE" and entities[-1].kind == kind:
            entities[-1] = entities[-1]._replace(stop=index + 1)
        elif tag != OUTSIDE:
            entities.append(Entity(kind, index, index + 1))
        is_open = mark in "BI"
    return entities

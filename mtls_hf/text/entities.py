"""Entity tags in the IOB1, IOB2, BIOES, BILOU and BMES schemes, read as the CoNLL evaluation script reads them."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

OUTSIDE = "O"
ENTITY_TAG = re.compile(r"O|[BIESLUM](-.+)?", re.DOTALL)


class Entity(NamedTuple):
    kind: str
    start: int
    stop: int


def are_entity_tags(tags: Collection[str]) -> bool:
    """Other tag sets have an `O` or an `S` too, so all must fit, and one must be of a kind that only entities use."""
    return all(map(ENTITY_TAG.fullmatch, tags)) and any("-" in tag or tag in "BI" for tag in tags)


def find_entities(tags: Sequence[str]) -> list[Entity]:
    """An entity that opens with `I-` counts too."""
    entities: list[Entity] = []
    is_open = False
    for index, tag in enumerate(tags):
        mark, kind = tag[0], tag[2:]
        if is_open and mark in "IMEL" and entities[-1].kind == kind:
            entities[-1] = entities[-1]._replace(stop=index + 1)
        elif tag != OUTSIDE:
            entities.append(Entity(kind, index, index + 1))
        is_open = mark in "BIM"
    return entities

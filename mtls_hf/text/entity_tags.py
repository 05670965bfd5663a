"""Entity tags in the IOB1, IOB2, BIOES, BILOU and BMES schemes, read as the CoNLL evaluation script reads them."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from mtls_hf.text.sentence import UNLABELLED

OUTSIDE = "O"
_MARK_FIRST = re.compile(r"(?P<mark>[BIESLUMbieslum])([-_](?P<kind>.+))?", re.DOTALL)
_MARK_LAST = re.compile(r"(?P<kind>.+)[-_](?P<mark>[BIESLUMbieslum])", re.DOTALL)
_AS_BIOES = {"L": "E", "U": "S", "M": "I"}


class Entity(NamedTuple):
    kind: str
    start: int
    stop: int


def is_outside(tag: str) -> bool:
    return tag in (OUTSIDE, "o")


def spelling(tag: str) -> str | None:
    """How a tag writes its mark: `B-X` for `I-LOC`, `x_b` for `loc_i`, and None for `O` and `PERSON`."""
    match = _match_mark(tag)
    if match is None:
        return None
    mark, kind = ("B", "X") if match["mark"].isupper() else ("b", "x")
    if match["kind"] is None:
        return mark
    return mark + tag[1] + kind if match.re is _MARK_FIRST else kind + tag[-2] + mark


def are_entity_tags(tags: Collection[str]) -> bool:
    """Whether the tags mark where entities start and go on.

    Other tag sets have an `O`, an `S` or an `N_M` too, so all must fit, and one must be typical of entities.
    """
    marked = [tag for tag in tags if tag != UNLABELLED and not is_outside(tag)]
    spellings = set(map(spelling, marked))
    if None in spellings:
        return False
    if "B-X" in spellings or any(tag == "I" or split_tag(tag)[0] == "B" for tag in marked):
        return True
    return OUTSIDE in tags and bool(spellings - {"B", "b"})


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str]:
    """An entity tag's mark, which is one of `OBIES` in every scheme, and its kind.

    `B-PER`, `B_PER` and `PER-B` are the same. `PERSON` has the mark `I`, so that a run of them is one entity.
    """
    if tag == UNLABELLED or is_outside(tag):
        return OUTSIDE, ""
    match = _match_mark(tag)
    if match is None:
        return "I", tag
    mark = match["mark"].upper()
    return _AS_BIOES.get(mark, mark), match["kind"] or ""


def find_entities(tags: Sequence[str]) -> list[Entity]:
    """An entity that opens with `I-` counts too."""
    entities: list[Entity] = []
    is_open = False
    for index, tag in enumerate(tags):
        mark, kind = split_tag(tag)
        if is_open and mark in "IE" and entities[-1].kind == kind:
            entities[-1] = entities[-1]._replace(stop=index + 1)
        elif mark != OUTSIDE:
            entities.append(Entity(kind, index, index + 1))
        is_open = mark in "BI"
    return entities


def _match_mark(tag: str) -> re.Match[str] | None:
    return _MARK_FIRST.fullmatch(tag) or _MARK_LAST.fullmatch(tag)

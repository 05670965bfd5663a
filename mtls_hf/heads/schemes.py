"""Which entity tags may follow which, and whether training data keeps to that."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from mtls_hf.text.entities import OUTSIDE, find_entities, split_tag
from mtls_hf.text.sentence import UNLABELLED

_FEWEST_WELL_FORMED = 0.9  # of each kind's entities. Real files have slips, and IOB1 or IO has almost none that fit.
_PENALTY = -1e9  # finite, since some label sets have no right answer for a sentence of one word


def _rule(labels: Collection[str]) -> Callable[[str, str], bool]:
    """Whether a tag may follow another. A sentence begins and ends as if with `O`."""
    must_close = any(split_tag(label)[0] == "E" for label in labels)

    def may_follow(previous: str, tag: str) -> bool:
        (previous_mark, previous_kind), (mark, kind) = split_tag(previous), split_tag(tag)
        is_open = previous_mark in "BI"
        return is_open and previous_kind == kind if mark in "IE" else not (is_open and must_close)

    return may_follow


def has_opening_labels(labels: Collection[str]) -> bool:
    """Whether each kind of entity that can go on can also open with `B`."""
    parts = set(map(split_tag, labels))
    return all(("B", kind) in parts for mark, kind in parts if mark in "IE")


class SchemeTally:
    """Counts how many entities open with `B`, and close with `E` or `L` if the labels have those."""

    def __init__(self) -> None:
        self._found, self._well_formed = Counter[str](), Counter[str]()

    def add(self, labels: Collection[str], sentences: Iterable[Sequence[str]]) -> None:
        may_follow = _rule(labels)
        for tags in sentences:
            edged = [OUTSIDE, *tags, OUTSIDE]
            for kind, start, stop in find_entities(tags):
                if UNLABELLED not in (edged[start], edged[stop + 1]):  # or it may begin or go on there
                    self._found[kind] += 1
                    pairs = pairwise([OUTSIDE, *tags[start:stop], OUTSIDE])
                    self._well_formed[kind] += all(may_follow(*pair) for pair in pairs)

    @property
    def has_entities(self) -> bool:
        return bool(self._found)

    @property
    def is_strict(self) -> bool:
        found = self._found.copy()  # a replica on another GPU may be adding
        return bool(found) and all(self._well_formed[kind] >= _FEWEST_WELL_FORMED * found[kind] for kind in found)


@lru_cache(maxsize=8)
def _penalties(labels: tuple[str, ...]) -> np.ndarray:
    """[previous, next], with the sentence's edge as the last row and column."""
    may_follow, tags = _rule(labels), (*labels, OUTSIDE)
    return np.array([[0 if may_follow(previous, tag) else _PENALTY for tag in tags] for previous in tags])


def best_path(logits: np.ndarray, labels: tuple[str, ...]) -> list[int]:
    """By Viterbi's algorithm. A softmax would shift all of a word's logits alike, so it is left out."""
    penalties = _penalties(labels)
    path: list[int] = logits.argmax(1).tolist()
    if not penalties[[-1, *path], [*path, -1]].any():
        return path
    scores, sources = penalties[-1, :-1] + logits[0], []
    for row in logits[1:]:
        candidates = scores[:, None] + penalties[:-1, :-1]
        sources.append(candidates.argmax(0))
        scores = candidates.max(0) + row
    path = [int((scores + penalties[:-1, -1]).argmax())]
    for source in reversed(sources):
        path.append(int(source[path[-1]]))
    return path[::-1]

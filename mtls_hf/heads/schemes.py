"""Which entity tags may follow which: whether data keeps to that, and the decoding that does."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from mtls_hf.heads.base import Scores, blocks
from mtls_hf.text.entity_tags import OUTSIDE, find_entities, split_tag
from mtls_hf.text.sentence import UNLABELLED

_FEWEST_WELL_FORMED = 0.9  # of each kind's entities. Real files have slips, and IOB1 or IO has almost none that fit.
_PENALTY = -1e9  # finite, since some label sets have no right answer for a sentence of one word


class Scheme:
    """Labels are known by their numbers. One more, `EDGE`, stands before and after a sentence, and acts as `O` does."""

    EDGE = -1

    def __init__(self, labels: Sequence[str]) -> None:
        marks, kinds = zip(*map(split_tag, (*labels, OUTSIDE)), strict=True)
        self._kinds = np.unique(kinds, return_inverse=True)[1]
        self._is_open, self._goes_on = (np.array([mark in these for mark in marks]) for these in ("BI", "IE"))
        self._may_end = ~self._is_open if "E" in marks else np.ones(len(marks), bool)

    def may_follow(self, previous: Any, label: Any) -> np.ndarray:
        is_continued = self._is_open[previous] & (self._kinds[previous] == self._kinds[label])
        return np.where(self._goes_on[label], is_continued, self._may_end[previous])

    @cached_property
    def penalties(self) -> np.ndarray:
        """[previous, next], with the edge as the last row and column."""
        labels = np.arange(len(self._kinds))
        return np.where(self.may_follow(labels[:, None], labels), 0, _PENALTY)

    def ill_formed(self, path: np.ndarray, edges: np.ndarray) -> list[int]:
        """The sentences that break a rule. Each lies in `path` between two of `edges`."""
        edged = np.insert(path, edges, self.EDGE)
        breaks = (~self.may_follow(edged[:-1], edged[1:])).nonzero()[0]
        return sorted(set(((edges + np.arange(len(edges))).searchsorted(breaks, "right") - 1).tolist()))

    def best_path(self, scores: Scores, start: int, stop: int) -> list[int]:
        """By Viterbi's algorithm. A softmax would shift all of a word's scores alike, so it is left out.

        Of a long sentence it keeps only the totals between blocks, and computes each block again on the way back.
        """
        labels, parts = np.arange(len(self._kinds)), list(blocks(start, stop))
        before = [np.where(labels == labels[self.EDGE], 0, -np.inf)]
        for part in parts[:-1]:
            before.append(self._totals(before[-1], scores[part])[-1].copy())
        path = [self.EDGE]
        for part, first in zip(parts[::-1], before[::-1], strict=True):
            for totals in self._totals(first, scores[part])[::-1]:
                path.append(int(np.where(self.may_follow(labels, path[-1]), totals, totals + _PENALTY).argmax()))
        return path[:0:-1]

    def _totals(self, previous: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """[words, labels + 1]: the best total that ends in each label, in a time that is linear in the labels."""
        totals = np.pad(scores.astype(float), ((0, 0), (0, 1)), constant_values=-np.inf)
        open_labels, closed = self._is_open.nonzero()[0], self._kinds.max() + 1
        open_kinds, source = self._kinds[open_labels], np.where(self._goes_on, self._kinds, closed)
        for row in totals:
            best = np.full(closed + 1, previous.max() + _PENALTY)  # in an open entity of each kind, and then in none
            np.maximum.at(best, open_kinds, previous[open_labels])
            best[closed] = previous.max(where=self._may_end, initial=best[closed])
            row += best[source]
            previous = row
        return totals


@lru_cache(maxsize=8)
def scheme_of(labels: Sequence[str]) -> Scheme:
    return Scheme(labels)


def has_opening_labels(labels: Collection[str]) -> bool:
    """Whether each kind of entity that can go on can also open with `B`."""
    parts = set(map(split_tag, labels))
    return all(("B", kind) in parts for mark, kind in parts if mark in "IE")


class SchemeTally:
    """Counts how many entities open with `B`, and close with `E` or `L` if the labels have those."""

    def __init__(self) -> None:
        self._found, self._well_formed = Counter[str](), Counter[str]()

    def add(self, labels: Collection[str], sentences: Iterable[Sequence[str]]) -> None:
        must_close = any(split_tag(label)[0] == "E" for label in labels)
        for tags in sentences:
            edged = [OUTSIDE, *tags, OUTSIDE]
            for kind, start, stop in find_entities(tags):
                if UNLABELLED not in (edged[start], edged[stop + 1]):  # or it may begin or go on there
                    self._found[kind] += 1
                    first, last = split_tag(tags[start])[0], split_tag(tags[stop - 1])[0]
                    self._well_formed[kind] += first not in "IE" and not (must_close and last in "BI")

    @property
    def has_entities(self) -> bool:
        return bool(self._found)

    @property
    def is_strict(self) -> bool:
        found = self._found.copy()  # a replica on another GPU may be adding
        return bool(found) and all(self._well_formed[kind] >= _FEWEST_WELL_FORMED * found[kind] for kind in found)

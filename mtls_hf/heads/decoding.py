"""Chooses each word's label from its logits, so that entity tags follow each other as their scheme demands."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from torch import Tensor

from mtls_hf.text.entities import OUTSIDE, are_entity_tags, find_entities

_FEWEST_WELL_FORMED = 0.9  # of each kind's entities. Real files have slips, and IOB1 or IO has almost none that fit.
_PENALTY = -1e9  # finite, since some label sets have no right answer for a sentence of one word


def _rule(labels: Collection[str]) -> Callable[[str, str], bool]:
    """Whether a tag may follow another. A sentence begins and ends as if with `O`."""
    must_close = any(label[0] in "EL" for label in labels)

    def may_follow(previous: str, tag: str) -> bool:
        is_open = previous[0] in "BIM"
        if tag[0] in "IMEL":
            return is_open and previous[2:] == tag[2:]
        return not (is_open and must_close)

    return may_follow


def has_strict_entities(labels: Collection[str], sentences: Iterable[Sequence[str]]) -> bool:
    """Whether these sentences' tags open an entity with `B`, and close it with `E` or `L` if `labels` has those."""
    if not are_entity_tags(labels):
        return False
    may_follow, found, well_formed = _rule(labels), Counter[str](), Counter[str]()
    for tags in sentences:
        for kind, start, stop in find_entities(tags):
            found[kind] += 1
            well_formed[kind] += all(may_follow(*pair) for pair in pairwise([OUTSIDE, *tags[start:stop], OUTSIDE]))
    return bool(found) and all(well_formed[kind] >= _FEWEST_WELL_FORMED * count for kind, count in found.items())


def choose_labels(logits: Tensor, lengths: Sequence[int], config: Any) -> list[int]:
    """A label's id for each row of `logits` [words, labels], where sentences of these lengths lie end to end."""
    labels = tuple(config.labels_by_id)
    if not (config.strict_entities and are_entity_tags(labels)):
        return logits.argmax(-1).tolist()
    sentences = logits.cpu().double().split(list(lengths))
    return [label for rows in sentences if len(rows) for label in _best_path(rows.numpy(), _penalties(labels))]


@lru_cache(maxsize=8)
def _penalties(labels: tuple[str, ...]) -> np.ndarray:
    """[previous, next], with the sentence's edge as the last row and column."""
    may_follow, tags = _rule(labels), (*labels, OUTSIDE)
    return np.array([[0 if may_follow(previous, tag) else _PENALTY for tag in tags] for previous in tags])


def _best_path(logits: np.ndarray, penalties: np.ndarray) -> list[int]:
    """By Viterbi's algorithm. A softmax would shift all of a word's logits alike, so it is left out."""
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

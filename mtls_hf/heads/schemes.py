"""Which entity tags may follow which: whether data keeps to that, and the loss and decoding that do."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mtls_hf.heads.base import IGNORED_LABEL
from mtls_hf.text.entities import OUTSIDE, find_entities, split_tag
from mtls_hf.text.sentence import UNLABELLED

_FEWEST_WELL_FORMED = 0.9  # of each kind's entities. Real files have slips, and IOB1 or IO has almost none that fit.
_TRAINING_PENALTY = -10.0  # mild, since training data has slips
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


def scheme_loss(logits: Tensor, targets: Tensor, lengths: Sequence[int], labels: tuple[str, ...]) -> Tensor:
    """The negative log-probability of the targets among all well-formed taggings, summed over the sentences.

    A word without a target may have any tag. This is the loss of a CRF whose transitions are the scheme's rules.
    """
    chances = logits.float().softmax(-1).clamp(min=1e-20)
    fits = F.one_hot(targets.clamp(min=0), len(labels)).bool() | (targets == IGNORED_LABEL)[:, None]
    sizes = [length for length in lengths if length]
    # The forward algorithm runs once, on all taggings and on the fitting ones: [steps, 2, sentences, labels].
    steps = pad_sequence(list(torch.stack([chances, chances * fits], dim=1).split(sizes)), padding_value=1).transpose(
        1, 2
    )
    moves = chances.new_tensor(_penalties(labels)).clamp(min=_TRAINING_PENALTY).exp()
    with torch.autocast(logits.device.type, enabled=False):
        shares, totals, reaching = [], [], moves[-1, :-1]
        for step in steps.unbind():
            weights = reaching * step
            totals.append(weights.sum(-1, keepdim=True))
            shares.append(weights / totals[-1])
            reaching = shares[-1] @ moves[:-1, :-1]
        logs = torch.stack(totals).squeeze(-1).log().cumsum(0) + (torch.stack(shares) @ moves[:-1, -1]).log()
    everything, fitting = logs[[size - 1 for size in sizes], :, range(len(sizes))].unbind(1)
    return (everything - fitting).sum()

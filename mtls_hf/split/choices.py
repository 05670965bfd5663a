"""A second look at doubtful gaps: each way to settle them is judged by the whole words that it would make.

Everything here is part of the saved format: a change needs a new version.
"""

from bisect import bisect
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np

from mtls_hf.split.features import Templates
from mtls_hf.split.lexicon import COSTS_PER_BIT, Lattice
from mtls_hf.split.passage import Integers, Passage

SURE = 256  # a score this far from zero gets no second look; it is the classifier's margin
_MAX_DOUBTS = 4  # between two sure cuts
_FREQUENT_WORD_COST = 12 * COSTS_PER_BIT

_PLACES = ["before", "this", "after"]
_TEMPLATES = Templates(
    [
        *(f"{place}.{fact}" for fact in ("name", "tag") for place in _PLACES),
        "length",
        "cost",
        "first",
        "first2",
        "last2",
    ],
    """
    this.name  before.name+this.name  this.name+after.name  before.name+this.tag  this.tag+after.name
    this.name+after.tag  before.tag+this.name  before.tag+this.tag  this.tag+after.tag  before.tag+this.tag+after.tag
    length+cost  first  first2  last2
    """.split(),
)


class Choice(NamedTuple):
    stretch: int  # choices for the same stretch between two sure cuts compete
    flips: tuple[int, ...]  # the gaps at which it overrules the classifier
    penalty: int  # what that costs in the classifier's scores


def list_choices(passage: Passage, lattice: Lattice, scores: Integers) -> tuple[list[Choice], Integers, Integers]:
    """The choices, the features of their words as [templates, words], and the choice that each word belongs to."""
    sure = [0, 1, *(scores >= SURE).nonzero()[0].tolist(), passage.size - 2, passage.size - 1]
    cuts = [0, 1, *(scores > 0).nonzero()[0].tolist(), passage.size - 2, passage.size - 1]
    doubts = (abs(scores) < SURE).nonzero()[0]
    doubt = dict(zip(doubts.tolist(), abs(scores[doubts]).tolist(), strict=True))
    choices: list[Choice] = []
    windows: list[int] = []  # for each word its choice, and the four edges of it and its neighbours
    for stretch, gaps in groupby(doubt, lambda gap: bisect(sure, gap)):
        edges = set(cuts[bisect(cuts, sure[stretch - 1]) - 2 : bisect(cuts, sure[stretch]) + 1])
        least_sure = sorted(gaps, key=doubt.__getitem__)[:_MAX_DOUBTS]
        for count in range(len(least_sure) + 1):
            for flips in combinations(least_sure, count):
                if (penalty := sum(map(doubt.__getitem__, flips))) < 1.5 * SURE:
                    row = sorted(edges.symmetric_difference(flips))
                    for first in range(len(row) - 3):
                        windows += (len(choices), *row[first : first + 4])
                    choices.append(Choice(stretch, flips, penalty))
    columns = np.array(windows, np.int64).reshape(-1, 5).T
    return choices, _word_features(passage, lattice, columns[1:]), columns[0]


def _word_features(passage: Passage, lattice: Lattice, edges: Integers) -> Integers:
    spaced = passage.is_space[edges]
    starts, ends = edges[:-1] + spaced[:-1], edges[1:]
    spacing = spaced[:-1] + 2 * spaced[1:]
    costs, tags = lattice.costs_and_tags(starts, ends)
    names = np.where((costs > 0) & (costs < _FREQUENT_WORD_COST), passage.span_hashes(starts, ends), tags)
    start, end = starts[1], ends[1]
    # An unknown word is judged by how it begins and ends.
    spelling = passage.span_hashes(np.array([start, start, end - 2]), np.array([start + 1, start + 2, end]))
    sizes = [np.minimum(end - start, 7) * 4 + spacing[1], costs[1] >> 3]
    return _TEMPLATES.features(np.concatenate([names + spacing, tags * 4 + spacing, sizes, spelling * (tags[1] == 0)]))

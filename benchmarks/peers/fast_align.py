"""The method of fast_align (Dyer et al., 2013), as the baseline of the statistical aligner.

IBM model 2 with a diagonal prior and variational Bayes, trained in each direction and joined by grow-diag-final-and.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.special import digamma

ROUNDS, UNLINKED, ALPHA, TENSIONS = 5, 0.08, 0.01, np.linspace(0.5, 14, 28)

Links = set[tuple[int, int]]
Pairs = Sequence[tuple[Sequence[str], Sequence[str]]]


def align(pairs: Pairs) -> list[Links]:
    forward, backward = _one_way(pairs), _one_way([(target, source) for source, target in pairs])
    return [_joined(one, {(s, t) for t, s in other}) for one, other in zip(forward, backward, strict=True)]


def _one_way(pairs: Pairs) -> list[Links]:
    sources: dict[str, int] = {"": 0}
    kinds: dict[tuple[int, str], int] = {}
    cells = []
    for number, (source, target) in enumerate(pairs):
        ids = [0, *(sources.setdefault(word.lower(), len(sources)) for word in source)]
        for (t, word), (s, own) in product(enumerate(target), enumerate(ids)):
            distance = abs(s / len(source) - (t + 1) / len(target))
            cells.append((number, s, t, kinds.setdefault((own, word.lower()), len(kinds)), distance))
    *columns, distances = np.array(cells).T
    pair, source, target, kind = (column.astype(int) for column in columns)
    row, owner = (source == 0).cumsum() - 1, np.array([own for own, _ in kinds])

    def prior(tension: float) -> np.ndarray:
        near = np.exp(-tension * distances) * (source > 0)
        return np.where(source > 0, (1 - UNLINKED) * near / np.bincount(row, near)[row], UNLINKED)

    table, tension = np.ones(len(kinds)), 4.0
    for round in range(ROUNDS):
        weights = table[kind] * prior(tension)
        shares = weights / np.bincount(row, weights)[row]
        counts = np.bincount(kind, shares) + ALPHA
        table = np.exp(digamma(counts) - digamma(np.bincount(owner, counts))[owner])
        if round:
            tension = max(TENSIONS, key=lambda value: shares @ np.log(prior(value)))
    best = np.lexsort((-weights, row))[source == 0]
    links: list[Links] = [set() for _ in pairs]
    for cell in best[source[best] > 0]:
        links[pair[cell]].add((int(source[cell]) - 1, int(target[cell])))
    return links


def _joined(one: Links, other: Links) -> Links:
    links = one & other

    def free_ends(link: tuple[int, int]) -> int:
        return sum(all(link[side] != known[side] for known in links) for side in (0, 1))

    size = -1
    while size < (size := len(links)):
        for s, t in sorted((one | other) - links):
            if free_ends((s, t)) and any((s + i, t + j) in links for i, j in product((-1, 0, 1), repeat=2)):
                links.add((s, t))
    for link in (*sorted(one), *sorted(other)):
        if free_ends(link) == 2:
            links.add(link)
    return links

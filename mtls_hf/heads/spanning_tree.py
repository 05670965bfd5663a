"""The best tree with one root, from the scores of all arcs. It may be non-projective.

The root is the word that is its own parent.
"""

from collections.abc import Sequence

import numpy as np

try:
    from ufal.chu_liu_edmonds import chu_liu_edmonds
except ImportError:  # it has no wheels for the latest Pythons, and remote code must do without it
    chu_liu_edmonds = None

_MOST_PARENTS = 12  # that are tried for a word; part of the saved format
_FIRST_REGRET = 2.0


def find_broken(parents: np.ndarray, starts: Sequence[int]) -> list[int]:
    """Which sentences are not one tree. Their words are numbered end to end."""
    if not len(parents):
        return []
    ancestors = parents
    for _ in range(int(np.diff([*starts, len(parents)]).max()).bit_length()):
        ancestors = ancestors[ancestors]
    lowest, highest = np.minimum.reduceat(ancestors, starts), np.maximum.reduceat(ancestors, starts)
    return (lowest != highest).nonzero()[0].tolist()


def best_parents(scores: np.ndarray) -> np.ndarray:
    """`scores` is [child, parent]."""
    words = np.arange(len(scores))
    regrets = (scores.max(1, keepdims=True) - scores).astype(float)  # what an arc costs beside its child's best
    is_likely = regrets <= np.sort(regrets)[:, :_MOST_PARENTS][:, -1:]
    limit = np.inf if chu_liu_edmonds else _FIRST_REGRET  # `networkx` is slow, so it first gets only cheap arcs
    while True:
        parents = _cheapest_tree(regrets, is_likely & (regrets <= limit))
        total = regrets[words, parents].sum()
        if not (is_likely & (limit < regrets) & (regrets < total)).any():  # no other arc could make it cheaper
            return parents
        limit = min(total, 3 * limit)


def _cheapest_tree(regrets: np.ndarray, is_allowed: np.ndarray) -> np.ndarray:
    words = np.arange(len(regrets))
    is_allowed[words, np.maximum(words - 1, 0)] = True  # a chain, so that there is always some tree
    costs = np.full((len(words) + 1,) * 2, np.nan)  # [child, parent], with a first node above the root
    costs[1:, 1:] = np.where(is_allowed, regrets, np.nan)
    costs[1:, 0] = costs.diagonal()[1:] + 1 + regrets[is_allowed].sum()  # so dear that a second root never pays
    np.fill_diagonal(costs, np.nan)
    parents = np.array(chu_liu_edmonds(-costs)[0][1:] if chu_liu_edmonds else _by_networkx(costs)) - 1
    return np.where(parents < 0, words, parents)


def _by_networkx(costs: np.ndarray) -> list[int]:
    import networkx

    graph, arcs = networkx.DiGraph(), np.argwhere(~np.isnan(costs)).tolist()
    graph.add_weighted_edges_from((parent, child, costs[child, parent]) for child, parent in arcs)
    parent_of = {child: parent for parent, child in networkx.minimum_spanning_arborescence(graph).edges}
    return [parent_of[child] for child in range(1, len(costs))]

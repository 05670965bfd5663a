"""The best tree with one root, from the scores of all arcs. It may be non-projective."""

import networkx
import numpy as np

_MOST_PARENTS = 12  # that are tried for a word, which bounds the time that an unsure model takes
_FIRST_REGRET = 2.0
_ROOT = -1


def best_parents(scores: np.ndarray) -> list[int]:
    """`scores` is [child, parent]. The root is the word that is its own parent, there and in the result."""
    parents: list[int] = scores.argmax(1).tolist()
    if _is_tree(parents):
        return parents
    # An arc's regret is what it costs beside its child's best. The library is slow, so it first gets only cheap arcs.
    regrets = scores.max(1, keepdims=True) - scores
    is_likely, limit = regrets.argsort(1).argsort(1) < _MOST_PARENTS, _FIRST_REGRET
    while True:
        parents = _cheapest_tree(regrets, is_likely & (regrets <= limit))
        total = regrets[range(len(parents)), parents].sum()
        if not (is_likely & (limit < regrets) & (regrets < total)).any():  # no other arc could make it cheaper
            return parents
        limit = min(total, 3 * limit)


def _is_tree(parents: list[int]) -> bool:
    ancestors = np.array(parents)
    for _ in range(len(parents).bit_length()):
        ancestors = ancestors[ancestors]
    return bool((ancestors == ancestors[0]).all())


def _cheapest_tree(regrets: np.ndarray, is_allowed: np.ndarray) -> list[int]:
    words = np.arange(len(regrets))
    is_allowed[words, np.maximum(words - 1, 0)] = True  # a chain, so that there is always some tree
    root_cost = 1 + regrets[is_allowed].sum()  # so dear that a second root never pays
    graph = networkx.DiGraph()
    graph.add_weighted_edges_from(
        (_ROOT if parent == child else parent, child, regrets[child, parent] + root_cost * (parent == child))
        for child, parent in np.argwhere(is_allowed).tolist()
    )
    parent_of = {child: parent for parent, child in networkx.minimum_spanning_arborescence(graph).edges}
    return [child if parent_of[child] == _ROOT else parent_of[child] for child in words.tolist()]

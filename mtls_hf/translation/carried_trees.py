"""Carries arcs and features across word links. Each target word stands for at most one source word."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from mtls_hf.text.sentence import NO_VALUE, UNLABELLED, Sentence

WELL_LINKED = 0.5
_NONE, _ENDING = -1, 3


def counterparts(chances: np.ndarray, heads: Sequence[str] | None, may_link: np.ndarray) -> list[int]:
    """For each target word its source word, or -1. `chances` and `may_link` are [source, target].

    One word for "of the king" stands for the word that the others depend on.
    """
    is_linked = (chances > WELL_LINKED) & may_link
    depths = np.array(_depths(heads)) if heads else np.zeros(len(chances))
    best = np.where(is_linked, chances - depths[:, None], -np.inf).argmax(0)
    return [int(own) for own in np.where(is_linked.any(0), best, _NONE)]


def _depths(heads: Sequence[str]) -> list[int]:
    parents, depths = [0, *map(int, heads)], []
    for word in range(1, len(parents)):
        depth = 0
        while word := parents[word]:
            depth += 1
        depths.append(depth)
    return depths


def carry_features(sources: Sequence[int], features: Sequence[str]) -> list[str]:
    return [UNLABELLED if source == _NONE else features[source] for source in sources]


def complete_features(sentences: Sequence[Sentence]) -> None:
    """In place, a tagged word without `feats` gets the commonest of its like, or else of its ending or its tag."""
    counts = defaultdict[tuple[str, str], Counter[str]](Counter)
    words = [(one, place, word.lower()) for one in sentences for place, word in enumerate(one.words)]
    for one, place, word in words:
        for key in (word, word[-_ENDING:], "") if (cell := one.fields["feats"][place]) else ():
            counts[one.tags[place], key][cell] += 1
    for one, place, word in words:
        if (tag := one.tags[place]) and not one.fields["feats"][place]:
            seen = next(filter(None, (counts.get((tag, key)) for key in (word, word[-_ENDING:], ""))), None)
            one.fields["feats"][place] = seen.most_common(1)[0][0] if seen else NO_VALUE


def carry_arcs(
    sources: Sequence[int], chances: np.ndarray, heads: Sequence[str], relations: Sequence[str]
) -> dict[str, list[str]]:
    """An arc goes across if both its ends do. Of several words for one, the best linked gets its arcs."""
    by_chance = sorted(range(len(sources)), key=lambda word: chances[sources[word], word])
    images = {str(sources[word] + 1): str(word + 1) for word in by_chance if sources[word] != _NONE} | {"0": "0"}
    columns = {"deprel": [UNLABELLED] * len(sources), "head": [UNLABELLED] * len(sources)}
    for word, source in enumerate(sources):
        if source != _NONE and images[str(source + 1)] == str(word + 1) and heads[source] in images:
            columns["head"][word] = images[heads[source]]
            columns["deprel"][word] = relations[source].partition(":")[0]  # a subtype belongs to its own language
    return columns

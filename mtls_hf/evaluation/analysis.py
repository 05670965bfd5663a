"""Where a tagger goes wrong, and how far its score can be trusted."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mtls_hf.heads.comparison import Outcome, f1, score_of

SAMPLES = 2000
COMMONEST = 10
SIGNIFICANT = 0.05
_SAMPLED_CELLS = 2_000_000  # at a time, which bounds the memory
_BINS = 10


def by_label(outcomes: Sequence[Outcome]) -> dict[str, dict[str, float]]:
    """Precision, recall and F1 from 0 to 100, and the gold count. The most frequent label comes first."""
    gold, found = Counter(one.gold for one in outcomes), Counter(one.found for one in outcomes)
    right = Counter(one.gold for one in outcomes if one.is_right)
    return {
        label: {
            "precision": f1(right[label], 2 * found[label]),
            "recall": f1(right[label], 2 * gold[label]),
            "f1": f1(right[label], gold[label] + found[label]),
            "count": gold[label],
        }
        for label in sorted(filter(None, {*gold, *found}), key=lambda label: (-gold[label], label))
    }


def confusions(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """`None` stands for nothing on that side. A label is confused with itself where only its head or span is wrong."""
    counts = Counter((one.gold, one.found) for one in outcomes if not one.is_right)
    return [{"gold": gold, "predicted": found, "count": n} for (gold, found), n in counts.most_common(COMMONEST)]


def seen_and_unseen(outcomes: Sequence[Outcome], is_seen: Callable[[Outcome], bool]) -> dict[str, dict[str, Any]]:
    groups: dict[str, list[Outcome]] = {"seen": [], "unseen": []}
    for outcome in outcomes:
        groups["seen" if is_seen(outcome) else "unseen"].append(outcome)
    return {
        name: {"score": score_of(own) if own else None, "count": sum(one.gold is not None for one in own)}
        for name, own in groups.items()
    }


def tally(outcomes: Sequence[Outcome], sentence_of_word: np.ndarray) -> np.ndarray:
    """[sentences, 2]: what each adds to the numerator and the denominator of the score."""
    totals = np.zeros((sentence_of_word[-1] + 1, 2))
    rows = [(200 * one.is_right, (one.gold is not None) + (one.found is not None)) for one in outcomes]
    np.add.at(totals, sentence_of_word[[one.words[0] for one in outcomes]], np.reshape(rows, (-1, 2)))
    return totals


def interval(totals: np.ndarray) -> list[float]:
    """The middle 95 % of the scores of resampled sentences. Words are not resampled, since their errors go together."""
    draws = (random.integers(len(totals), size=(size, len(totals))) for random, size in _rounds(len(totals)))
    sums = np.concatenate([np.stack([side.take(drawn).sum(1) for side in totals.T], axis=1) for drawn in draws])
    scores = np.where(sums[:, 1] > 0, _ratio(sums), _ratio(totals.sum(0)))
    return list(np.percentile(scores, [2.5, 97.5]).round(2).tolist())


def difference(first: np.ndarray, second: np.ndarray) -> dict[str, Any]:
    """The second's lead. Its interval and its `p_value` both come from the leads on random halves of the sentences.

    That is the permutation test and its inverse (Hartigan, 1969), so the two always agree.
    """
    halves = (random.integers(2, size=(size, len(first))) for random, size in _rounds(len(first)))
    leads = np.sort(np.concatenate([_ratio(half @ second) - _ratio(half @ first) for half in halves])).round(2)
    tail = round(SIGNIFICANT / 2 * SAMPLES)
    p_value = min(1, 2 * (1 + int(min((leads <= 0).sum(), (leads >= 0).sum()))) / (SAMPLES + 1))
    return {
        "difference": round(float(_ratio(second.sum(0)) - _ratio(first.sum(0))), 2),
        "interval": (leads[[tail - 1, -tail]] + 0.0).tolist(),  # which turns -0.0 into 0.0
        "p_value": round(p_value, 5),
        "is_significant": p_value < SIGNIFICANT,
    }


def calibration_error(scores: Sequence[float], is_right: Sequence[bool]) -> float:
    """In percent: how far scores are from the share that is right, over ten bins of equal width."""
    chances = np.array(scores)
    bins = np.minimum((chances * _BINS).astype(int), _BINS - 1)
    return round(100 * float(abs(np.bincount(bins, chances - np.array(is_right))).sum()) / len(chances), 2)


def _rounds(sentences: int) -> Iterator[tuple[np.random.Generator, int]]:
    """With the same random numbers each time, so that a result can be repeated."""
    random, size = np.random.default_rng(0), max(1, _SAMPLED_CELLS // sentences)
    return ((random, min(size, SAMPLES - done)) for done in range(0, SAMPLES, size))


def _ratio(sums: np.ndarray) -> np.ndarray:
    return sums[..., 0] / np.maximum(1, sums[..., 1])

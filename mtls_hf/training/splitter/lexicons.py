"""Counts the training words into a lexicon, on top of those that an earlier one knows."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import chain, compress

import numpy as np

from mtls_hf.split.lexicon import COSTS_PER_BIT, Lexicon
from mtls_hf.training.splitter.examples import Example, TaggedWord

FOLDS = 10
_LAST_TAG_NUMBER = 255


def empty_lexicon(examples: list[Example]) -> Lexicon:
    """A unit of an unknown word costs the entropy of a unit."""
    _, counts = np.unique(np.concatenate([example.passage.codes for example in examples]), return_counts=True)
    shares = counts / counts.sum()
    nothing = np.zeros(0, np.int64)
    return Lexicon(nothing, nothing, nothing, round(-COSTS_PER_BIT * float(shares @ np.log2(shares))))


def learn_lexicons(words: list[list[TaggedWord]], known: Lexicon) -> tuple[Lexicon, list[Lexicon]]:
    """From each example's words: the lexicon of all, and for each example one that lacks its fold.

    Training reads with those, so that the lexicon is trusted as far as it helps on new text.
    """
    numbers = _tag_numbers(list(chain(*words)), known)
    folds = np.arange(len(words)) * FOLDS // len(words)
    held_out = {
        fold: _extended(_without(known, compress(words, folds == fold)), compress(words, folds != fold), numbers)
        for fold in set(folds.tolist())
    }
    return _extended(known, words, numbers), [held_out[fold] for fold in folds.tolist()]


def _counts(lexicon: Lexicon) -> np.ndarray:
    """The costs give the counts back roughly, as the dearest word was seen about once."""
    return 2 ** ((lexicon.costs.max(initial=0) - lexicon.costs) / COSTS_PER_BIT)


def _without(known: Lexicon, fold: Iterable[list[TaggedWord]]) -> Lexicon:
    """Leaves out the words that it may know from this fold alone, since the sentences may be ones that it has seen."""
    in_fold = Counter(word.key for word in chain(*fold))
    kept = _counts(known).round() > np.array([in_fold[key] for key in known.keys.tolist()])
    return Lexicon(known.keys[kept], known.costs[kept], known.tags[kept], known.unit_cost)


def _tag_numbers(words: list[TaggedWord], known: Lexicon) -> dict[str, int]:
    """A lexicon keeps no names of tags, so a tag takes the number that most of its known words have."""
    known_numbers = dict(zip(known.keys.tolist(), known.tags.tolist(), strict=True))
    distinct = sorted({(word.key, word.tag) for word in words})
    votes = Counter((tag, known_numbers[key]) for key, tag in distinct if key in known_numbers)
    numbers = dict(pair for pair, _ in reversed(votes.most_common()))
    others = Counter(word.tag for word in words if word.tag not in numbers).most_common()
    first = int(known.tags.max(initial=0)) + 1
    return numbers | {tag: min(number, _LAST_TAG_NUMBER) for number, (tag, _) in enumerate(others, first)}


def _extended(known: Lexicon, words: Iterable[list[TaggedWord]], tag_numbers: dict[str, int]) -> Lexicon:
    counts: dict[int, float] = dict(zip(known.keys.tolist(), _counts(known).tolist(), strict=True))
    tags = dict(zip(known.keys.tolist(), known.tags.tolist(), strict=True))
    for (key, tag), count in Counter((word.key, word.tag) for word in chain(*words)).most_common():
        counts[key] = counts.get(key, 0) + count
        tags.setdefault(key, tag_numbers[tag])
    total = sum(counts.values())
    # Cost 0 would mark an unknown word.
    rows = [(key, max(1, round(COSTS_PER_BIT * math.log2(total / counts[key]))), tags[key]) for key in sorted(counts)]
    keys, costs, best_tags = np.array(rows, np.int64).reshape(-1, 3).T.copy()
    return Lexicon(keys, costs, best_tags, known.unit_cost)

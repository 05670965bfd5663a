"""Improves a tagger's guesses at an unknown language with what only a whole text can show.

Where sentences end in a class of words of their own, those are verbs, and so are the words that share their stems and
endings. Otherwise the word order may be like the training language's, and each word's neighbours tell its tag.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Affixes = Callable[[str], list[str]]

_VERB_FINAL = 0.25  # how far an ending must tell the last word from the others: 0 is not at all, 1 surely
_FINAL_LIFT, _VERB_LIFT = 2.0, 1.5  # how much likelier than chance a word must be
_STEM_WEIGHT = 0.3
_ROUNDS = 3
_NEIGHBOUR_WEIGHT = 4.0
_STRONGEST_PAIR = np.exp(1.5)  # rare tags that follow themselves, such as X, would otherwise take over
_FREQUENT = 20  # a word this frequent speaks for itself, and a rarer one through its affixes
_SMOOTHING = 4


def _endings(word: str) -> list[str]:
    return [word[-length:] for length in range(1, min(len(word), 7))]


def _stems(word: str) -> list[str]:
    return [word[:length] for length in range(2, min(len(word), 8))]


def _by_affix(words: Sequence[str], values: Floats, affixes: Affixes) -> Floats:
    """Each word's value as the other words with its affixes predict it. A longer affix refines a shorter one."""
    sums, counts = defaultdict[str, float](float), Counter[str]()
    for word, value in zip(words, values, strict=True):
        for affix in affixes(word):
            sums[affix] += value
            counts[affix] += 1
    estimates = np.full(len(words), values.mean())
    for index, (word, value) in enumerate(zip(words, values, strict=True)):
        for affix in affixes(word):
            estimates[index] = (sums[affix] - value + _SMOOTHING * estimates[index]) / (counts[affix] - 1 + _SMOOTHING)
    return estimates


class Text:
    """Sentences end to end. Words are in small letters and in NFD, which shows the letters inside a Hangul syllable."""

    def __init__(self, sentences: Sequence[Sequence[str]]) -> None:
        self.words = [unicodedata.normalize("NFD", word.lower()) for words in sentences for word in words]
        self.has_letters = np.array([any(map(str.isalpha, word)) for word in self.words])
        self.sentence_of = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))

    def find_final_verbs(self) -> NDArray[np.bool_] | None:
        """Which words are verbs, or nothing if the language does not put its verbs last."""
        words = [word for word, has_letters in zip(self.words, self.has_letters, strict=True) if has_letters]
        is_last = np.diff(self.sentence_of[self.has_letters], append=-1) != 0
        chance = is_last.mean()
        finality = _by_affix(words, is_last.astype(float), lambda word: _endings(f" {word}"))
        if finality[is_last].mean() - chance <= _VERB_FINAL * (1 - chance):
            return None

        distinct, which = np.unique(np.array(words, dtype=object), return_inverse=True)
        is_verb = is_final = np.bincount(which, finality) / np.bincount(which) > min(_FINAL_LIFT * chance, 0.5)
        for _ in range(_ROUNDS * int(is_final.any())):
            by_stem = _by_affix(list(distinct), is_verb.astype(float), _stems)
            by_ending = _by_affix(list(distinct), by_stem, _endings)
            lift = (by_stem / is_verb.mean()) ** _STEM_WEIGHT * by_ending / by_stem.mean()
            is_verb = is_final | (lift > _VERB_LIFT)
        found = np.zeros(len(self.words), bool)
        found[self.has_letters] = is_verb[which]
        return found

    def weigh_neighbours(self, guesses: Floats, pair_counts: Floats) -> Floats:
        """Favours, for all of a word's occurrences at once, the tags that suit the tags around them.

        `pair_counts` has how often each tag followed each in training. Its last row and column are a sentence's edge.
        """
        pairs = pair_counts + 1
        affinity = np.minimum(pairs * pairs.sum() / np.outer(pairs.sum(1), pairs.sum(0)), _STRONGEST_PAIR)
        features, edge = self._features(), np.eye(len(pairs))[-1]
        is_first = np.diff(self.sentence_of, prepend=-1)[:, None] != 0
        weighed = guesses
        for _ in range(_ROUNDS):
            padded = np.pad(weighed, ((0, 0), (0, 1)))
            before = np.where(is_first, edge, np.roll(padded, 1, 0))
            after = np.where(np.roll(is_first, -1), edge, np.roll(padded, -1, 0))
            fit = np.log((before @ affinity) * (after @ affinity.T))[:, :-1]
            shared = features @ (features.T @ fit / (features.sum(0) + _SMOOTHING)[:, None]) / features.sum(1)[:, None]
            weighed = guesses * np.exp(_NEIGHBOUR_WEIGHT * shared * self.has_letters[:, None])
            weighed /= weighed.sum(1, keepdims=True)
        return weighed

    def _features(self) -> csr_array:
        counts, columns = Counter(self.words), dict[str, int]()
        cells = []
        for row, (word, has_letters) in enumerate(zip(self.words, self.has_letters, strict=True)):
            names = [f"-{word[-3:]}", f"-{word[-2:]}", f"-{word[-1:]}", f"{word[:1]}-", f"{word[:2]}-"]
            names = [f"={word}"] if counts[word] >= _FREQUENT or not has_letters else names
            cells += [(row, columns.setdefault(name, len(columns))) for name in names]
        return csr_array((np.ones(len(cells)), tuple(zip(*cells, strict=True))))


def guess_tags(
    sentences: Sequence[Sequence[str]],
    guesses: Floats,
    labels: list[str],
    pair_counts: Floats,
    more_text: Sequence[Sequence[str]] = (),
) -> tuple[list[str], bool]:
    """A tag for each word, from the tagger's probabilities [words, labels], and whether the verbs come last."""
    is_verb = Text([*sentences, *more_text]).find_final_verbs()
    if is_verb is None:
        return [labels[best] for best in Text(sentences).weigh_neighbours(guesses, pair_counts).argmax(1)], False
    tags = [labels[best] for best in guesses.argmax(1)]
    return ["VERB" if verb and tag != "PROPN" else tag for tag, verb in zip(tags, is_verb, strict=False)], True

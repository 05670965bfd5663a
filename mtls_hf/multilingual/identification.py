"""Tells a text's language from its runs of one to five letters, and whether it is a known one from its words."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
import regex

from mtls_hf.text.characters import nfc

# These are part of the saved format.
_LONGEST, _KEY_BITS, _MIX = 5, 28, np.uint64(0x9E3779B97F4A7C15)
_NO_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}]+")

SAMPLE_CHARACTERS = 20_000
_KEPT_RUNS = 8000  # of each language
_FEWEST_USES = 3  # rarer runs could be chained into the sentences that they are from
_RAREST = 4e-6  # a run that is rarer in a language counts as absent from it
_WEIGHT_STEP = 1 / 8
_HELD_BACK_SHARE = 0.2
_COMMON_WORDS = 50
# The likeness of the runs and that of the words are each about 1 for more of the training text. Their sum passes these
# for most other texts of the language. Where many languages share a script, a text is more easily like one by chance.
_LEAST_LIKENESS, _LEAST_AMONG_MANY, _MANY = 1.25, 1.6, 6
_SPREAD, _SMOOTHING = 2.0, 0.01  # a short text's likeness varies more


class Match(NamedTuple):
    code: str  # of the nearest language
    is_near: bool  # enough to be that language


class Identifier:
    """Naive Bayes. An entry is a run's hash, a language in which it is common, and how common."""

    def __init__(self, codes: Sequence[str], arrays: Mapping[str, np.ndarray]) -> None:
        """The entries are `gaps` between their sorted hashes, `owners` and `weights`.

        Each language has the hashes of its common `words` with their `shares`, and its own text's `usual` likeness.
        """
        self.codes, self.arrays, self._keys = codes, dict(arrays), arrays["gaps"].cumsum(dtype=np.int64)

    @classmethod
    def learn(cls, texts: Mapping[str, str]) -> Self:
        usual = []
        for code, text in texts.items():
            cut = round((1 - _HELD_BACK_SHARE) * len(text))
            alone = cls([code], _entries([text[:cut]]) | _common_words([text[:cut]]))
            usual.append(alone._likeness(0, alone._mean_weights(text[cut:]), _words(text[cut:])))
        return cls(list(texts), _entries(texts.values()) | _common_words(texts.values()) | {"usual": np.array(usual)})

    def best_match(self, text: str) -> Match:
        means, words = self._mean_weights(text := text[:SAMPLE_CHARACTERS]), _words(text)
        best = int(means.argmax())
        likeness = (self._likeness(best, means, words) / self.arrays["usual"][best]).sum() * (means[best] > 0)
        least = _LEAST_AMONG_MANY if (2 * means > means[best]).sum() >= _MANY else _LEAST_LIKENESS
        return Match(self.codes[best], bool(likeness > least - _SPREAD / math.sqrt(max(words.total(), 6))))

    def _likeness(self, language: int, means: np.ndarray, words: Counter[int]) -> np.ndarray:
        """Of a text's runs, and of its words."""
        total = max(1, words.total())
        found = np.array([words[word] for word in self.arrays["words"][language].tolist()]) / total
        by_words = np.minimum(found, 2 * self.arrays["shares"][language] + 1 / total).sum()
        return np.array([means[language], by_words]) + _SMOOTHING

    def _mean_weights(self, text: str) -> np.ndarray:
        keys, counts = np.unique(_runs(text), return_counts=True)
        starts, stops = np.searchsorted(self._keys, keys), np.searchsorted(self._keys, keys + 1)
        sizes = stops - starts
        entries = np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)
        weights = self.arrays["weights"][entries] * counts.repeat(sizes)
        return np.bincount(self.arrays["owners"][entries], weights, len(self.codes)) / max(1, counts.sum())


def _entries(texts: Iterable[str]) -> dict[str, np.ndarray]:
    entries = []
    for number, text in enumerate(texts):
        keys, counts = np.unique(_runs(text), return_counts=True)
        kept = np.argsort(-counts, kind="stable")[: min(_KEPT_RUNS, (counts >= _FEWEST_USES).sum())]
        weights = np.log(counts[kept] * _LONGEST / max(1, counts.sum()) / _RAREST).clip(min=0) / _WEIGHT_STEP
        entries.append(np.stack([keys[kept], np.full(len(kept), number), weights.round().astype(np.int64)]))
    keys, owners, weights = (joined := np.concatenate(entries, axis=1))[:, joined[0].argsort(kind="stable")]
    gaps = np.diff(keys, prepend=0).astype(np.uint32)
    return {"gaps": gaps, "owners": owners.astype(np.uint16), "weights": weights.astype(np.uint8)}


def _common_words(texts: Iterable[str]) -> dict[str, np.ndarray]:
    common = np.zeros((2, len(texts := list(texts)), _COMMON_WORDS))
    for number, words in enumerate(map(_words, texts)):
        for place, (word, count) in enumerate(words.most_common(_COMMON_WORDS)):
            common[:, number, place] = (word, count / words.total()) if count >= _FEWEST_USES else (0, 0)
    return {"words": common[0].astype(np.uint32), "shares": common[1].astype(np.float32)}


def _runs(text: str) -> np.ndarray:
    """Their hashes. All else than letters is a space, so no number is kept."""
    plain = _NO_LETTERS.sub(" ", f" {nfc(text).lower()} ")
    letters, runs = np.frombuffer(plain.encode("utf-32-le"), "<u4").astype(np.uint64), []
    hashes = np.zeros(len(letters) + 1, np.uint64)
    for length in range(_LONGEST):
        hashes = (hashes[:-1] + letters[length:]) * _MIX
        runs.append(hashes[letters != ord(" ")] if length == 0 else hashes)
    return (np.concatenate(runs) >> np.uint64(64 - _KEY_BITS)).astype(np.int64)


def _words(text: str) -> Counter[int]:
    return Counter(crc32(word.encode()) for word in _WORD.findall(nfc(text).lower()))

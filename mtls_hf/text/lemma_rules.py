"""Edit rules that turn a word into its lemma, in any script. How they apply is part of the saved format."""

import json
import unicodedata
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import takewhile
from operator import eq
from typing import NamedTuple
from zlib import crc32

import numpy as np

from mtls_hf.text.characters import nfc
from mtls_hf.text.spelling import ADDRESS

MOST_CANDIDATES = 48  # for one word; those that match the most letters go first
CASINGS: tuple[Callable[[str], str], ...] = (str.lower, str, str.capitalize, str.upper)
_MOST_ADDITIONS = 12  # rules that only add letters fit every word, and would crowd out the others
_ENDING = 3  # letters
_LONGEST_WORD = 100  # of those that rules are learned from


class Rule(NamedTuple):
    """In small letters and NFD, which shows the letters inside a Hangul syllable and an accent that moves."""

    old_start: str = ""
    new_start: str = ""
    old_end: str = ""
    new_end: str = ""

    @property
    def label(self) -> str:
        return json.dumps(self, ensure_ascii=False)

    @property
    def matched_letters(self) -> int:
        return len(self.old_start) + len(self.old_end)

    def apply(self, word: str, casing: int) -> str:
        letters = _nfd(word)
        stem = letters[len(self.old_start) : len(letters) - len(self.old_end)]
        return " ".join(nfc(CASINGS[casing](self.new_start + stem + self.new_end)).split()) or word


def _nfd(text: str) -> str:
    return unicodedata.normalize("NFD", text)


def _small(text: str) -> str:
    return _nfd(text).lower()  # which keeps the length of any text in NFD


def _common_letters(first: str, second: str) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def _ways(word: str, lemma: str) -> list[Rule]:
    """The rules that keep the two's common beginning, their common ending, or their longest common stretch."""
    start, end = _common_letters(word, lemma), _common_letters(word[::-1], lemma[::-1])
    stretch = SequenceMatcher(None, word, lemma, autojunk=False).find_longest_match()
    kept = [(0, 0, start), (len(word) - end, len(lemma) - end, end), stretch]
    rules = [Rule(word[:old], lemma[:new], word[old + size :], lemma[new + size :]) for old, new, size in kept if size]
    return list(dict.fromkeys(rules)) or [Rule(old_end=word, new_end=lemma)]


def learn_rules(pairs: Iterable[tuple[str, str]]) -> set[Rule]:
    """For each word and its lemma, the way between them that the most other words share.

    What is saved must show no address and no number.
    """
    distinct = {(_small(word), _small(lemma)) for word, lemma in set(pairs) if len(word + lemma) <= 2 * _LONGEST_WORD}
    public = (pair for pair in distinct if pair[0] != pair[1] and not ADDRESS.search("".join(pair)))
    ways = {pair: rules for pair in public if (rules := list(filter(_has_no_digit, _ways(*pair))))}
    counts = Counter(rule for rules in ways.values() for rule in rules)
    best = {pair: max(rules, key=lambda rule: (counts[rule], -len("".join(rule)))) for pair, rules in ways.items()}
    additions = sorted({rule for rule in best.values() if not rule.matched_letters}, key=lambda r: (-counts[r], r))
    rare = set(additions[_MOST_ADDITIONS:])
    kept = (Rule("", "", *pair) if rule in rare else rule for pair, rule in best.items())
    return {Rule(), *filter(_has_no_digit, kept)}


def _has_no_digit(parts: Iterable[str]) -> bool:
    return not any(map(str.isdigit, "".join(parts)))


def lemma_hashes(lemma: str) -> tuple[int, int]:
    """Of the lemma in small letters, and of its ending."""
    small = _small(lemma)
    return crc32(small.encode()), crc32(small[-_ENDING:].encode(), 1)


def learn_hashes(lemmas: Iterable[str], known: str = "") -> str:
    """Those of the lemmas and the `known` ones, packed as text."""
    public = (lemma for lemma in set(lemmas) if _has_no_digit(lemma) and not ADDRESS.search(lemma))
    new = (number for lemma in public for number in lemma_hashes(lemma))
    return b64encode(np.array(sorted(unpack_hashes(known).union(new)), "<u4").tobytes()).decode("ascii")


def unpack_hashes(packed: str) -> frozenset[int]:
    return frozenset(np.frombuffer(b64decode(packed), "<u4").tolist())


class RuleTable:
    """Rules are known by their numbers. One of them must be the rule that changes nothing."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.rules = [Rule(*json.loads(label)) for label in labels]
        self._unchanged = self.rules.index(Rule())
        self._by_ends: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, rule in enumerate(self.rules):
            if number != self._unchanged:
                self._by_ends[rule.old_end][rule.old_start].append(number)
        self._longest = max(rule.matched_letters for rule in self.rules)
        self.candidates = lru_cache(maxsize=2**16)(self.find_candidates)
        self.ways_to = lru_cache(maxsize=2**16)(self._ways_to)

    def find_candidates(self, word: str) -> tuple[int, ...]:
        """The rules that fit the word."""
        small = _small(word)
        found: list[int] = []
        for end in range(min(len(small), self._longest) + 1):
            if by_start := self._by_ends.get(small[len(small) - end :]):
                for start in range(min(len(small) - end, self._longest) + 1):
                    found += by_start.get(small[:start], ())
        found.sort(key=lambda number: -self.rules[number].matched_letters)
        return (self._unchanged, *found[: MOST_CANDIDATES - 1])

    def _ways_to(self, word: str, lemma: str) -> tuple[tuple[int, ...], int | None]:
        """The word's candidates that give the lemma's letters, and the first casing that gives its capitals."""
        lemma = nfc(lemma)
        right = tuple(n for n in self.candidates(word) if self.rules[n].apply(word, 0).lower() == lemma.lower())
        casings = (c for c in range(len(CASINGS)) if any(self.rules[n].apply(word, c) == lemma for n in right))
        return right, next(casings, None)

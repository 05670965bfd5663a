"""Edit rules that turn a word into its lemma, in any script. How they apply is part of the saved format."""

import json
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from mtls_hf.text.characters import common_start, nfc, nfd
from mtls_hf.text.privacy import FREQUENT, digest, seal, shown_parts, unseal

MOST_CANDIDATES = 48  # for one word; those that match the most letters go first
CASINGS: tuple[Callable[[str], str], ...] = (str.lower, str, str.capitalize, str.upper)
_MOST_ADDITIONS = 12  # rules that only add letters fit every word, and would crowd out the others
_FEW_LETTERS, _FIRST_HAN = 3, "\u3400"  # one Han character tells as much as a few letters
LONGEST_WORD = 100  # of those that rules are learned from


class Rule(NamedTuple):
    """In small letters and NFD, which shows the letters inside a Hangul syllable and an accent that moves."""

    old_start: str = ""
    new_start: str = ""
    old_end: str = ""
    new_end: str = ""

    @property
    def label(self) -> str:
        """Sealed under the letters that it takes off, so that only a word that it fits can open it."""
        key = _key(self.old_start, self.old_end)
        return (
            f"{len(self.old_start)}:{len(self.old_end)}:{digest(key)}:{seal(_key(self.new_start, self.new_end), key)}"
        )

    @property
    def matched_letters(self) -> int:
        return len(self.old_start) + len(self.old_end)

    def apply(self, word: str, casing: int) -> str:
        letters = nfd(word)
        stem = letters[len(self.old_start) : len(letters) - len(self.old_end)]
        return " ".join(nfc(CASINGS[casing](self.new_start + stem + self.new_end)).split()) or word


class SealedRule:
    """A rule as its label shows it. It applies only to the words that it fits."""

    def __init__(self, label: str) -> None:
        start, end, self.digest, self._sealed = label.split(":")
        self.lengths, self.matched_letters = (int(start), int(end)), int(start) + int(end)
        self._opened: Rule | None = None

    def apply(self, word: str, casing: int) -> str:
        if self._opened is None:
            small, (start, end) = small_letters(word), self.lengths
            old_start, old_end = small[:start], small[len(small) - end :]
            new_start, _, new_end = unseal(self._sealed, _key(old_start, old_end)).partition("\0")
            self._opened = Rule(old_start, new_start, old_end, new_end)
        return self._opened.apply(word, casing)


def _key(start: str, end: str) -> str:
    return f"{start}\0{end}"


@lru_cache(maxsize=2**16)
def sealed_label(label: str) -> str:
    """Formats 3 and 4 saved rules in plain text."""
    return Rule(*json.loads(label)).label if label.startswith("[") else label


def small_letters(text: str) -> str:
    return nfd(text).lower()  # which keeps the length of any text in NFD


def _ways(word: str, lemma: str) -> list[Rule]:
    """The rules that keep the two's common beginning, their common ending, or their longest common stretch."""
    start, end = common_start(word, lemma), common_start(word[::-1], lemma[::-1])
    stretch = SequenceMatcher(None, word, lemma, autojunk=False).find_longest_match()
    kept = [(0, 0, start), (len(word) - end, len(lemma) - end, end), stretch]
    rules = [Rule(word[:old], lemma[:new], word[old + size :], lemma[new + size :]) for old, new, size in kept if size]
    return list(dict.fromkeys(rules)) or [Rule(old_end=word, new_end=lemma)]


def learn_rules(pairs: Iterable[tuple[str, str]]) -> set[Rule]:
    """For each word and its lemma, the way between them that the most other words share."""
    seen = Counter((small_letters(w), small_letters(lemma)) for w, lemma in pairs if len(w + lemma) <= 2 * LONGEST_WORD)

    def savable(rules: list[Rule], pair: tuple[str, str]) -> list[Rule]:
        """Those that hold nothing of a number or an address."""
        word, lemma = shown_parts(*pair, seen[pair])
        return [rule for rule in rules if all(map(str.__contains__, (word, lemma, word, lemma), rule))]

    ways = {pair: rules for pair in seen if pair[0] != pair[1] and (rules := savable(_ways(*pair), pair))}
    counts = Counter(rule for rules in ways.values() for rule in rules)
    best = {pair: max(rules, key=lambda rule: (counts[rule], -len("".join(rule)))) for pair, rules in ways.items()}
    additions = sorted({rule for rule in best.values() if not rule.matched_letters}, key=lambda r: (-counts[r], r))
    # These are kept for their own words alone.
    narrowed = {*additions[_MOST_ADDITIONS:], *(r for r in best.values() if counts[r] < FREQUENT and _tells_more(r))}
    kept = (savable([Rule("", "", *pair)], pair) if rule in narrowed else [rule] for pair, rule in best.items())
    return {Rule()}.union(*kept)


def _tells_more(rule: Rule) -> bool:
    """Whether a few guessed letters would open many more, as they would the rule from `Q.` to a whole name."""
    new = Counter(filter(str.isalpha, rule.new_start + rule.new_end)) - Counter(rule.old_start + rule.old_end)
    letters = sum(_FEW_LETTERS if letter >= _FIRST_HAN else 1 for letter in new.elements())
    return letters > rule.matched_letters + _FEW_LETTERS


def lemma_hashes(lemma: str, endings: Sequence[int] = (3,)) -> list[int]:
    """Of the lemma in small letters, and of its `endings` of so many letters."""
    small = small_letters(lemma)
    return [crc32(small.encode()), *(crc32(small[-size:].encode(), seed) for seed, size in enumerate(endings, 1))]


def pack_hashes(hashes: Collection[int]) -> str:
    return b64encode(np.array(sorted(hashes), "<u4").tobytes()).decode("ascii")


def unpack_hashes(packed: str) -> frozenset[int]:
    return frozenset(np.frombuffer(b64decode(packed), "<u4").tolist())


class RuleTable:
    """Rules are known by their numbers. One of them must be the rule that changes nothing."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.rules, self._unchanged = list(map(SealedRule, labels)), labels.index(Rule().label)
        self._by_digest: defaultdict[str, list[int]] = defaultdict(list)
        for number, rule in enumerate(self.rules):
            if number != self._unchanged:
                self._by_digest[rule.digest].append(number)
        lengths = {rule.lengths for rule in self.rules}
        self._ends = {end for start, end in lengths if not start}
        self._longest_end, self._with_start = max(self._ends), [own for own in lengths if own[0]]
        self._ranks = [(-rule.matched_letters, rule.lengths[1], number) for number, rule in enumerate(self.rules)]
        # Many words share their ends, and each digest takes long.
        self._fitting, self._of_ending = lru_cache(2**16)(self._find), lru_cache(2**16)(self._find_by_ending)

    def _find(self, start: str, end: str) -> tuple[int, ...]:
        return tuple(self._by_digest.get(digest(_key(start, end)), ()))

    def _find_by_ending(self, ending: str) -> tuple[int, ...]:
        """Those that change only this ending or a part of it."""
        own = self._find("", ending) if len(ending) in self._ends else ()
        return own + self._of_ending(ending[1:]) if ending else own

    def candidates(self, word: str) -> tuple[int, ...]:
        """The rules that fit the word, those that match the most letters first."""
        size = len(small := small_letters(word))
        found = list(self._of_ending(small[max(0, size - self._longest_end) :]))
        for start, end in self._with_start:
            if start + end <= size:
                found += self._fitting(small[:start], small[size - end :])
        found.sort(key=self._ranks.__getitem__)
        return (self._unchanged, *found[: MOST_CANDIDATES - 1])

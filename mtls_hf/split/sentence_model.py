"""What a splitter has learned about sentence ends, as corrections to the rules.

Everything here is part of the saved format: a change needs a new version.
"""

import struct
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, dropwhile, repeat

import numpy as np

from mtls_hf.split.choices import SURE
from mtls_hf.split.features import FEATURE_BITS, Templates
from mtls_hf.split.model import Weights
from mtls_hf.split.passage import Integers, stable_hash
from mtls_hf.split.sentences import ends_by_rule, is_terminal
from mtls_hf.text.characters import Characters
from mtls_hf.text.word_boundaries import script_of, with_plain_apostrophes

AFTER_STOP, AFTER_SIGN, AFTER_WORD = KINDS = range(3)
_LONGEST_FORM = 40
GAPS_TOGETHER = 512  # whose features stay in the processor's cache
_DISTANCES = np.array([1, 2, 3, 4, 6, 9, 13, 20, 30])

_OF_TOKEN = "word shape start end end3 first last lead trail end1 tail1 tail2 tail3".split()
_ROW = struct.Struct(f"{len(_OF_TOKEN) + 3}q")
# `left` and `right` are the nearest words, and `before` and `after` the nearest tokens, which may be signs.
_PLACES = ["left2", "left", "before2", "before", "after", "after2", "right", "right2"]
# How many tokens away the nearest other stop and sign are, and which they are.
_AROUND = ["from_stop", "to_stop", "from_sign", "to_sign", "next_stop", "last_sign", "next_sign"]
_FACTS = [*(f"{place}.{fact}" for place in _PLACES for fact in _OF_TOKEN), "rule", "spaced", *_AROUND]
_TEMPLATES = Templates(
    _FACTS,
    """
    rule+spaced  before.trail+spaced  before.trail+before2.trail  before.trail+after.lead+spaced
    before.trail+after.shape+rule  before2.trail+before.trail+after.lead  after.lead+after2.shape
    left.word  left.word+before.trail  left.word+before.trail+rule  left.word+after.shape  left.word+spaced
    left.last+before.trail  left.first+before.trail  left.end+before.trail  left.end3  left2.last+left.last
    left.shape+before.trail+after.shape  left.shape+after.shape+spaced  left2.shape+left.shape+right.shape
    left.shape+right.shape+right2.shape  left.end+right.shape  left.last+right.first  left2.first+before.trail
    right.word+after.shape  right.word+before.trail  right.first+before.trail  right.first+right.shape
    right.start+before.trail  right.last+before.trail  right.end  right.first+right2.first  right2.word
    """.split(),
)
# These have the second half of the weights, which files before version 4 lack.
_LATER_TEMPLATES = Templates(
    _FACTS,
    """
    left.end1  left.tail1  left.tail2  left.tail3  left2.end1+left.end1  left.end1+right.end1  left.end1+right.shape
    right.end1  from_stop  to_stop  from_stop+to_stop  from_stop+before.trail  next_stop
    from_sign+last_sign  to_sign+next_sign  from_sign+before.trail  to_sign+before.trail
    """.split(),
)
WEIGHT_COUNT = 2 * 2**FEATURE_BITS


# A token's form, first word and last word in NFC, and whether a space follows it.
Written = tuple[str, str, str, bool]


@lru_cache(maxsize=2**14)
def _describe(form: str, first_word: str, last_word: str, characters: Characters, one_apostrophe: bool) -> bytes:
    """`_OF_TOKEN`, and then its script if it has letters, whether it is a word, and the kind of gap after it."""

    def is_sign(character: str) -> bool:
        return characters.category(character)[0] not in "LMN"

    if one_apostrophe:
        form, first_word, last_word = map(with_plain_apostrophes, (form, first_word, last_word))
    body = "".join(dropwhile(is_sign, form))
    word = "".join(dropwhile(is_sign, body[::-1]))[::-1]
    lead, trail = form[: len(form) - len(body)], body[len(word) :] if word else form
    small = "".join("0" if letter.isdecimal() else letter for letter in word.lower()[:_LONGEST_FORM])
    shape = "".join(map(characters.category, (word or form)[:2])) + str(min(len(word), 4))
    first, last = (small if part == form else part.lower() for part in (first_word, last_word))
    letters = unicodedata.normalize("NFD", small)  # a Korean ending is often a part of a syllable
    tails = small[-1:], letters[-1:], letters[-2:], letters[-3:]
    texts = small, shape, small[:2], small[-2:], small[-3:], first, last, lead[:2], trail[-3:], *tails
    script = next((stable_hash(script_of(letter, characters)) for letter in word if letter.isalpha()), 0)
    kind = AFTER_WORD if not trail else AFTER_STOP if is_terminal(trail) else AFTER_SIGN
    return _ROW.pack(*map(stable_hash, texts), script, bool(word), kind)


class Gaps:
    """The place after each token of some lines. No feature sees into another line, and a line's end has no features."""

    def __init__(self, lines: Sequence[Sequence[Written]], characters: Characters, one_apostrophe: bool) -> None:
        forms, firsts, lasts, spaced = zip(*chain(*lines), strict=True)
        described = b"".join(map(_describe, forms, firsts, lasts, repeat(characters), repeat(one_apostrophe)))
        # One more row stands for what lies outside.
        self._rows = np.frombuffer(described + bytes(_ROW.size), np.int64).reshape(len(forms) + 1, -1)
        self._spaced, self.by_rule = np.array(spaced, bool), rule_ends(lines, characters)
        sizes = list(map(len, lines))
        self._stops = np.cumsum(sizes).repeat(sizes)  # of each token's line
        self._starts, gaps = self._stops - np.repeat(sizes, sizes), np.arange(len(forms))
        self.is_inside = gaps + 1 < self._stops
        scripts, self._is_word, kinds = self._rows[:-1, len(_OF_TOKEN) :].T
        kinds = np.where(self.by_rule, AFTER_STOP, kinds)
        # Each script and kind of gap has weights of its own.
        script = self._rows[self._in_line(_last_index(scripts), gaps), len(_OF_TOKEN)]
        self.situations: Integers = (script >> 2 << 2) + kinds
        self._lefts = np.append(_last_index(self._is_word), [-1, -1])
        self._rights = np.append(len(forms) - 1 - _last_index(self._is_word[::-1])[::-1], [len(forms)] * 2)
        self._marks = [np.append(-1, flags.nonzero()) for flags in (self.by_rule, kinds != AFTER_WORD)]

    def features(self, gaps: Integers) -> Integers:
        """[templates, gaps]"""
        left, right = self._lefts[gaps], self._rights[gaps + 1]
        second = np.where(self._is_word[gaps], -1, gaps - 1)  # so that `Dr.` and `Dr` `.` look alike
        places = np.array(
            [self._lefts[left - 1], left, second, gaps, gaps + 1, gaps + 2, right, self._rights[right + 1]]
        )
        near = (
            self._rows[self._in_line(places, gaps), : len(_OF_TOKEN)]
            .transpose(0, 2, 1)
            .reshape(len(_PLACES) * len(_OF_TOKEN), len(gaps))
        )
        facts = np.concatenate([near, [self.by_rule[gaps], self._spaced[gaps]], *self._around(gaps)])
        older, later = (own.features(facts, self.situations[gaps]) for own in (_TEMPLATES, _LATER_TEMPLATES))
        return np.concatenate([older, later + 2**FEATURE_BITS])

    def _around(self, gaps: Integers) -> tuple[Integers, Integers]:
        """`_AROUND`"""
        nearest = []
        for marks in self._marks:
            nearest += [marks[marks.searchsorted(gaps) - 1], marks[marks.searchsorted(gaps, "right")]]
        places = np.array(nearest)
        trails = self._rows[self._in_line(places[1:], gaps), _OF_TOKEN.index("trail")]
        return _DISTANCES.searchsorted(abs(places - gaps)), trails

    def _in_line(self, places: Integers, gaps: Integers) -> Integers:
        return np.where((self._starts[gaps] <= places) & (places < self._stops[gaps]), places, -1)


def rule_ends(lines: Sequence[Sequence[Written]], characters: Characters) -> np.ndarray:
    """For each token, whether the rules end a sentence after it."""
    columns = (zip(*line, strict=True) for line in lines)
    return np.array([end for forms, _, _, spaced in columns for end in ends_by_rule(forms, spaced, characters)], bool)


def as_scores(ends: np.ndarray) -> Integers:
    return np.where(ends, SURE, -SURE)


def _last_index(flags: np.ndarray) -> Integers:
    """For each place, the last one up to it that is set, or -1."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1))


@dataclass(frozen=True, eq=False)
class SentenceModel:
    situations: Integers  # where training departs from the rules
    weights: Weights

    def scores(self, gaps: Gaps) -> Integers:
        """Above 0 where a sentence ends."""
        scores = as_scores(gaps.by_rule)
        learned = (gaps.is_inside & (gaps.situations[:, None] == self.situations).any(1)).nonzero()[0]
        for first in range(0, len(learned), GAPS_TOGETHER):
            few = learned[first : first + GAPS_TOGETHER]
            scores[few] += self.weights.take(gaps.features(few)).sum(0)
        return scores

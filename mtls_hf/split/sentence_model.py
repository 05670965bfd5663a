"""What a splitter has learned about sentence ends, as corrections to the rules.

Everything here is part of the saved format: a change needs a new version.
"""

import struct
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile, repeat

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
_DISTANCES = np.array([1, 2, 3, 4, 6, 9, 13, 20, 30])

_OF_TOKEN = [
    "word",
    "shape",
    "start",
    "end",
    "end3",
    "first",
    "last",
    "lead",
    "trail",
    "end1",
    "tail1",
    "tail2",
    "tail3",
]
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
    """The place after each token of a paragraph but the last."""

    def __init__(self, tokens: Sequence[Written], characters: Characters, one_apostrophe: bool) -> None:
        forms, firsts, lasts, spaced = zip(*tokens, strict=True)
        described = b"".join(map(_describe, forms, firsts, lasts, repeat(characters), repeat(one_apostrophe)))
        # One more row stands for what lies outside.
        self._rows = np.frombuffer(described + bytes(_ROW.size), np.int64).reshape(len(tokens) + 1, -1)
        rows, self._spaced = self._rows[:-1], np.array(spaced[:-1], bool)
        self.by_rule = np.array(ends_by_rule(forms, spaced, characters)[:-1], bool)
        scripts, self._is_word, kinds = rows[:, len(_OF_TOKEN) :].T
        self.kinds: Integers = np.where(self.by_rule, AFTER_STOP, kinds[:-1])
        # Each script and kind of gap has weights of its own.
        self.situations: Integers = (self._rows[_last_index(scripts)[:-1], len(_OF_TOKEN)] >> 2 << 2) + self.kinds

    @property
    def rule_scores(self) -> Integers:
        return np.where(self.by_rule, SURE, -SURE)

    def features(self, gaps: Integers) -> Integers:
        """[templates, gaps]"""
        size = len(self._is_word)
        lefts = np.append(_last_index(self._is_word), [-1, -1])
        rights = np.append(size - 1 - _last_index(self._is_word[::-1])[::-1], [size, size])
        left, right = lefts[gaps], rights[gaps + 1]
        second = np.where(self._is_word[gaps], -1, gaps - 1)  # so that `Dr.` and `Dr` `.` look alike
        places = [lefts[left - 1], left, second, gaps, gaps + 1, gaps + 2, right, rights[right + 1]]
        facts = self._rows[np.array(places), : len(_OF_TOKEN)].transpose(0, 2, 1).reshape(-1, len(gaps))
        facts = np.concatenate([facts, [self.by_rule[gaps], self._spaced[gaps]], *self._around(gaps)])
        older, later = (
            templates.features(facts, self.situations[gaps]) for templates in (_TEMPLATES, _LATER_TEMPLATES)
        )
        return np.concatenate([older, later + 2**FEATURE_BITS])

    def _around(self, gaps: Integers) -> tuple[Integers, Integers]:
        """`_AROUND`"""
        nearest = []
        for flags in self.by_rule, self.kinds != AFTER_WORD:
            marks = np.concatenate([[-1], flags.nonzero()[0], [len(flags)]])
            nearest += [marks[marks.searchsorted(gaps) - 1], marks[marks.searchsorted(gaps, "right")]]
        places = np.array(nearest)
        return _DISTANCES.searchsorted(abs(places - gaps)), self._rows[places[1:], _OF_TOKEN.index("trail")]


def _last_index(flags: np.ndarray) -> Integers:
    """For each place, the last one up to it that is set, or -1."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1))


@dataclass(frozen=True, eq=False)
class SentenceModel:
    situations: Integers  # where training departs from the rules
    weights: Weights

    def scores(self, gaps: Gaps) -> Integers:
        """Above 0 where a sentence ends."""
        scores, learned = gaps.rule_scores, (gaps.situations[:, None] == self.situations).any(1).nonzero()[0]
        if len(learned):
            scores[learned] += self.weights.take(gaps.features(learned)).sum(0)
        return scores

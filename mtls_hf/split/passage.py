"""A stretch of text as numbers. Everything here is part of the saved format: a change needs a new version."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from mtls_hf.text.characters import SHARED_SCRIPTS, Characters
from mtls_hf.text.word_boundaries import is_unspaced, script_of

Hashes = NDArray[np.uint64]
Integers = NDArray[np.int64]

MAX_PASSAGE_UNITS = 4096
PADDING = 4  # spaces on either side, so that every window fits
SPACE, LETTER, DIGIT, OTHER = range(4)

_BASE = 0x9E3779B97F4A7C15
_POWERS, _INVERSE_POWERS = (
    np.cumprod(np.full(MAX_PASSAGE_UNITS + 2 * PADDING + 1, base, np.uint64)) for base in (_BASE, pow(_BASE, -1, 2**64))
)


def stable_hash(text: str) -> int:
    return crc32(text.encode("utf-8"))


def top_bits(hashes: Hashes, bits: int) -> Integers:
    return ((hashes * np.uint64(0xD6E8FEB86659FD93)) >> np.uint64(64 - bits)).view(np.int64)


@lru_cache(maxsize=2**16)
def _describe(form: str, characters: Characters) -> bytes:
    """One unit's values for the rows of a `Passage`."""
    if form.isspace():
        return struct.pack("6q", *[stable_hash(" " if form == " " else "\n")] * 4, SPACE, False)
    category, script = characters.category(form[0]), script_of(form[0], characters)
    is_letter = category[0] in "LM" or category == "Co"
    group = LETTER if is_letter else DIGIT if category == "Nd" else OTHER
    kind = script if is_letter and script not in SHARED_SCRIPTS else "0" if group == DIGIT else form[0]
    names = (form.lower(), form[-1], kind, category + script)
    return struct.pack("6q", *map(stable_hash, names), group, is_letter and is_unspaced(form[0], characters))


class Passage:
    """Arrays with a value for each unit, the padding included. Gap `i` is the place before unit `i`."""

    def __init__(self, forms: Sequence[str], characters: Characters) -> None:
        padded = [*" " * PADDING, *forms, *" " * PADDING]
        rows = np.frombuffer(b"".join(map(_describe, padded, repeat(characters))), np.int64).reshape(-1, 6).T.copy()
        self.size = len(padded)
        self.codes: Integers = rows[0]  # the unit in small letters
        self.last_marks: Integers = rows[1]  # its last code point, such as a vowel sign
        self.kinds: Integers = rows[2]  # a letter's script, any digit, or the sign itself
        self.shapes: Integers = rows[3]  # category and script
        self.groups: Integers = rows[4]
        self.is_unspaced = rows[5] != 0
        self.is_space = self.groups == SPACE
        self._sums = np.zeros(self.size + 1, np.uint64)
        np.cumsum(self.codes.view(np.uint64) * _POWERS[: self.size], out=self._sums[1:])

    def span_hashes(self, starts: Integers, ends: Integers) -> Integers:
        """A hash of the units from each start to its end, the same wherever they stand."""
        return ((self._sums[ends] - self._sums[starts]) * _INVERSE_POWERS[starts]).view(np.int64)

    def gaps(self) -> Integers:
        """Where a choice is to be made: between two clusters, and at a plain space, which a word may hold."""
        gaps = np.arange(PADDING + 1, self.size - PADDING)
        is_plain_space = (self.codes[gaps] == self.codes[0]) & ~self.is_space[gaps + 1]
        return gaps[~self.is_space[gaps - 1] & (is_plain_space | ~self.is_space[gaps])]

    def situations(self, gaps: Integers) -> Integers:
        """A coarse name for each gap: the kinds of its neighbours, and what Unicode's own rules would look at."""
        spaced = self.is_space[gaps]
        before, after = gaps - 1, gaps + spaced
        groups = self.groups
        # The stop in `3.5` is another matter than the stop in `3. `.
        far_left = groups[before - 1] * (groups[before] == OTHER)
        far_right = groups[after + 1] * (groups[after] == OTHER)
        context = spaced + 2 * far_left + 8 * far_right
        names = self.kinds[before] * 0x2545F4914F6CDD1D + self.kinds[after] * 32 + context
        return top_bits(names.view(np.uint64), 32)

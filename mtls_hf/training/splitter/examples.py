"""Training passages, with the right cut at each gap."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtls_hf.split.lexicon import MAX_WORD_UNITS, word_keys
from mtls_hf.split.passage import MAX_PASSAGE_UNITS, PADDING, Integers, Passage
from mtls_hf.text.characters import Characters
from mtls_hf.text.word_boundaries import NO_CUT, TOKEN_CUT, WORD_CUT, read_units, unicode_cuts
from mtls_hf.training.splitter.parts import Part

SENTENCES_TOGETHER = 3  # so that a full stop is also seen in the middle of a text

Mask = NDArray[np.bool_]


class TaggedWord(NamedTuple):
    key: int
    tag: str
    start: int
    end: int


@dataclass
class Example:
    passage: Passage
    gaps: Integers
    situations: Integers
    cuts: Integers
    differs: Mask  # from Unicode's boundaries
    defaults: list[int]  # Unicode's cut before each unit
    words: list[TaggedWord]

    def sides(self) -> Integers:
        """The unit before and the unit after each gap, as [2, gaps]."""
        return np.array([self.gaps - 1, self.gaps + self.passage.is_space[self.gaps]])

    def unspaced_sides(self) -> Mask:
        """Which of those are of a script without spaces, and touch the other."""
        return self.passage.is_unspaced[self.sides()] & ~self.passage.is_space[self.gaps]


def make_examples(sentences: list[list[Part]], characters: Characters) -> list[Example]:
    return [_example(parts, characters) for parts in _passages(sentences)]


def _passages(sentences: list[list[Part]]) -> Iterator[list[Part]]:
    for first in range(0, len(sentences), SENTENCES_TOGETHER):
        group: list[Part] = []
        size = 0
        for sentence in sentences[first : first + SENTENCES_TOGETHER]:
            for part in sentence:
                part.space_after |= part is sentence[-1]
                if group and size + len(part.form) >= MAX_PASSAGE_UNITS:
                    yield group
                    group, size = [], 0
                if len(part.form) < MAX_PASSAGE_UNITS:
                    group.append(part)
                    size += len(part.form) + 1
        if group:
            yield group


def _example(parts: list[Part], characters: Characters) -> Example:
    written = [part.form + " " * part.space_after for part in parts]
    _, forms, offsets = read_units("".join(written), characters)
    unit_at = {offset: unit for unit, offset in enumerate(offsets, PADDING)}
    passage = Passage(forms, characters)
    cuts = np.full(passage.size, NO_CUT)
    spans, tags = [], []
    for part, offset in zip(parts, accumulate(map(len, written), initial=0), strict=False):
        start, end = unit_at.get(offset), unit_at.get(offset + len(part.form))  # None inside a cluster
        if end:
            cuts[end] = TOKEN_CUT if part.is_last else WORD_CUT
        if start and end and end - start <= MAX_WORD_UNITS and not part.is_masked:
            spans.append((start, end))
            tags.append(part.tag)
    gaps = passage.gaps()
    defaults = unicode_cuts(forms).tolist()
    differs = cuts[gaps] != np.array(defaults)[gaps - PADDING]
    keys = word_keys(passage, *np.array(spans, np.int64).reshape(-1, 2).T).tolist()
    words = [TaggedWord(key, tag, *span) for key, tag, span in zip(keys, tags, spans, strict=True)]
    return Example(passage, gaps, passage.situations(gaps), cuts[gaps], differs, defaults, words)

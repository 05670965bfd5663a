"""Replaces numbers and addresses by random ones before the splitter learns, since its file is published.

A hash hides nothing that can be guessed: all six-digit numbers are tried in seconds. What is left of a masked stretch
is its length, its punctuation, and the script and case of each character.
"""

import random
import re
import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, chain, groupby
from typing import NamedTuple

from mtls_hf.text.characters import Characters
from mtls_hf.text.word_boundaries import is_unspaced
from mtls_hf.training.splitter.parts import Part

COMMON = 8  # letters that stand in this many different numbers or addresses stay, as `www`, `com` and `th` do
_NUMERALS = 4  # this many in a row are a number; fewer, as in 一起 or 十二, are a word
_ADDRESS = re.compile(r"@\w|\w@|://|\w\.[^\W\d_]{2}|[/\\]\w+[/\\]\w")
_WIDE_PUNCTUATION = "。，、；：！？（）「」『』《》"


class _Stretch(NamedTuple):
    sentence: int
    start: int
    end: int


def mask(sentences: list[list[Part]], characters: Characters) -> None:
    """In place. The new characters depend on where they stand, and never on the old ones."""
    texts = ["".join(part.form + " " * part.space_after for part in parts) for parts in sentences]
    private = [
        _Stretch(number, *span)
        for number, (parts, text) in enumerate(zip(sentences, texts, strict=True))
        for span in _private_spans(parts, text, characters)
    ]
    distinct = {tuple(run.lower() for _, run in _runs(texts[number][start:end])) for number, start, end in private}
    counts = Counter(run for runs in distinct for run in set(runs))
    hidden: defaultdict[int, set[int]] = defaultdict(set)
    for number, start, end in private:
        runs = list(_runs(texts[number][start:end]))
        rare = [(offset, run) for offset, run in runs if run.isnumeric() or counts[run.lower()] < COMMON]
        for offset, run in rare or runs:  # common pieces can make a rare address
            hidden[number].update(range(start + offset, start + offset + len(run)))

    masked = []
    for number, places in hidden.items():
        for part, start in zip(sentences[number], _starts(sentences[number]), strict=False):
            part.is_masked = not places.isdisjoint(range(start, start + len(part.form)))
            masked += [(part, start, places)] * part.is_masked
    decoys = _Decoys({part.form for part in chain(*sentences) if not part.is_masked}, characters)
    for part, start, places in masked:
        form = list(part.form)
        for offset, run in _runs(part.form):
            if not places.isdisjoint(range(start + offset, start + offset + len(run))):
                form[offset : offset + len(run)] = decoys.like(run)
        part.form = "".join(form)
        part.words = [part.form]


class _Decoys:
    """Real addresses are made of words, and the splitter must learn not to cut those out. So decoys are words too."""

    def __init__(self, words: set[str], characters: Characters) -> None:
        self.characters, self.rng = characters, random.Random(0)
        self.by_shape: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for text in sorted(words | {*"".join(words), *string.ascii_letters}):
            self.by_shape[self._shape(text)].append(text)

    def like(self, run: str) -> str:
        if run.isdecimal():
            return "".join(chr(ord(digit) - int(digit) + self.rng.randrange(10)) for digit in run)
        if words := self.by_shape[self._shape(run)]:
            return self.rng.choice(words)
        return "".join(map(self.like, run)) if len(run) > 1 else "x"

    def _shape(self, text: str) -> tuple[str, ...]:
        return tuple(self.characters.script(character) + self.characters.category(character) for character in text)


def _is_private(word: str) -> bool:
    """Whether it is or holds a number or an address."""
    numerals = (len(list(run)) for is_numeral, run in groupby(word, str.isnumeric) if is_numeral)
    return any(map(str.isdigit, word)) or max(numerals, default=0) >= _NUMERALS or bool(_ADDRESS.search(word))


def _private_spans(parts: list[Part], text: str, characters: Characters) -> Iterator[tuple[int, int]]:
    for part, start in zip(parts, _starts(parts), strict=False):
        if any(map(_is_private, [part.form, *part.words])):
            yield start, start + len(part.form)

    def is_edge(character: str) -> bool:
        return character.isspace() or character in _WIDE_PUNCTUATION or is_unspaced(character, characters)

    # An address or a row of numerals may have been cut into several words.
    if _ADDRESS.search(text):
        chunks = re.finditer(r"\S+", "".join(" " if is_edge(character) else character for character in text))
        yield from (chunk.span() for chunk in chunks if _ADDRESS.search(chunk[0]))
    numerals = "".join("1" if character.isnumeric() else " " for character in text)
    yield from (row.span() for row in re.finditer("1" * _NUMERALS + "+", numerals))


def _starts(parts: list[Part]) -> Iterator[int]:
    return accumulate((len(part.form) + part.space_after for part in parts), initial=0)


def _runs(text: str) -> Iterator[tuple[int, str]]:
    """Each run of numerals or of letters and marks, and where it starts."""

    def group(character: str) -> str:
        return "N" if character.isnumeric() else "L" if unicodedata.category(character)[0] in "LM" else ""

    start = 0
    for name, members in groupby(text, group):
        run = "".join(members)
        if name:
            yield start, run
        start += len(run)

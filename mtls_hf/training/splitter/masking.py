"""Replaces numbers and addresses by random ones before the splitter learns, since its file is published.

What is left of a masked stretch is its length, its punctuation, and the script and case of each character.
"""

import random
import string
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, chain

import regex

from mtls_hf.text.characters import Characters
from mtls_hf.text.privacy import ADDRESS, FREQUENT, NUMERAL, NUMERAL_ROW, is_private
from mtls_hf.text.word_boundaries import is_unspaced
from mtls_hf.training.splitter.parts import Part

_RUN = regex.compile(rf"{NUMERAL}+|(?:(?!{NUMERAL})[\p{{L}}\p{{M}}])+")
_WIDE_PUNCTUATION = "。，、；：！？（）「」『』《》"


def mask(sentences: list[list[Part]], characters: Characters) -> None:
    """In place. The new characters depend on where they stand, and never on the old ones."""
    texts = ["".join(part.form + " " * part.space_after for part in parts) for parts in sentences]
    private = [
        (number, *span)
        for number, (parts, text) in enumerate(zip(sentences, texts, strict=True))
        for span in _private_spans(parts, text, characters)
    ]
    distinct = {tuple(run.lower() for _, run in _runs(texts[number][start:end])) for number, start, end in private}
    counts = Counter(run for runs in distinct for run in set(runs))
    hidden: defaultdict[int, set[int]] = defaultdict(set)
    for number, start, end in private:
        runs = _runs(texts[number][start:end])
        rare = [(offset, run) for offset, run in runs if regex.match(NUMERAL, run) or counts[run.lower()] < FREQUENT]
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


def _private_spans(parts: list[Part], text: str, characters: Characters) -> Iterator[tuple[int, int]]:
    for part, start in zip(parts, _starts(parts), strict=False):
        if any(map(is_private, [part.form, *part.words])):
            yield start, start + len(part.form)

    def is_edge(character: str) -> bool:
        return character.isspace() or character in _WIDE_PUNCTUATION or is_unspaced(character, characters)

    # An address or a row of numerals may have been cut into several words.
    if ADDRESS.search(text):
        chunks = regex.finditer(r"\S+", "".join(" " if is_edge(character) else character for character in text))
        yield from (chunk.span() for chunk in chunks if ADDRESS.search(chunk[0]))
    yield from (row.span() for row in NUMERAL_ROW.finditer(text))


def _starts(parts: list[Part]) -> Iterator[int]:
    return accumulate((len(part.form) + part.space_after for part in parts), initial=0)


def _runs(text: str) -> list[tuple[int, str]]:
    """Each run of numerals or of letters and marks, and where it starts."""
    return [(run.start(), run[0]) for run in _RUN.finditer(text)]

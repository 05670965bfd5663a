"""A text as a row of units, and Unicode's word boundaries between them."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from icu4py.breakers import WordBreaker

from mtls_hf.text.characters import Characters, nfc
from mtls_hf.text.limits import check_text

# What stands before a unit: nothing, a word boundary inside a multiword token, or a token boundary.
NO_CUT, WORD_CUT, TOKEN_CUT = 0, 1, 2

UNSPACED_SCRIPTS = frozenset(
    "Ahom Bali Bopo Hani Hira Java Kana Khmr Lana Laoo Mymr Nshu Tale Talu Tang Tavt Thai Tibt Yiii".split()
)
_KANA_LENGTH_MARKS = "ーｰ"  # Unicode gives them no script of their own
_WHITESPACE = re.compile(r"(\s+)")


class Word(NamedTuple):
    """`text` is `original[start:end]`, except in an expansion, where the span is what the word was expanded from."""

    text: str
    start: int
    end: int


class Token(NamedTuple):
    """A stretch of the written text. It is a multiword token if it has several words."""

    start: int
    end: int
    words: tuple[Word, ...]


class Units(NamedTuple):
    """Grapheme clusters and runs of whitespace. A mark after a space does not take the space into its cluster."""

    text: str
    forms: list[str]  # in NFC, and without the whitespace at either end of the text
    offsets: list[int]  # into `text`, the last unit's end included


def read_units(text: str, characters: Characters) -> Units:
    check_text(text)
    units: list[str] = []
    for chunk in _WHITESPACE.split(text.strip()):
        if chunk.isspace():
            units.append(chunk)
        else:
            units += chunk if chunk.isascii() else characters.clusters(chunk)
    forms = units if nfc(text) == text else [nfc(unit) for unit in units]
    return Units(text, forms, list(accumulate(map(len, units), initial=len(text) - len(text.lstrip()))))


def script_of(character: str, characters: Characters) -> str:
    return "Kana" if character in _KANA_LENGTH_MARKS else characters.script(character)


def is_unspaced(character: str, characters: Characters) -> bool:
    """Whether its script is written without spaces between words."""
    return script_of(character, characters) in UNSPACED_SCRIPTS


def unicode_cuts(forms: Sequence[str]) -> list[int]:
    """The cut before each unit by UAX #29, and by ICU's dictionaries in the scripts that it has one for."""
    # The lengths of the segments, since the library's own offsets count UTF-16 code units.
    boundaries = set(accumulate(map(len, WordBreaker("".join(forms), "root")), initial=0))
    starts = accumulate(map(len, forms), initial=0)
    # Whitespace has one cut, before it.
    return [
        TOKEN_CUT if form.isspace() or (start in boundaries and not previous.isspace()) else NO_CUT
        for previous, form, start in zip([" ", *forms], forms, starts, strict=False)
    ]

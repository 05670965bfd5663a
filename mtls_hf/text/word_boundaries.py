"""A text as a row of units, and Unicode's word boundaries between them."""

import re
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain, repeat
from typing import NamedTuple

import numpy as np
import regex
from icu4py.breakers import WordBreaker

from mtls_hf.text.characters import Characters, nfc
from mtls_hf.text.limits import check_text

# What stands before a unit: nothing, a word boundary inside a multiword token, or a token boundary.
NO_CUT, WORD_CUT, TOKEN_CUT = 0, 1, 2

UNSPACED_SCRIPTS = frozenset(
    "Ahom Bali Bopo Hani Hira Java Kana Khmr Lana Laoo Mymr Nshu Tale Talu Tang Tavt Thai Tibt Yiii".split()
)
_KANA_LENGTH_MARKS = "ーｰ"  # Unicode gives them no script of their own
_LONGEST_CACHED_CHUNK = 64  # characters between two spaces
_WHITESPACE = re.compile(r"(\s+)")
_MAY_HAVE_WHOLE = re.compile(r"@|://|www\.|፡፡|::|\|\|", re.IGNORECASE)
_LABEL = r"(?:[\p{Latin}0-9-]{1,63}|[\p{Cyrillic}0-9-]{1,63}|[\p{Greek}0-9-]{1,63})"
_IN_MAILBOX = r"[\p{Latin}\p{Cyrillic}\p{Greek}0-9._%+-]"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=SA}]"
# Letters of a script without spaces are more likely the next word, unless the link's signs or spaces show otherwise.
_IN_LINK = (
    rf"(?:[!#-;=?-_a-z~]|(?!{_UNSPACED})[\p{{L}}\p{{M}}]"
    rf"|(?<=[/?=#&_+-]|{_UNSPACED}\.){_UNSPACED}++(?(apart)|(?=[/?=#&_.+-]\w))"
    rf"|(?<==){_UNSPACED}++|(?(apart){_UNSPACED}++(?=\s)|(?!)))"
)
_WHOLE = regex.compile(
    rf"(?P<link>(?P<apart>(?<!\S))?(?<![A-Za-z0-9])(?i:https?://|ftp://|www\.)(?=\w){_IN_LINK}{{1,2000}})"
    rf"|(?<!{_IN_MAILBOX})(?![._%+-]){_IN_MAILBOX}{{1,64}}@{_LABEL}(?:\.{_LABEL}){{1,8}}"
    r"|(?<=\p{Ethiopic} ?)(?:፡፡|::)|(?<=\p{Devanagari} ?)\|\|"
)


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
    chunks = _WHITESPACE.split(text.strip())
    divide = _known_units if max(map(len, chunks)) <= _LONGEST_CACHED_CHUNK else _units
    units = list(chain.from_iterable(map(divide, chunks, repeat(characters))))
    forms = units if nfc(text) == text else [nfc(unit) for unit in units]
    return Units(text, forms, list(accumulate(map(len, units), initial=len(text) - len(text.lstrip()))))


def _units(chunk: str, characters: Characters) -> tuple[str, ...]:
    return (chunk,) if chunk.isspace() else tuple(map(sys.intern, characters.clusters(chunk)))


_known_units = lru_cache(2**16)(_units)


def with_plain_apostrophes(text: str) -> str:
    return text.replace("’", "'")


def script_of(character: str, characters: Characters) -> str:
    return "Kana" if character in _KANA_LENGTH_MARKS else characters.script(character)


def is_unspaced(character: str, characters: Characters) -> bool:
    """Whether its script is written without spaces between words."""
    return script_of(character, characters) in UNSPACED_SCRIPTS


def unicode_cuts(forms: Sequence[str]) -> np.ndarray:
    """The cut before each unit by UAX #29, and by ICU's dictionaries in the scripts that it has one for."""
    # The lengths of the segments, since the library's own offsets count UTF-16 code units.
    boundaries = set(accumulate(map(len, WordBreaker("".join(forms), "root"))))
    ends_segment = np.frombuffer(bytes(map(boundaries.__contains__, accumulate(map(len, forms)))), bool)
    is_space = np.frombuffer(bytes(map(str.isspace, forms)), bool)
    is_cut = is_space.copy()  # whitespace has one cut, before it
    is_cut[1:] |= (ends_segment & ~is_space)[:-1]
    return is_cut * TOKEN_CUT


def keep_whole(forms: Sequence[str], cuts: np.ndarray) -> None:
    """Makes one token of each e-mail or web address, and of a full stop that is typed as two signs."""
    text = "".join(forms)
    if not _MAY_HAVE_WHOLE.search(text):
        return
    starts = list(accumulate(map(len, forms), initial=0))
    for match in _WHOLE.finditer(text):
        end = match.start() + len(_without_final_signs(match[0])) if match["link"] else match.end()
        first, stop = bisect_right(starts, match.start()) - 1, bisect_left(starts, end)
        cuts[first:stop] = NO_CUT
        cuts[first] = cuts[stop : stop + 1] = TOKEN_CUT


def _without_final_signs(link: str) -> str:
    """A closing bracket stays if the link has opened one."""
    return link.rstrip(".,;:!?'" + ")" * ("(" not in link) + "]" * ("[" not in link))

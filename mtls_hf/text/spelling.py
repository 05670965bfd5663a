"""Hashes of a word's spelling. They are part of the saved format: a change needs a new version."""

import re
import struct
from collections.abc import Iterable
from functools import lru_cache
from itertools import count, filterfalse
from typing import Any
from zlib import crc32

import numpy as np

from mtls_hf.text.characters import Characters, nfc, nfd, word_nfc
from mtls_hf.text.privacy import digest, is_plain_letter, outline
from mtls_hf.text.word_boundaries import with_plain_apostrophes

_PREFIXES, _SUFFIXES, _LONGEST = 3, 5, 8  # letters
HASHES_PER_WORD = 2 + _PREFIXES + _SUFFIXES
_PLAIN_ADDRESS = re.compile(r"@|://|www\.")
_CACHED, _HASH = 2**15, struct.Struct("<I")


def spelling_hashes(words: Iterable[str], characters: Characters, hides_private_words: bool = False) -> np.ndarray:
    """[words, hashes], as int32 above 0: of the word in small letters, its beginnings, its endings and its shape.

    A trained row shows that its hash was seen, so a private word has the hashes of its outline. Models from before
    `hides_private_words` hide only decimal digits and the plainest addresses, and tell `’` from `'`.
    """
    hashes, normal, category = list[bytes](), list(map(word_nfc, words)), characters.category
    signs = {*filterfalse(is_plain_letter, set("".join(normal)))}
    for word in normal:
        if not (word and signs.isdisjoint(word)):
            word = _without_secrets(word, characters, hides_private_words)
        small = nfd(word.lower())  # which shows the letters inside a Hangul syllable
        shape = _shape(category(word[0]), category(word[-1]), min(len(word), _LONGEST))
        hashes += _HASH.pack(crc32(small.encode())), _beginnings(small[:_PREFIXES]), _endings(small[-_SUFFIXES:]), shape
    return (1 + (np.frombuffer(b"".join(hashes), "<u4") >> 2)).astype("<i4").reshape(-1, HASHES_PER_WORD)


def _without_secrets(word: str, characters: Characters, hides_private_words: bool) -> str:
    word = (nfc(outline(nfc(with_plain_apostrophes(word)))) if hides_private_words else word) or " "
    if word.isalpha():
        return word
    return address[0] if (address := _PLAIN_ADDRESS.search(word)) else characters.with_zeros(word)


def _hashed(features: list[str], first_number: int) -> bytes:
    """A feature's number among the word's hashes is its seed."""
    return b"".join(map(_HASH.pack, map(crc32, map(str.encode, features), count(first_number))))


@lru_cache(_CACHED)
def _beginnings(letters: str) -> bytes:
    return _hashed([letters[:length] for length in range(1, _PREFIXES + 1)], 1)


@lru_cache(_CACHED)
def _endings(letters: str) -> bytes:
    return _hashed([letters[-length:] for length in range(1, _SUFFIXES + 1)], 1 + _PREFIXES)


@lru_cache(_CACHED)
def _shape(first: str, last: str, length: int) -> bytes:
    return _hashed([f"{first}{last}{length}"], HASHES_PER_WORD - 1)


def pair_hashes(words: Any, before: Any, after: Any) -> tuple[Any, Any]:
    """From the first hashes of words and of their neighbours on either side, which are 0 at a sentence's edge."""
    return before * 1_000_003 + words * 31 + 1, after * 999_983 + words * 37 + 2


def word_digest(word: str) -> int:
    """Names a word, in any letter case, without showing it."""
    return int(digest(nfc(word).lower(), size=6), 16)

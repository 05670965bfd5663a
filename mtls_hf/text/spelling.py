"""Hashes of a word's spelling. They are part of the saved format: a change needs a new version."""

import re
from collections.abc import Iterable
from itertools import chain, cycle, repeat
from operator import itemgetter
from zlib import crc32

import numpy as np

from mtls_hf.text.characters import Characters, nfc, nfd
from mtls_hf.text.privacy import digest, outline
from mtls_hf.text.word_boundaries import with_plain_apostrophes

_PREFIXES, _SUFFIXES, _LONGEST = range(1, 4), range(1, 6), 8
HASHES_PER_WORD = 2 + len(_PREFIXES) + len(_SUFFIXES)
_PLAIN_ADDRESS = re.compile(r"@|://|www\.")
_ends = itemgetter(*map(slice, _PREFIXES), *(slice(-length, None) for length in _SUFFIXES))


def spelling_hashes(words: Iterable[str], characters: Characters, hides_private_words: bool = False) -> np.ndarray:
    """[words, hashes], as int32 above 0.

    A trained row shows that its hash was seen, so a private word has the hashes of its outline. Models from before
    `hides_private_words` hide only decimal digits and the plainest addresses, and tell `’` from `'`.
    """
    words = map(outline, map(nfc, map(with_plain_apostrophes, words))) if hides_private_words else words
    features = chain.from_iterable(map(_features, words, repeat(characters)))
    hashes = np.fromiter(map(crc32, map(str.encode, features), cycle(range(HASHES_PER_WORD))), np.uint32)
    return (1 + (hashes >> 2)).astype("<i4").reshape(-1, HASHES_PER_WORD)


def _features(word: str, characters: Characters) -> tuple[str, ...]:
    """The word in small letters, its beginnings, its endings and its shape."""
    word = nfc(word) or " "
    if not word.isalpha():
        word = address[0] if (address := _PLAIN_ADDRESS.search(word)) else characters.with_zeros(word)
    small = nfd(word.lower())  # which shows the letters inside a Hangul syllable
    shape = f"{characters.category(word[0])}{characters.category(word[-1])}{min(len(word), _LONGEST)}"
    return small, *_ends(small), shape


def word_digest(word: str) -> int:
    """Names a word, in any letter case, without showing it."""
    return int(digest(nfc(word).lower(), size=6), 16)

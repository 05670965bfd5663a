"""Hashes of a word's spelling. They are part of the saved format: a change needs a new version."""

import re
import struct
import unicodedata
from zlib import crc32

from mtls_hf.text.characters import Characters, nfc

_PREFIXES, _SUFFIXES, _LONGEST = range(1, 4), range(1, 6), 8
HASHES_PER_WORD = 2 + len(_PREFIXES) + len(_SUFFIXES)
_ADDRESS = re.compile(r"@|://|www\.")
_LAYOUT = struct.Struct(f"<{HASHES_PER_WORD}i")


def spelling_hashes(word: str, characters: Characters) -> bytes:
    """Of the word in small letters, its beginnings, its endings and its shape, as int32 above 0."""
    word = nfc(word) or " "
    # A trained row shows that its hash was seen, so numbers and addresses must not have hashes of their own.
    if address := _ADDRESS.search(word):
        word = address[0]
    elif not word.isalpha():
        word = "".join("0" if characters.category(letter) == "Nd" else letter for letter in word)
    small = unicodedata.normalize("NFD", word.lower())  # which shows the letters inside a Hangul syllable
    shape = f"{characters.category(word[0])}{characters.category(word[-1])}{min(len(word), _LONGEST)}"
    features = [small, *(small[:length] for length in _PREFIXES), *(small[-length:] for length in _SUFFIXES), shape]
    return _LAYOUT.pack(*(1 + (crc32(text.encode(), kind) >> 2) for kind, text in enumerate(features)))

"""Test words as people really vary them: with look-alike letters, other marks, or a character that training lacks."""

import unicodedata
from collections.abc import Callable
from random import Random

from mtls_hf.text.characters import nfc

VARIED_SHARE = 1 / 3  # of the words that have a letter
# Greek as it is typed on a Latin keyboard, and Coptic as it was encoded before it had a block of its own.
_LOOK_ALIKES = str.maketrans(
    "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧονρυικχ" + "ⲁⲃⲅⲇⲉⲍⲏⲑⲓⲕⲗⲙⲛⲝⲟⲡⲣⲥⲧⲩⲫⲭⲯⲱ", "ABEZHIKMNOPTYXovpuikx" + "αβγδεζηθικλμνξοπρϲτυφχψω"
)
_OVERLINE, _DOT_BELOW, _DAMAGED = "\N{COMBINING MACRON}", "\N{COMBINING DOT BELOW}", "\N{REPLACEMENT CHARACTER}"


def _one_look_alike(word: str, random: Random) -> str:
    places = [place for place, letter in enumerate(word) if ord(letter) in _LOOK_ALIKES]
    place = random.choice(places or [0])
    return word[:place] + word[place].translate(_LOOK_ALIKES) + word[place + 1 :]


def _without_marks(word: str, random: Random) -> str:
    return nfc("".join(letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter)))


def _with_mark(word: str, random: Random) -> str:
    """As editors mark a syllabic consonant or a doubtful letter."""
    place = 1 + random.randrange(len(word))
    return nfc(word[:place] + random.choice([_OVERLINE, _DOT_BELOW]) + word[place:])


def _with_unseen(word: str, random: Random) -> str:
    place = random.randrange(len(word))
    return word[:place] + _DAMAGED + word[place + 1 :]


VARIATIONS: dict[str, Callable[[str, Random], str]] = {
    "look-alike letter": _one_look_alike,
    "marks dropped": _without_marks,
    "mark added": _with_mark,
    "unseen character": _with_unseen,
}


def varied(sentences: list[list[str]], variation: str) -> list[list[str]]:
    random, vary = Random(0), VARIATIONS[variation]
    return [
        [
            vary(word, random) if any(map(str.isalpha, word)) and random.random() < VARIED_SHARE else word
            for word in words
        ]
        for words in sentences
    ]

"""How a treebank spells its lemmas, beside its words: marks, apostrophes and the letter I. Part of the saved format."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from mtls_hf.text.characters import common_start, nfc, nfd
from mtls_hf.text.word_boundaries import with_plain_apostrophes

_DOT = "\u0307"
# With the dot of `i` written out, and `ı` as a plain `i`, Unicode's usual casing is right for Turkish too.
_SHOW_DOTS, _SMALL_I = str.maketrans({"i": "i" + _DOT, "ı": "i"}), re.compile(f"i{_DOT}?")
_SELDOM, _FEWEST_WORDS, _MANY_MARKS = 0.05, 3, 5

Pairs = Collection[tuple[str, str]]  # words with their lemmas


class LetterMap(NamedTuple):
    marks: str = ""  # those that lemmas drop, such as vowel points, or else the only ones that they keep
    drops_other_marks: bool = False
    has_dotless_i: bool = False  # so that `İ` goes with `i`, and `I` with `ı`
    apostrophe: str = ""  # that of all lemmas, or else each has its word's

    def plain(self, text: str) -> str:
        """A word or a lemma, as the rules spell it."""
        return nfd(with_plain_apostrophes(nfc(text).translate(_SHOW_DOTS) if self.has_dotless_i else text))

    def read(self, word: str) -> str:
        """A word without the marks that lemmas drop."""
        word = self.plain(word)
        if self.drops_other_marks:
            return "".join(letter for letter in word if letter in self.marks or not is_mark(letter)) or word
        return (self.marks and "".join(letter for letter in word if letter not in self.marks)) or word

    def write(self, lemma: str, word: str) -> str:
        """Undoes `plain`, for a lemma in NFC."""
        if self.has_dotless_i:
            lemma = nfc(_SMALL_I.sub(lambda found: "i" if found[0][1:] else "ı", lemma))
        return lemma.replace("'", self.apostrophe or ("’" if "’" in word else "'"))


def is_mark(letter: str) -> bool:
    return unicodedata.category(letter)[0] == "M"


def learn_letters(pairs: Pairs) -> LetterMap:
    pairs = {(nfc(word), nfc(lemma)) for word, lemma in pairs}
    apostrophes = Counter(sign for _, lemma in pairs for sign in lemma if sign in "'’")
    usual = "".join(sign for sign, count in apostrophes.items() if count > (1 - _SELDOM) * apostrophes.total())
    letters = LetterMap(has_dotless_i=_agreement(pairs, "ı", "i") > _agreement(pairs, "i", "İ"), apostrophe=usual)
    pairs = [(letters.plain(word), letters.plain(lemma)) for word, lemma in pairs]
    seen = Counter(letter for word, _ in pairs for letter in set(word))
    copied = Counter(letter for word, lemma in pairs for letter in set(word) & set(lemma))
    kept = {mark for mark in filter(is_mark, seen) if copied[mark] >= _SELDOM * seen[mark]}
    # A mark that only endings have shown may yet be needed in a stem.
    early = Counter(letter for word, _ in pairs for letter in set(word[: len(word) // 2]))
    dropped = {mark for mark in filter(is_mark, early) if early[mark] >= _FEWEST_WORDS} - kept
    drops_others = len(dropped) >= max(_MANY_MARKS, len(kept))
    return letters._replace(marks="".join(sorted(kept if drops_others else dropped)), drops_other_marks=drops_others)


def _agreement(pairs: Pairs, i: str, dotted: str) -> int:
    """How far the words begin like their lemmas, with these small letters for `I` and `İ`."""
    cases = ((word, lemma) for word, lemma in pairs if "I" in word or "İ" in word)
    return sum(common_start(word.replace("I", i).replace("İ", dotted).lower(), lemma) for word, lemma in cases)

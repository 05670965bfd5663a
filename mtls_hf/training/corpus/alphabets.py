"""The letters of each script, from which words of no language are made up."""

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from random import Random
from typing import NamedTuple
from unicodedata import is_normalized

from mtls_hf.text.characters import SHARED_SCRIPTS, Characters

_LARGE_SCRIPT = 1000
_RARE_BLOCKS = (range(0x1100, 0x1200), range(0x3000, 0x3040), range(0x3400, 0x4E00))  # lone jamo, CJK signs, rare Han
_COMMON_LETTERS, _COMMON_SIGNS = 48, 16  # Unicode lists a script's everyday characters first
_SHARE_WITH_SIGN = 0.6
_LONGEST_WORD, _LONGEST_IN_LARGE_SCRIPT = 6, 2


class Alphabet(NamedTuple):
    letters: list[str]  # without capitals
    signs: list[str]  # the marks that a letter may bear, such as vowel signs

    @property
    def is_large(self) -> bool:
        return len(self.letters) > _LARGE_SCRIPT

    def common(self, has_signs: bool) -> "Alphabet":
        letters = self.letters if self.is_large else self.letters[:_COMMON_LETTERS]
        return Alphabet(letters, self.signs[: _COMMON_SIGNS * has_signs])

    def word(self, length: int, random: Random) -> str:
        letters, signs = random.choices(self.letters, k=length), self.signs or [""]
        return "".join(letter + random.choice(signs) * (random.random() < _SHARE_WITH_SIGN) for letter in letters)


@lru_cache(maxsize=1)
def alphabets(characters: Characters) -> dict[str, Alphabet]:
    """By script, for those of Unicode's first plane."""
    found: defaultdict[str, Alphabet] = defaultdict(lambda: Alphabet([], []))
    for character in map(chr, range(0x10000)):
        if not is_normalized("NFKC", character) or any(ord(character) in block for block in _RARE_BLOCKS):
            continue
        category, capital = characters.category(character), character.upper()
        if category == "Lo" or (category == "Ll" and len(capital) == 1 and capital != character):
            found[characters.script(character)].letters.append(character)
        elif category in ("Mn", "Mc"):
            found[characters.script(character)].signs.append(character)
    return {script: own for script, own in found.items() if own.letters and script not in SHARED_SCRIPTS}


def made_up_words(characters: Characters, known_scripts: Collection[str], count: int, random: Random) -> list[str]:
    """Up to so many distinct ones, in the other scripts. One with more letters to tell apart gets more words."""
    others = [own for script, own in alphabets(characters).items() if script not in known_scripts]
    chosen = random.choices(others, [len(own.letters) ** (2 / 3) for own in others], k=count)
    lengths = (random.randint(1, _LONGEST_IN_LARGE_SCRIPT if own.is_large else _LONGEST_WORD) for own in chosen)
    return list(dict.fromkeys(own.word(length, random) for own, length in zip(chosen, lengths, strict=True)))

"""Splits raw text into sentences, tokens and words."""

import json

from .characters import Characters
from .limits import check_text, check_word
from .splitting_sentences import group_sentences
from .word_boundaries import Token, Word, read_units, unicode_cuts

__all__ = ["Splitter", "Token", "Word"]


class Splitter:
    def __init__(self, characters: Characters) -> None:
        self.characters = characters

    @property
    def is_trained(self) -> bool:
        return False

    def split(self, text: str, *, quiet: bool = False) -> list[Token]:
        check_text(text)
        forms, offsets = read_units(text, self.characters)
        cuts = unicode_cuts(forms)
        edges = [index for index, cut in enumerate(cuts) if cut or forms[index - 1].isspace()] + [len(forms)]
        tokens = []
        for first, last in zip(edges, edges[1:], strict=False):
            if not forms[first].isspace():
                start, end = offsets[first], offsets[last]
                check_word(text[start:end])
                tokens.append(Token(start, end, (Word(text[start:end], start, end),)))
        return tokens

    def sentences(self, text: str, *, quiet: bool = False) -> list[list[Token]]:
        return group_sentences(text, self.split(text, quiet=quiet))

    def to_json(self) -> str:
        return json.dumps({"version": 1})

    @classmethod
    def from_json(cls, text: str, characters: Characters) -> "Splitter":
        return cls(characters)

"""Rebuilds the written text of a sentence from its words."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from mtls_hf.text.characters import Characters
from mtls_hf.text.sentence import Sentence, SurfaceToken
from mtls_hf.text.word_boundaries import Token, is_unspaced


def surface_tokens(sentence: Sentence, characters: Characters) -> list[SurfaceToken]:
    """The sentence's tokens. Without spacing marks, a space is assumed except beside a script that uses none."""
    tokens = sentence.surface or [SurfaceToken(word) for word in sentence.words]
    if not all(token.space_after for token in tokens):
        return tokens

    def is_spaced(before: str, after: str) -> bool:
        return not any(is_unspaced(letter, characters) for letter in before[-1:] + after[:1])

    return [
        SurfaceToken(token.form, token.word_count, is_spaced(token.form, following.form))
        for token, following in pairwise([*tokens, SurfaceToken("")])
    ]


def surface_text(sentence: Sentence, characters: Characters) -> str:
    """The sentence as it was written."""
    return written_text(surface_tokens(sentence, characters))


def written_text(tokens: Sequence[SurfaceToken]) -> str:
    return "".join(token.form + " " * token.space_after for token in tokens).strip()


def text_between_sentences(last: SurfaceToken) -> str:
    """What follows a sentence in running text. Without final punctuation, only a space can show its end."""
    return " " if last.space_after or unicodedata.category(last.form[-1:] or " ")[0] not in "PS" else ""


def surface_of(text: str, tokens: Sequence[Token]) -> list[SurfaceToken]:
    """Of tokens that were split from `text`."""
    return [
        SurfaceToken(text[token.start : token.end], len(token.words), not text[token.end : token.end + 1].strip())
        for token in tokens
    ]

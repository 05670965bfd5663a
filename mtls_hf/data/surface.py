"""Rebuilds the written text of a sentence from its words."""

from itertools import pairwise

from mtls_hf.text.characters import Characters
from mtls_hf.text.sentence import Sentence, SurfaceToken
from mtls_hf.text.word_boundaries import is_unspaced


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
    return "".join(token.form + " " * token.space_after for token in surface_tokens(sentence, characters)).strip()

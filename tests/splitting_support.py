"""A short notation for the sentences that a splitter learns from."""

from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.text.sentence import Sentence, SurfaceToken
from mtls_hf.training.splitter import train_splitter

CHARACTERS = bundled_fonts().characters


def sentence(notation):
    """`|` parts tokens with no space, `+` parts a token's words, `=` expands a token, and `_` is a space in a word."""
    words, surface = [], []
    for chunk in notation.split():
        tokens = chunk.replace("_", " ").split("|")
        for index, token in enumerate(tokens, 1):
            form, _, expansion = token.partition("=")
            its_words = (expansion or form).split("+")
            words += its_words
            surface.append(SurfaceToken(form.replace("+", ""), len(its_words), index == len(tokens)))
    return Sentence(words, ["X"] * len(words), surface)


def trained(*notations, known=None):
    return train_splitter([sentence(notation) for notation in notations], CHARACTERS, known)


def words(splitter, text):
    return [word.text for token in splitter.split(text) for word in token.words]

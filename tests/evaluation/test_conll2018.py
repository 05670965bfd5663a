import pytest

from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.conll2018 import aligned_words
from mtls_hf.split.splitter import Token, Word
from mtls_hf.text.sentence import Sentence, SurfaceToken


def parse(notation):
    """Tokens between spaces. `abc=a+bc` is a multiword token, and `_` is a space inside a word."""
    tokens = [token.replace("_", " ").partition("=") for token in notation.split()]
    return [(form, (expansion or form).split("+")) for form, _, expansion in tokens]


def align(gold_notation, system_notation):
    words = [word for _, its_words in parse(gold_notation) for word in its_words]
    surface = [SurfaceToken(form, len(its_words)) for form, its_words in parse(gold_notation)]
    text, tokens = "", []
    for form, its_words in parse(system_notation):
        start, end = len(text), len(text + form)
        tokens.append(Token(start, end, tuple(Word(word, start, end) for word in its_words)))
        text += form + " "
    return aligned_words(Sentence(words, ["X"] * len(words), surface), text, tokens)


@pytest.mark.parametrize(
    ("gold", "system", "pairs"),
    [
        ("a b c", "a b c", [(0, 0), (1, 1), (2, 2)]),
        ("a bc d", "a b c d", [(0, 0), (2, 3)]),
        ("a aa", "aa a", []),  # the same forms at other places
        ("a_b c", "a b c", [(1, 2)]),
        ("a_b c", "a_b c", [(0, 0), (1, 1)]),
        ("del=de+el mar", "del mar", [(2, 1)]),
        ("del=de+el mar", "del=DE+l mar", [(0, 0), (2, 2)]),
        ("abc=a+b+c", "a b c", [(0, 0), (1, 1), (2, 2)]),
        ("a b c", "abc=a+bc", [(0, 0)]),
        ("ab=x+y cd=z+w", "a bcd=y+z+w", [(1, 1), (2, 2), (3, 3)]),  # overlapping tokens make one stretch
        ("ab=x+y cd=z+w", "ab=z+w cd=x+y", []),  # tokens that only touch do not
        ("ab cd", "a bcd=ab+cd", [(1, 2)]),  # a word that began before the token is outside it
    ],
)
def test_words_align_by_span_and_by_form_inside_multiword_tokens(gold, system, pairs):
    assert align(gold, system) == pairs


def test_a_sentence_without_surface_tokens_aligns_by_its_words():
    tokens = [Token(0, 1, (Word("我", 0, 1),)), Token(1, 3, (Word("住在", 1, 3),))]
    assert aligned_words(Sentence(["", "我", "住", "在"], ["O"] * 4), "我住在", tokens) == [(1, 0)]


def test_another_text_is_refused():
    with pytest.raises(MTLSError, match="cannot be aligned"):
        align("a b", "a c")

import conllu
import pytest

from mtls_hf.data.names import UNIVERSAL_TAGS
from mtls_hf.data.surface import format_conllu, surface_text
from mtls_hf.split.splitter import Token, Word
from mtls_hf.text.sentence import Sentence, SurfaceToken


def token(start, end, *words):
    return Token(start, end, tuple(Word(word, start, end) for word in words))


def test_the_text_follows_range_lines_and_spacing_marks():
    surface = [SurfaceToken("del", 2), SurfaceToken("mar", space_after=False), SurfaceToken(".")]
    assert surface_text(Sentence(["de", "el", "mar", "."], ["X"] * 4, surface)) == "del mar."


@pytest.mark.parametrize(
    ("words", "text"),
    [(["Hi", ",", "you"], "Hi , you"), (["他", "在", "New", "York", "住", "。"], "他在New York住。"), ([], "")],
)
def test_without_spacing_marks_only_unspaced_scripts_are_joined(words, text):
    assert surface_text(Sentence(words, ["X"] * len(words))) == text
    assert surface_text(Sentence(words, ["X"] * len(words), [SurfaceToken(word) for word in words])) == text


def test_conllu_has_text_range_lines_and_spacing_marks():
    tokens = [token(4, 9, "cafe\u0301"), token(10, 13, "de", "el"), token(13, 14, ".")]
    written = format_conllu("No. cafe\u0301\tdel.", tokens, ["NOUN", "ADP", "DET", "PUNCT"], 2, UNIVERSAL_TAGS)
    assert written == (
        "# sent_id = 2\n"
        "# text = caf\u00e9 del.\n"
        "1\tcaf\u00e9\t_\tNOUN\t_\t_\t_\t_\t_\t_\n"
        "2-3\tdel\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n"
        "2\tde\t_\tADP\t_\t_\t_\t_\t_\t_\n"
        "3\tel\t_\tDET\t_\t_\t_\t_\t_\t_\n"
        "4\t.\t_\tPUNCT\t_\t_\t_\t_\t_\t_\n\n"
    )
    assert len(conllu.parse(written)[0]) == 5


@pytest.mark.parametrize(
    ("tag", "tag_set", "cells"),
    [
        ("B-LOC", ["B-LOC"], ("_", "_", "NER=B-LOC|SpaceAfter=No")),
        ("proper noun", ["proper noun"], ("_", "proper_noun", "SpaceAfter=No")),
        ("SYM", ["SYM", "NN"], ("_", "SYM", "SpaceAfter=No")),
    ],
)
def test_the_tag_set_decides_the_column(tag, tag_set, cells):
    columns = format_conllu("Oslo!", [token(0, 4, "Oslo")], [tag], 1, tag_set).splitlines()[2].split("\t")
    assert (columns[3], columns[4], columns[9]) == cells

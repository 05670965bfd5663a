import pytest

from mtls_hf.data.surface import surface_text
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.text.sentence import Sentence, SurfaceToken

CHARACTERS = bundled_fonts().characters


def test_the_text_follows_range_lines_and_spacing_marks():
    surface = [SurfaceToken("del", 2), SurfaceToken("mar", space_after=False), SurfaceToken(".")]
    assert surface_text(Sentence(["de", "el", "mar", "."], ["X"] * 4, surface), CHARACTERS) == "del mar."


@pytest.mark.parametrize(
    ("words", "text"),
    [(["Hi", ",", "you"], "Hi , you"), (["他", "在", "New", "York", "住", "。"], "他在New York住。"), ([], "")],
)
def test_without_spacing_marks_only_unspaced_scripts_are_joined(words, text):
    assert surface_text(Sentence(words, ["X"] * len(words)), CHARACTERS) == text
    assert surface_text(Sentence(words, ["X"] * len(words), [SurfaceToken(word) for word in words]), CHARACTERS) == text

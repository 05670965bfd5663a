import hashlib
import pickle
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtls_hf import draw_words
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.render.patches import Renderer

RENDERER = Renderer(bundled_fonts(), max_word_patches=20)
SAMPLE = [
    "Reading",
    "ⲡ̄ⲛ̄ⲁ̄",
    "மாநிலங்களுக்கு",
    "ኢትዮጵያ",
    "廣東話",
    "한국어",
    "می\u200cروم",
    "ស្ត្រី",
    "क्षत्रिय",
    "👩🏽‍🌾",
    "\ue000",
    "",
]


def patches(word):
    return np.frombuffer(RENDERER.render(word), np.uint8).reshape(-1, 16, 16)


def test_pixels_are_the_ones_that_saved_models_were_trained_on():
    digest = hashlib.sha256(b"".join(map(RENDERER.render, SAMPLE))).hexdigest()
    assert digest == "01c03ed6dad3d43e83899d25ebbd6fc0c098ccb7c2f6817ed504632aff8d6215"


@pytest.mark.parametrize(
    ("text", "clusters"),
    [
        ("தமிழ்", ["த", "மி", "ழ்"]),
        ("क्षत्रिय", ["क्ष", "त्रि", "य"]),
        ("e\u0301\r\n", ["e\u0301", "\r\n"]),
        ("\u1112\u1161\u11ab글", ["\u1112\u1161\u11ab", "글"]),
        ("🇳🇬🇪🇹👩🏽‍🌾", ["🇳🇬", "🇪🇹", "👩🏽‍🌾"]),
    ],
)
def test_each_grapheme_cluster_gets_one_patch(text, clusters):
    assert bundled_fonts().characters.clusters(text) == clusters
    assert len(patches(text)) == len(clusters)


def test_a_cluster_is_shaped_not_drawn_letter_by_letter():
    # This vowel sign follows its consonant in the text but is drawn before it, and it is the taller of the two.
    top_row = next(row for row in patches("கெ")[0] if row.any())
    assert top_row[:8].any()
    assert not top_row[10:].any()


def test_a_long_word_keeps_its_first_and_last_ten_clusters():
    assert RENDERER.render("abcdefghij" + "x" * 30 + "klmnopqrst") == RENDERER.render("abcdefghijklmnopqrst")


@pytest.mark.parametrize(
    "pair", [("パン", "ハン"), ("Café", "cafe"), ("می\u200cروم", "میروم"), ("\ue000", "\ue001"), ("ष\u200d", "ष\u200c")]
)
def test_words_that_differ_are_drawn_differently(pair):
    assert RENDERER.render(pair[0]) != RENDERER.render(pair[1])


def test_soft_hyphens_and_direction_marks_draw_nothing():
    assert RENDERER.render("\u200fco\u00adop\u200e") == RENDERER.render("coop")


@pytest.mark.parametrize("stack", ["ཧྐྵྨླྺྼྻ", "ស្ត្រ", "Ẩ", "a" + "\u0301" * 6])
def test_a_mark_on_a_tall_stack_is_not_clipped(stack):
    mark = {"ཧ": "ྂ", "ស": "ី"}.get(stack[0], "\u0304")
    assert len(patches(stack + mark)) == 1
    assert RENDERER.render(stack + mark) != RENDERER.render(stack)


@pytest.mark.parametrize(
    ("letter", "font"), [("ⲛ", "Coptic"), ("த", "Tamil"), ("ኢ", "Ethiopic"), ("م", "Naskh"), ("廣", "CJK")]
)
def test_a_letter_is_drawn_with_its_scripts_font(letter, font):
    assert font in bundled_fonts().choose(letter)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text(max_size=8))
def test_any_word_has_ink_in_every_patch_and_the_same_in_nfd(word):
    drawn = patches(word)
    assert 1 <= len(drawn) <= 20
    assert drawn.any((1, 2)).all()
    assert RENDERER.render(unicodedata.normalize("NFD", word)) == drawn.tobytes()


def test_the_preview_has_a_row_for_each_word_in_dark_ink(processor):
    picture = np.asarray(draw_words(processor, ["ⲡ", "ⲛⲟⲩⲧⲉ"], zoom=1))
    assert picture.shape == (2 * 18, 5 * 18)
    assert np.array_equal(255 - picture[19:35, 73:89], patches("ⲉ")[0])


def test_a_renderer_survives_pickling_after_use():
    before = RENDERER.render("ⲛⲟⲩⲧⲉ")
    assert pickle.loads(pickle.dumps(RENDERER)).render("ⲛⲟⲩⲧⲉ") == before

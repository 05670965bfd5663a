import pytest
from browser_support import MARKUP, browser, fonts_of  # noqa: F401
from support import refusal, write_columns
from treebank_support import invented_treebank

import mtls_hf
from mtls_hf import Sentence


@pytest.fixture
def shown(browser, tmp_path):  # noqa: F811
    def show(model, file, **options):
        mtls_hf.evaluate(model, file, report=tmp_path / "report.html", **options)
        page, requests = browser.new_page(offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        page.evaluate("document.fonts.ready")
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert str(tmp_path) not in page.content()
        return page

    return show


def test_words_are_text_in_embedded_fonts_and_in_their_direction(shown, fast_model, tmp_path):
    rows = [["ⲡ", "ⲛⲟⲩⲧⲉ", "தமிழ்", "廣東話"], ["BBC", "قال", "الرجل", "שלום"], MARKUP]
    sentences = [Sentence(words, ["<b>X</b>"] * (len(words) - 1) + ["NOUN"]) for words in rows]
    page = shown(fast_model, write_columns(tmp_path / "a.txt", sentences))
    for words in rows:
        cells = page.locator(".sentence", has_text=words[-1]).locator(".word")
        assert cells.all_text_contents() == words
        edges = [cell.bounding_box()["x"] for cell in cells.all()]
        assert edges == sorted(edges, reverse="قال" in words)
    assert page.locator("script, img, b").count() == 0
    fonts = fonts_of(page, ".word bdi")
    assert all(is_embedded for _, is_embedded in fonts)
    assert all(any(script in name for name, _ in fonts) for script in ("Coptic", "Tamil", "Arabic", "Hebrew", "CJK"))
    assert page.locator(".matrix tr", has_text="<b>X</b>").count() == 2  # its row and its column


def test_entities_are_shown_over_their_words(shown, frozen_model, tmp_path):
    wrong = Sentence(["ⲁⲃⲟⲥ", "ⲇⲉⲟⲥ", "ⲇⲉⲧϥ", "."], ["B-LOC", "I-LOC", "I-LOC", "O"])
    page = shown(frozen_model, write_columns(tmp_path / "a.txt", [wrong, Sentence(["ⲇⲉⲧϥ", "."], ["O", "O"])]))
    assert "1 of 2 sentences have an error" in page.inner_text("body")
    assert [page.get_attribute(f"td.{style}", "colspan") for style in ("missed", "wrong")] == ["3", "2"]


@pytest.mark.parametrize("from_text", [False, True])
def test_a_wrong_arc_is_marked_in_both_trees(shown, parser_model, tmp_path, from_text):
    (file := tmp_path / "a.conllu").write_text(invented_treebank(1, 0).replace("2\tpunct", "1\tpunct"), "utf-8")
    page = shown(parser_model, file, from_text=from_text)
    assert [page.locator(f"g.{style} text").all_text_contents() for style in ("missed", "wrong")] == [["punct"]] * 2
    gold, predicted = (page.locator(f"g.{style} path").bounding_box() for style in ("missed", "wrong"))
    assert gold["width"] > predicted["width"] and gold["y"] < predicted["y"]


def test_only_an_earlier_report_is_replaced(cli, fast_model, data, tmp_path):
    command = "evaluate", "--model", fast_model, "--data", data / "dev.txt", "--report"
    assert [cli(*command, tmp_path / "a.html")[0] for _ in range(2)] == [0, 0]
    (tmp_path / "mine.html").write_text("mine")
    assert "is not a report" in refusal(cli(*command, tmp_path / "mine.html"))
    assert "must end in .html" in refusal(cli(*command, data / "dev.txt"))

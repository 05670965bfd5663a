from contextlib import contextmanager

import pytest
from browser_support import MARKUP, browser, fonts_of  # noqa: F401
from correcting_support import conllu, correcting

import mtls_hf


@pytest.fixture
def opened(browser):  # noqa: F811
    @contextmanager
    def open_page(*arguments):
        with correcting(*arguments) as tab, browser.new_page() as page:
            faults, requests = [], []
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda message: faults.append(message.text))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(tab.url)
            press(page, "")
            yield page
            assert not faults and all(url.startswith(tab.url) for url in requests)

    return open_page


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)
    page.wait_for_selector("body[aria-busy=false]")


def row(page, field):
    return page.locator(f"[data-field={field}] td").all_text_contents()


def test_a_sentence_is_labelled_from_blank_with_the_keyboard_alone(opened, tmp_path, monkeypatch):
    monkeypatch.setattr("mtls_hf.commands.correct.opening.adviser_for_texts", lambda *_: None)
    (tmp_path / "a.txt").write_text("ⲡⲣⲱⲙⲉ ⲥⲱⲧⲙ.\nⲁϥⲉⲓ.\n", encoding="utf-8")
    with opened(tmp_path / "a.txt", "--output", file := tmp_path / "a.conllu") as page:
        press(page, "ArrowUp 2 Home ArrowRight Space Enter")
        assert row(page, "form") == ["ⲡ", "ⲣⲱⲙⲉ", "ⲥⲱⲧⲙ", "."]
        press(page, "ArrowDown d e Enter n o Enter v Enter p u Enter Home ArrowDown Enter 2 Enter Enter 3 Enter 1")
        press(page, "Control+Enter")
        assert "not whole" in page.inner_text("#message") and page.inner_text("#state") == "to check"
        press(page, "d e t Enter n s Enter ArrowRight ArrowUp")
        page.click(".word >> nth=2", modifiers=["Shift"])
        press(
            page,
            "ArrowDown p u Enter Home ArrowDown Shift+P i Enter ArrowDown Shift+A = Shift+B Enter ArrowLeft Delete",
        )
        press(page, "Control+z")
        press(page, "ArrowUp")
        page.dispatch_event("#drawing", "keydown", {"key": "é", "code": "Digit2"})  # as on a French keyboard
        assert page.inner_text("#subject").startswith("The lemma") and page.locator("#editor:focus").count() == 1
        page.reload()
        press(page, "")
        assert row(page, "deprel") == ["det", "nsubj", "root", "punct"] and page.locator("g").count() == 4
        press(page, "Control+Enter")
        assert (page.inner_text("#place"), page.inner_text("#count")) == ("Sentence 2", "1 of 2 done")
        press(page, "Alt+b")
        assert page.inner_text("#state") == "accepted"
    (sentence,) = mtls_hf.read_labelled(file, fields="all")
    assert (sentence.tags, sentence.fields["head"]) == (["DET", "NOUN", "VERB", "PUNCT"], ["2", "3", "0", "3"])
    assert sentence.fields["lemma"][0] == "Pi" and sentence.fields["feats"][:2] == ["_", "A=B"]


def test_a_doubtful_label_stands_out_and_its_rival_is_one_key_away(opened, parser_model, treebank, tmp_path):
    text = (treebank / "test.conllu").read_text(encoding="utf-8").replace("VERB", "ADJ", 1)
    (file := tmp_path / "a.conllu").write_text(text, encoding="utf-8")
    with opened(file, "--model", parser_model, "--fields", "upos") as page:
        press(page, "1 Control+z Escape")
        page.wait_for_selector("#question[open]")
        assert file.read_text(encoding="utf-8") == text
        press(page, "Enter")
        assert page.inner_text("td.doubt.cursor") == "ADJ"
        press(page, "1")
        assert page.inner_text("td.cursor:not(.doubt)") == "VERB" and page.inner_text("#saved") == "Saved"
    assert "\tVERB\t" in file.read_text(encoding="utf-8").split("\n\n")[0]


def test_any_script_shows_in_our_fonts_and_text_stays_text(opened, fast_model, tmp_path):
    rows = [["ⲛⲟⲩⲧⲉ", "தமிழ்", "ᠮᠣᠩᠭᠣᠯ"], ["قال", "الرجل", "שלום"], MARKUP, ["word"] * 80]
    tables = ("\n".join(f"{n} {word} {word} <b>X</b>" for n, word in enumerate(words, 1)) for words in rows)
    (file := tmp_path / "<i>.conllu").write_text(conllu(*(f"# <b>note</b>\n{one}" for one in tables)), encoding="utf-8")
    with opened(file, "--model", fast_model) as page:
        press(page, "Tab Enter")  # a person has checked them
        assert page.inner_text("#state") == "labelled already"
        fonts = set()
        for words in rows:
            page.evaluate("document.fonts.ready")
            fonts |= fonts_of(page, ".word bdi")
            assert row(page, "form") == words and page.locator("body :is(script, img, b, i)").count() == 0
            first, second = (cell.bounding_box()["x"] for cell in page.locator(".word").all()[:2])
            press(page, "ArrowLeft" if "قال" in words else "ArrowRight")
            assert (first > second) == ("قال" in words) and page.get_attribute(".cursor", "data-word") == "2"
            press(page, "End")
            assert 0 < page.locator(".cursor").bounding_box()["x"] < page.viewport_size["width"]
            press(page, "Home PageDown")
    assert all(is_ours for _, is_ours in fonts)
    assert all(any(script in name for name, _ in fonts) for script in ("Coptic", "Tamil", "Mongolian", "Arabic"))

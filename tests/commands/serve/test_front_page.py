"""The front page, in a browser."""

import pytest
from browser_support import MARKUP, browser  # noqa: F401
from playwright.sync_api import expect
from serving_support import EVERYTHING, FRENCH, MOST_BYTES, TEXT, UNKNOWN, ready, result, server  # noqa: F401


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page()


def submit(page, text):
    page.fill("textarea", text)
    page.press("textarea", "Control+Enter")
    expect(page.locator("button")).to_be_enabled(timeout=100_000)


def test_a_pasted_text_is_drawn_stays_text_and_can_be_downloaded(page, server):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(server.url)
    submit(page, text := f"{TEXT}\n\n{' '.join(MARKUP)}")
    first = page.locator("section").first
    assert first.locator(".word").all_text_contents() == ["Бвгян", "подклил", "мнпу", "."]
    assert sorted(first.locator("svg text").all_text_contents()) == ["nsubj", "obj", "punct", "root"]
    assert first.locator(".entity").all_text_contents() == ["PER"]
    assert "".join(page.locator(".word").all_text_contents()) == "".join(text.split())
    assert page.locator("main script, main img, main style, select").count() == 0
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.path().read_bytes().decode() == result(server, text, **EVERYTHING)
    assert all(url.removeprefix("blob:").startswith(server.url) for url in requests) and not errors

    submit(page, "Рста позклил.\n\n" * 101)
    assert page.locator("section").count() == 100 and "101 sentences, 303 words" in page.inner_text("#summary")
    for text, message in (" ", "no words"), ("a" * (MOST_BYTES + 1), "too long"):
        submit(page, text)
        assert message in page.inner_text(".error") and page.is_hidden("#download")


def test_the_page_says_which_language_it_took_and_guesses_on_request(page, ready):
    page.goto(ready.url)
    submit(page, FRENCH)
    assert page.inner_text("#summary").startswith("French. 1 sentence")
    submit(page, UNKNOWN)
    assert "none of the" in page.inner_text(".error")
    page.select_option("select", "guess")
    submit(page, UNKNOWN)
    assert "a guess" in page.inner_text("#summary") and page.is_hidden(".error")

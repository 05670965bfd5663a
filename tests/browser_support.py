"""A real browser for the tests of pages. Import the fixture `browser` into a test's module."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

MARKUP = ["<script>document.title=1</script>", "<img/src=x>", "{{7*7}}", "&amp;", "</style>"]
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


def fonts_of(page, selector):
    """Each font that the browser used there, and whether it came from the page."""
    tools = page.context.new_cdp_session(page)
    tools.send("DOM.enable"), tools.send("CSS.enable")
    root = tools.send("DOM.getDocument")["root"]["nodeId"]
    nodes = tools.send("DOM.querySelectorAll", {"nodeId": root, "selector": selector})["nodeIds"]
    used = (font for node in nodes for font in tools.send("CSS.getPlatformFontsForNode", {"nodeId": node})["fonts"])
    return {(font["familyName"], font["isCustomFont"]) for font in used}

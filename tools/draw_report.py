"""Draws docs/report.png: the report on a weak Coptic parser, cut down to its tables and one sentence of our own.

python tools/draw_report.py WEAK_MODEL GOOD_MODEL DEV

That sentence's gold labels are the good model's.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import mtls_hf
from mtls_hf.data.lines import open_lines

TEXT = "ⲁⲡⲣⲱⲙⲉ ⲥⲱⲧⲙ ⲉⲡϣⲁϫⲉ ⲙⲡⲉϥⲥⲟⲛ ."
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
KEEP_FIRST = """document.querySelectorAll('.sentence').forEach(
    sentence => sentence.querySelector('.place').textContent.startsWith('Sentence 1,') || sentence.remove())"""

weak, good, dev = sys.argv[1:]
with TemporaryDirectory() as folder, sync_playwright() as playwright:
    text, data, report = (Path(folder, name) for name in ("text.txt", "test.conllu", "errors.html"))
    text.write_text(TEXT, encoding="utf-8")
    others = "".join(line.raw for line in open_lines(dev)).split("\n\n")[:100]
    data.write_text("".join(mtls_hf.predict(good, text, onnx=False)) + "\n\n".join(others), encoding="utf-8")
    mtls_hf.evaluate(weak, data, report=report)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    page = browser.new_page(viewport={"width": 1100, "height": 600}, offline=True)
    page.goto(report.as_uri())
    page.evaluate(KEEP_FIRST)
    page.screenshot(path=Path(__file__).parent.parent / "docs" / "report.png", full_page=True)

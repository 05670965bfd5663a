"""Draws the pictures of `mtls-hf correct` in docs/, by working through a few Tamil sentences in a browser.

python tools/draw_correct.py

The sentences are our own, and they are model-labelled.
"""

import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

DOCS = Path(__file__).parent.parent / "docs"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
LABELLED = """
நான்/PRON/4/nsubj ஒரு/DET/3/det புத்தகம்/NOUN/4/obj படித்தேன்/VERB/0/root
அந்த/DET/3/det சிறிய/ADJ/3/amod பறவை/NOUN/5/nsubj மரத்தில்/NOUN/5/obl பாடியது/VERB/0/root
அவள்/PRON/4/nsubj நேற்று/ADV/4/advmod சென்னைக்கு/PROPN/4/obl சென்றாள்/VERB/0/root
அம்மா/NOUN/4/nsubj குழந்தைக்கு/NOUN/4/iobj பால்/NOUN/4/obj கொடுத்தாள்/VERB/0/root
பெரிய/ADJ/2/amod நாய்/NOUN/4/nsubj வேகமாக/ADV/4/advmod ஓடியது/VERB/0/root
அவன்/PRON/4/nsubj இரண்டு/NUM/3/nummod பழங்களை/NOUN/4/obj வாங்கினான்/VERB/0/root
என்/PRON/2/nmod தம்பி/NOUN/4/nsubj பள்ளிக்கு/NOUN/4/obl போனான்/VERB/0/root
மாணவர்கள்/NOUN/5/nsubj இந்த/DET/4/det புதிய/ADJ/4/amod பாடத்தை/NOUN/5/obj எழுதினார்கள்/VERB/0/root
இன்று/ADV/3/advmod மழை/NOUN/3/nsubj பெய்தது/VERB/0/root
நாங்கள்/PRON/4/nsubj ஆற்றில்/NOUN/4/obl மீன்/NOUN/4/obj பிடித்தோம்/VERB/0/root
"""
OTHERS = """
என் தங்கை நேற்று கடையில் ஒரு அழகான பொம்மையை வாங்கினாள்.
அந்த விவசாயி இன்று தன் பழைய வண்டியை சந்தையில் விற்றார்.
ஆசிரியர் இரண்டு மாணவர்களுக்கு ஒரு நல்ல கதையை மெதுவாக சொன்னார்.
எங்கள் கருப்பு பூனை அந்த பெரிய அறையில் அமைதியாக தூங்கியது.
"""


def press(page: Page, *keys: str) -> None:
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector("body[aria-busy=false]")


def fill_row(page: Page, labels: list[str]) -> None:
    for label in labels:
        press(page, "Enter")
        page.keyboard.type(label)
        press(page, "Enter")
    press(page, "Home", "ArrowDown")


def take_picture(page: Page, name: str) -> None:
    page.evaluate("document.fonts.ready")
    page.screenshot(path=DOCS / name, full_page=True)


def work(page: Page, sentences: list[list[list[str]]]) -> None:
    press(page)
    for number, words in enumerate(sentences):
        _, tags, heads, relations = map(list, zip(*words, [".", "PUNCT", str(len(words)), "punct"], strict=True))
        fill_row(page, tags)
        fill_row(page, heads)
        for word, relation in enumerate(relations):
            page.click(f"[data-field=deprel] td >> nth={word}")
            page.keyboard.type(relation[:2])
            if (number, word) == (1, 3):
                take_picture(page, "correct-blank.png")
            page.keyboard.type(relation[2:])
            press(page, "Enter")
        press(page, "Control+Enter")
    press(page, "Alt+l")
    page.wait_for_selector("#learning-text:has-text('held back')", timeout=600_000)
    press(page)
    press(page, "Shift+Enter")
    take_picture(page, "correct-learned.png")


sentences = [[word.split("/") for word in line.split()] for line in LABELLED.strip().splitlines()]
with TemporaryDirectory() as folder, sync_playwright() as playwright:
    text = "\n".join(" ".join(word[0] for word in words) + "." for words in sentences) + OTHERS
    Path(folder, "story.txt").write_text(text, encoding="utf-8")
    options = "story.txt --output corpus.conllu --fields upos,deps --fast --port 0 --no-browser".split()
    command = [sys.executable, "-m", "mtls_hf", "correct", *options]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
            page = browser.new_page(viewport={"width": 1240, "height": 760})
            page.goto(next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line))))
            work(page, sentences)
        finally:
            server.send_signal(signal.SIGINT)

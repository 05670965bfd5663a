"""The paragraphs of a web page, as a browser would part them."""

import re
from collections.abc import Iterator

import turbohtml

from mtls_hf.data.documents.gathering import BREAK, SPACE, Gatherer
from mtls_hf.data.documents.opening import read_bytes
from mtls_hf.data.documents.passages import Passage, Place, Wishes
from mtls_hf.data.lines import Source
from mtls_hf.errors import warn_once
from mtls_hf.files import display_name

_LEFT_OUT = frozenset("script style template iframe noembed noframes rt rp del annotation annotation-xml".split())
_BLOCKS = frozenset(
    """address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol option p plaintext pre search
    section summary table td textarea th title tr ul xmp""".split()
)
_BOXES = frozenset("button img input label select svg text".split())  # which stand apart without a space
_PREFORMATTED = frozenset("pre textarea listing plaintext xmp".split())
# E-books write these as XML does. A browser would take the rest of the page for their content.
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe)\b[^<>\n]*/>(?![^<]*</\1)")


def passages(file: Source | None, wishes: Wishes) -> Iterator[Passage]:
    content = _SELF_CLOSED.sub(b"", read_bytes(file))
    page = turbohtml.parse(content, allow_declarative_shadow_roots=False)
    found = list(_gathered(page, wishes))
    if page.encoding_confidence == "tentative" and page.encoding != "UTF-8" and not content.isascii():
        warn_once(f"{display_name(file)} names no encoding, and is read as {page.encoding}. Save it as UTF-8.")
    elif faulty := next((one for one in found if "\N{REPLACEMENT CHARACTER}" in one.text), None):
        warn_once(f"{faulty.location(display_name(file))}: some letters are lost. Is the page in {page.encoding}?")
    return iter(found)


def xhtml_passages(markup: str, wishes: Wishes) -> Iterator[Passage]:
    """Of a page that was parsed as XML and written anew, so that its lines are no longer the file's."""
    return _gathered(turbohtml.parse(markup, positions=False, allow_declarative_shadow_roots=False), wishes)


def _gathered(page: turbohtml.Document, wishes: Wishes) -> Iterator[Passage]:
    gathered, preformatted = Gatherer(wishes), 0
    path = [("", iter(page.children))]  # and no recursion, since tags that were never closed nest deeply
    while path:
        node = next(path[-1][1], None)
        if isinstance(node, turbohtml.Text):
            gathered.add(node.text.replace("\n", BREAK) if preformatted else node.text)
        elif node is None:
            name = path.pop()[0]
            preformatted -= name in _PREFORMATTED
            gathered.add(SPACE * (name in _BOXES))
            if name in _BLOCKS:
                gathered.end()
        elif isinstance(node, turbohtml.Element) and (name := node.tag) not in _LEFT_OUT:
            path.append((name, iter(node.children)))
            preformatted += name in _PREFORMATTED
            gathered.add(BREAK if name == "br" else SPACE * (name in _BOXES))
            if name in _BLOCKS:
                gathered.begin(_place(node))
    return gathered.passages()


def _place(element: turbohtml.Element) -> Place:
    place = {"line": element.source_line, "element": element.tag, "id": element.attr("id")}
    return {key: value for key, value in place.items() if value}

"""The paragraphs of TEI and other XML."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

from mtls_hf.data.documents.gathering import BREAK, EDGE, GLUE, JOIN, SPACE, Gatherer
from mtls_hf.data.documents.opening import read_bytes
from mtls_hf.data.documents.passages import Passage, Place, Wishes
from mtls_hf.data.documents.xml_parsing import Element, local_name, read_xml
from mtls_hf.data.lines import Source
from mtls_hf.errors import warn_once
from mtls_hf.files import display_name

_TEI = "{http://www.tei-c.org/ns/1.0}"
_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
_INCLUDE = "{http://www.w3.org/2001/XInclude}include"
_LAYOUT = re.compile(r"(?<!\s)[^\S\n]*+\n\s*")


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


# Any other element is part of a paragraph if it stands in running text, and else a paragraph of its own.
_PARAGRAPHS = _names("p para paragraph s sentence head l line ab u item li cell td th speaker dateline salute signed")
_CONTAINERS = _names("div lg sp list table row tr text body opener closer postscript address addrLine")
_WORDS = _names("w token tok word forename surname")
_PUNCTUATION = "pc"
_BREAKS = {"lb": "\n", "pb": "\n", "cb": "\n", "milestone": "", "br": BREAK}
_INLINE = _names("c m g hi b i em emph sub sup span")


class _Vocabulary(NamedTuple):
    left_out: frozenset[str] = frozenset()
    spaces: frozenset[str] = frozenset()  # they stand for something that is no text
    asides: frozenset[str] = frozenset()
    alternatives: frozenset[str] = frozenset()  # of whose children one is read
    preferred: frozenset[str] = frozenset()
    wrappers: frozenset[str] = frozenset()  # in which white space only lays out the file


_TEI_VOCABULARY = _Vocabulary(
    left_out=_names("teiHeader standOff fw del surplus am metamark index fs certainty"),
    spaces=_names("gap space pause"),
    asides=_names("note stage figure incident kinesic vocal witDetail"),
    alternatives=_names("choice app rdgGrp"),
    preferred=_names("corr reg expan ex lem"),
    wrappers=_names("subst"),
)


def passages(file: Source | None, wishes: Wishes) -> Iterator[Passage]:
    if not (content := read_bytes(file)).strip():
        return iter(())
    root = read_xml(content, name := display_name(file))
    if local_name(root) == "html":
        from mtls_hf.data.documents.html_text import xhtml_passages

        return xhtml_passages(etree.tostring(root, method="html", encoding="unicode"), wishes)
    if (include := next(root.iter(_INCLUDE), None)) is not None:
        warn_once(f"{name}, line {include.sourceline}: XInclude is not followed. Give the included files too.")
    is_tei = local_name(root).startswith(("TEI", "teiCorpus")) or next(root.iter(f"{_TEI}*"), None) is not None
    walk = _Walk(wishes, _TEI_VOCABULARY if is_tei else _Vocabulary())
    walk.element(root, in_text=False)
    return walk.gathered.passages()


class _Walk:
    """`libxml2` refuses elements that lie deep enough to exhaust the stack."""

    def __init__(self, wishes: Wishes, vocabulary: _Vocabulary) -> None:
        self.gathered, self._wishes, self._vocabulary = Gatherer(wishes), wishes, vocabulary
        self._blocks = (_PARAGRAPHS | _CONTAINERS) - ({"l", "line"} if wishes.joins_lines else set())
        self._in_word = False

    def element(self, element: Element, in_text: bool) -> None:
        name, known, gathered = local_name(element), self._vocabulary, self.gathered
        if name in known.left_out:
            return
        if name in _WORDS or name == _PUNCTUATION:
            self._word(element, name)
        elif name in known.spaces:
            gathered.add(SPACE)
        elif name in _BREAKS:
            gathered.add(GLUE if element.get("break") == "no" else _BREAKS[name])
            self._content(element, True)
        elif name in known.alternatives:
            self._one_of(element)
        elif name in known.asides:
            with gathered.aside(_place(element)):
                self._content(element, True)
        elif name in self._blocks or not (in_text or name in _INLINE or name in _PARAGRAPHS):
            gathered.begin(_place(element))
            self._content(element, name in _PARAGRAPHS or _has_running_text(element))
            gathered.end()
        else:
            self._content(element, True, is_tight=name in known.wrappers)
            gathered.add("\n" * (name in _PARAGRAPHS))

    def _content(self, element: Element, in_text: bool, is_tight: bool = False) -> None:
        def add(text: str | None) -> None:
            self.gathered.add(_LAYOUT.sub("", text) if text and (is_tight or self._in_word) else text)

        add(element.text)
        for child in element:
            self.element(child, in_text)
            add(child.tail)

    def _word(self, element: Element, name: str) -> None:
        """Some editions put no space between their words, and others one around every comma."""
        join = "" if self._wishes.parts_words else element.get("join", "")
        was_in_word, self._in_word = self._in_word, True
        edge = "" if was_in_word else SPACE if self._wishes.parts_words else "" if name == _PUNCTUATION else EDGE
        self.gathered.add(JOIN if join in ("left", "both") else edge)
        self._content(element, True)
        self.gathered.add(JOIN if join in ("right", "both") else edge)
        self._in_word = was_in_word

    def _one_of(self, element: Element) -> None:
        notes = [child for child in element if local_name(child) in self._vocabulary.asides]
        versions = [child for child in element if child not in notes]
        preferred = [one for one in versions if local_name(one) in self._vocabulary.preferred]
        for child in (*(preferred or versions)[:1], *notes):
            self.element(child, True)


def _has_running_text(element: Element) -> bool:
    """A single space between two elements is one between words, and not the layout of the file."""
    return bool((element.text or "").strip()) or any(one.tail == " " or (one.tail or "").strip() for one in element)


def _place(element: Element) -> Place:
    own = {"id": element.get(_XML_ID) or element.get("id"), "n": element.get("n")}
    return {"line": element.sourceline, "element": local_name(element)} | {key: own[key] for key in own if own[key]}

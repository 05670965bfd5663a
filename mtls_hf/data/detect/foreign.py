"""The formats of other tools, which would be misread as one of ours."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mtls_hf.data.detect.names import looks_like_tag
from mtls_hf.data.detect.remarks import may_be_remark
from mtls_hf.data.lines import Line, look_ahead


class Foreign(NamedTuple):
    name: str
    opening: str  # a pattern for the start of the first line
    advice: str
    is_confirmed: Callable[[list[Line]], bool] = bool  # by the first lines that are not blank
    format: str | None = None  # the document format that a file is then sure to have


def _mentions(pattern: str) -> Callable[[list[Line]], bool]:
    return lambda lines: any(re.search(pattern, line.text, re.IGNORECASE) for line in lines)


def _holds_prose(lines: list[Line]) -> bool:
    """Unlike a file with one word a line, which may have markup between them."""
    texts = [line.text.strip() for line in lines if not may_be_remark(line)]
    rows = [text for text in texts if "\t" in text or " " not in text or looks_like_tag(text.split()[-1])]
    return 2 * sum("</" not in text for text in rows) <= len(texts)


def _has_lemmas_first(lines: list[Line]) -> bool:
    """They are fewer than their forms, or else shorter."""
    rows = [line.text.split("\t") for line in lines if "\t" in line.text]
    first, second = ((len(own := {row[at] for row in rows}), len("".join(own))) for at in (0, 1))
    return first < second


_MARKUP = r"""(?i)\s*<(\?xml|!doctype|!--|(html|tei|tmx)\b|[\w:-]+ +[\w:-]+=["']|[\w:-]+>.*</\w)"""
_AS_TEXT = "To tag its text, give --format {}. To tag the markup too, give --format text."
_FORMATS = (
    Foreign(
        "WebAnno TSV",
        '"?#FORMAT=WebAnno',
        "From INCEpTION or WebAnno, export CoNLL-U for parts of speech, or CoNLL 2002 for entities.",
    ),
    Foreign(
        "brat's standoff format",
        r"T\d+\t\S+ \d+ \d+(;\d+ \d+)*\t",
        "Convert it with its text to one word a line, as brat's tools/anntoconll.py does.",
    ),
    Foreign(
        "a table of UniMorph's paradigms",
        r"[^\t]+\t[^\t]+\t[A-Z][A-Z.]*;[^\t=a-z]+\s*$",
        "It has no sentences, and its lemmas come first. Give it to finetune as --lexicon.",
        _has_lemmas_first,
    ),
    Foreign("TMX", _MARKUP, "Export its pairs as text, with a tab between the two sides.", _mentions(r"<tmx\b")),
    Foreign("HTML", _MARKUP, _AS_TEXT.format("html"), _mentions(r"<(!doctype )?html\b"), "html"),
    Foreign("XML", r"\s*<(\?xml|TEI\b)", _AS_TEXT.format("xml"), _holds_prose, "xml"),
    Foreign("XML or HTML", _MARKUP, _AS_TEXT.format("xml or --format html"), _holds_prose),
)


def find_foreign_format(lines: Iterator[Line]) -> tuple[Foreign | None, Iterator[Line]]:
    """With all the lines again."""
    head, lines = look_ahead(lines, 1)
    for foreign in _FORMATS:
        if head and re.match(foreign.opening, head[-1].text):
            sample, lines = look_ahead(lines)
            if foreign.is_confirmed([line for line in sample if not line.is_blank]):
                return foreign, lines
    return None, lines


def refuse_foreign_format(lines: Iterator[Line]) -> Iterator[Line]:
    """All the lines again, if they are of no such format."""
    foreign, lines = find_foreign_format(lines)
    if foreign:
        first = look_ahead(lines, 1)[0][-1]
        raise first.error(f"this is {foreign.name}, which cannot be read here. {foreign.advice}")
    return lines

"""Tells which files are documents, and hands each to its reader."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from mtls_hf.data.detect.foreign import find_foreign_format
from mtls_hf.data.detect.guessing import guess_format
from mtls_hf.data.documents.passages import Passage, Wishes
from mtls_hf.data.documents.table_text import table_passages
from mtls_hf.data.formats.registry import extension_of, named_format
from mtls_hf.data.lines import Source, open_lines
from mtls_hf.errors import MTLSError, located
from mtls_hf.files import display_name
from mtls_hf.split.line_joining import Paragraph
from mtls_hf.text.format_names import DOCUMENT_FORMATS
from mtls_hf.text.limits import check_text

_BY_EXTENSION = {
    **dict.fromkeys((".html", ".htm"), "html"),
    **dict.fromkeys((".xml", ".tei", ".xhtml"), "xml"),
    **dict.fromkeys((".docx", ".docm"), "docx"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
}
# Each is imported when it is first needed, since their libraries are slow to load.
_READERS = {"xml": "xml_text", "html": "html_text", "docx": "docx_text"}
_LINE_BREAK = re.compile(r"[\r\n]")


def document_format(file: Source | None, format: str | None, expects_labels: bool = False) -> str | None:
    """Nothing for a labelled file, a table in text or plain text."""
    if named := named_format(file, format):
        return named if named in DOCUMENT_FORMATS else None
    found = _BY_EXTENSION.get(extension := extension_of(file))
    if file and extension and found in (None, "xml") and os.path.isfile(file):  # noqa: PTH113 (it never raises)
        with suppress(MTLSError):  # XML need not be UTF-8, nor have lines. Any other reader will name the fault
            foreign, lines = find_foreign_format(open_lines(file))
            if foreign:
                return None if foreign.name == "TMX" else found or foreign.format
            if found and guess_format(lines, None, labelled=expects_labels)[0] in ("columns", "conllu", "tsv"):
                return None  # one word a line, with markup between them
    return found


def document_paragraphs(
    file: Source | None, format: str | None, wishes: Wishes, expects_labels: bool
) -> Iterator[Paragraph] | None:
    """Nothing if the file is neither a document nor, by the `wishes`, a table of texts."""
    format = document_format(file, format, expects_labels) or named_format(file, format)
    if format in _READERS:
        passages = import_module(f"{__package__}.{_READERS[format]}").passages(file, wishes)
    elif format == "xlsx" or (wishes.text_column is not None and format in (None, "csv", "tsv", "jsonl")):
        passages = table_passages(file, wishes.text_column, format)
    else:
        return None
    return _paragraphs(passages, display_name(file), wishes)


def _paragraphs(passages: Iterator[Passage], name: str, wishes: Wishes) -> Iterator[Paragraph]:
    start = 0
    for passage in passages:
        with located(location := passage.location(name)):
            check_text(passage.text)
        text = _LINE_BREAK.sub(" ", passage.text) if wishes.joins_lines else passage.text
        place = {"file": name, **passage.place}
        yield Paragraph(text, text, location, start, True, passage.pauses, passage.record, place=place, is_cited=True)
        start += len(text) + 1

"""Finds the separator, the header and the columns of a bitext that is one file, by its first lines."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile
from statistics import mode
from typing import TypeVar

from mtls_hf.data.cells import Spreadsheet, is_quoted, unquoted
from mtls_hf.data.detect.names import listed
from mtls_hf.data.lines import Line
from mtls_hf.errors import quoted
from mtls_hf.text.fields import plain_name

logger = logging.getLogger(__name__)

T = TypeVar("T")

LINKS = re.compile(r" *(\d{1,6}[-p?]\d{1,6}( +|$))*")
_BARS = re.compile(r"(?<!\S)\|\|\|(?!\S)")
_LINE_BREAK = re.compile(r"\r*\n|\r")
_BOOK = r"(\d ?)?[A-Z][A-Za-z]{1,20}( of [A-Z][a-z]{1,20})?\.? (?=\d+[:.]\d)"
_IDENTIFIER = re.compile(rf"({_BOOK})?[\w.:/#-]{{0,60}}\d[a-z]?", re.ASCII)
_CODE = re.compile(r"(?=.*[\d_])[\w.:/#-]+")
_COLUMN_NAME = re.compile(r"[^.!?,\d]{0,30}|\w+")
_MOST_TITLES = 5
_ID_NAMES = ("id", "ref", "verse")
_SOURCE_NAMES = ("source", "src", "english", "eng", "en")  # the first that a header has names the source
_NAMES = {*_ID_NAMES, *_SOURCE_NAMES, "target", "tgt", "trg", "translation", "text", "links", "alignment"}


def is_identifier(cell: str) -> bool:
    """A number or a reference, such as `JOH.3.16`, `GEN 1:1` or `1 John 3:16`."""
    return bool(_IDENTIFIER.fullmatch(cell.strip()))


class BitextLayout:
    def __init__(self, sample: list[Line]) -> None:
        lines = [line for line in sample if not line.is_blank and not re.fullmatch("sep=.", line.text)]
        self._separator = _separator(lines)
        self._usual_width = mode([line.text.count("\t") + 1 for line in lines if "\t" in line.text] or [0])
        cells = [cell for _, row in self._typed_rows(iter(lines)) for cell in row if "," in cell or '"' in cell]
        self._is_quoted = self._separator in ",;" or (self._separator == "\t" and all(map(is_quoted, cells)))
        filled = [row for row in self.rows(iter(lines)) if any(row[1])] or [(sample[0], [])]
        untitled = list(dropwhile(lambda row: not any(row[1][1:]), filled))
        has_titles = len(untitled) > 1 and len(filled) - len(untitled) <= _MOST_TITLES and _is_header(untitled[0][1])
        (first, top), *below = untitled if has_titles else filled
        names = list(map(plain_name, top)) if below and _is_header(top) else []
        self.first_line = first.number + 1 if names else 1 + sample[0].text.startswith("sep=")  # that may hold a pair
        rows = [row for _, row in below] if names else [top, *(row for _, row in below)]

        kinds = _kinds(rows, names)
        if not re.fullmatch("(I?T|ITI)TL?", kinds):
            raise first.error(
                f"this file has {len(kinds)} column{'s' * (len(kinds) > 1)} ({listed(top)}), but not those of a "
                "bitext: an optional ID, a text and its translation, with tabs between. Delete any others. Or put "
                "' ||| ' between the two, or give two files."
            )
        self._kinds, self._sides = kinds, [kinds.index("T"), kinds.rindex("T")]
        if names:
            source = next((at for name in _SOURCE_NAMES for at in self._sides if names[at : at + 1] == [name]), None)
            self._sides.sort(key=lambda column: column != source)
            sides = (quoted("".join(top[column : column + 1])) for column in self._sides)
            logger.info("Line %d is a header, with %s for the source and %s for its translation.", first.number, *sides)

    def _typed_rows(self, lines: Iterator[Line]) -> Iterator[tuple[Line, list[str]]]:
        if self._separator == "|||":
            yield from ((line, _BARS.split(line.text)) for line in lines)
            return
        for line, cells, *_ in Spreadsheet(self._separator).records(lines):
            if self._separator == "\t" and len(cells) > self._usual_width:  # whole rows, which a quotation runs over
                for number, text in enumerate(_LINE_BREAK.split(line.text), line.number):
                    yield line._replace(number=number, text=text), text.split("\t")
            else:
                yield line, cells

    def rows(self, lines: Iterator[Line]) -> Iterator[tuple[Line, list[str]]]:
        """Quotes around a cell are the text's own, unless a spreadsheet seems to have put them there."""
        for line, cells in self._typed_rows(lines):
            values = (unquoted(cell) if self._is_quoted or re.search('""|[\r\n]', cell) else cell for cell in cells)
            yield line, [_LINE_BREAK.sub(" ", value) for value in values]

    def parts(self, line: Line, cells: list[str]) -> tuple[str, str, str, str | None]:
        """The two sides, the ID and the links. An editor may have trimmed the tab before an empty last side."""
        width = len(self._kinds)
        if "".join(cells[width:]).strip():
            raise line.error(f"{len(cells)} columns, but the others have {width}. Is a separator in the text?")
        if len(cells) < max(self._sides) and not line.is_blank:
            raise line.error(f"{quoted(line.text)} has {len(cells)} of {width} columns. Is it a title, or cut?")
        cells, (source, target) = cells + [""] * width, self._sides
        links = cells[width - 1] if self._kinds.endswith("L") else None
        if links and source > target:
            links = re.sub(r"(\d+)([-p?])(\d+)", r"\3\2\1", links)
        return cells[source], cells[target], cells[0].strip() if self._kinds[0] == "I" else "", links


def _separator(lines: list[Line]) -> str:
    """Prose has commas too, so only a file's name or its header makes it CSV."""
    if _most(_BARS.search, [line.text for line in lines]):
        return "|||"
    for sign in "" if _most(lambda line: "\t" in line.text, lines) else ";,":
        rows = [record.values for record in Spreadsheet(sign).records(lines)]
        is_named = rows and (re.search(r"\.csv(\.gz)?$", lines[0].file.lower()) or _is_header(rows[0]))
        if is_named and _most(lambda row: len(row) > 1, rows):
            return sign
    return "\t"


def _is_header(cells: list[str]) -> bool:
    """The other side may be named after any language."""
    names = [cell.strip() for cell in cells if cell.strip()]
    return len(names) > 1 and all(map(_COLUMN_NAME.fullmatch, names)) and not _NAMES.isdisjoint(map(plain_name, names))


def _kinds(rows: list[list[str]], names: list[str]) -> str:
    """A letter for each column: I for IDs, T for text and L for links."""
    widths = Counter(map(len, rows))
    width = max(size for size, count in widths.items() if 3 * count >= max(widths.values()))
    columns = [[row[at] for row in rows if row[at : at + 1] and row[at].strip()] for at in range(width)]
    kinds = ["I" if _most(is_identifier, column) else "T" for column in columns]
    while kinds.count("T") > 2 and not columns[len(kinds) - 1]:
        kinds.pop()
    if len(kinds) > 2 and _most(LINKS.fullmatch, columns[len(kinds) - 1]):
        kinds[-1] = "L"
    if kinds.count("T") == 3 and ("".join(names[:1]).endswith(_ID_NAMES) or _most(_CODE.fullmatch, columns[0])):
        kinds[0] = "I"
    return "".join(kinds)


def _most(test: Callable[[T], object], items: Sequence[T]) -> bool:
    return 2 * sum(bool(test(item)) for item in items) > len(items)

"""Splits lines into cells, and reads and writes their quotes, for every format that has columns.

`csv` cannot do it: a file is written back with each cell as it was typed, and a bare `"` may be a word.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from mtls_hf.data.blocks import with_content
from mtls_hf.data.detect.names import looks_like_tag
from mtls_hf.data.lines import LOOK_AHEAD_LINES, Line
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.limits import MAX_LINE_CHARACTERS

_QUOTED = r'"(?:[^"]|"")*+"'
_QUOTED_CELL = re.compile(rf"[ \t]*+{_QUOTED}[ \t]*+")
_FORMULA = re.compile("'*[=+@]")  # with any apostrophes, so that a tag that has its own reads back too


class Record(NamedTuple):
    line: Line  # several lines as one, where a quoted cell holds line breaks
    cells: list[str]  # as typed
    values: list[str]  # without quotes and padding
    width: int  # the number of cells, up to the last that is not blank

    def value(self, column: int | None) -> str:
        return self.values[column] if column is not None and column < len(self.values) else ""

    @property
    def last(self) -> str:
        return self.values[self.width - 1].strip() if self.width else ""


class Cells:
    """Those of a text file, with a tab or any number of spaces between them. All are in quotes, or none is."""

    def __init__(self, separator: str, are_quoted: bool = False) -> None:
        self.separator, self._are_quoted = separator, are_quoted
        word = rf"{_QUOTED}(?![^ \t])|[^ \t]+" if are_quoted else r"[^ \t]+"
        spaced, separated = rf"(?:^[ \t]++)?(?:{word})[ \t]*", f"({_QUOTED_CELL.pattern}|[^{separator}]*)[{separator}]"
        self._cell = re.compile(spaced if separator == " " else separated)

    def split(self, text: str) -> list[str]:
        """As typed. No tab is in quotes: two bare ones, as a word and its lemma, are far likelier."""
        if self.separator == " ":
            return self._cell.findall(text)
        is_plain = self.separator == "\t" or '"' not in text
        return text.split(self.separator) if is_plain else self._cell.findall(text + self.separator)

    def records(self, lines: Iterable[Line]) -> Iterator[Record]:
        return (self._record(line, self.split(line.text)) for line in lines)

    def filled(self, record: Record, width: int, replaced: Mapping[int, str], added: Sequence[str]) -> str:
        """The record's text with new values in some columns, and with more columns after the first `width`."""
        needed = width if added else 1 + max(replaced, default=0)
        cells = record.cells + [""] * (needed - len(record.cells))
        for column, value in replaced.items():
            was_quoted = is_quoted(cells[column]) and cells[column].strip() != record.value(column)
            cells[column] = with_content(cells[column], self.spelt(value, was_quoted))
        if added:
            more = "".join(self.separator + self.spelt(value) for value in added)
            cells[width - 1] = self._followed_by(cells[width - 1], more)
        return self.separator.strip(" ").join(cells)

    def spelt(self, value: str, was_quoted: bool = False) -> str:
        if self.separator in value and not self._are_quoted:
            raise MTLSError(f"the tag {quoted(value)} holds a space. Separate the file's columns with tabs.")
        return _in_quotes(value) if self._are_quoted else value

    def _followed_by(self, cell: str, more: str) -> str:
        """White space that ends a line stays there, or it would become part of a word."""
        return with_content(cell, cell.strip() + more)

    def _record(self, line: Line, cells: list[str]) -> Record:
        values = self._values(cells)
        width = len(values)
        while width and not values[width - 1].strip():
            width -= 1
        return Record(line, cells, values, width)

    def _values(self, cells: list[str]) -> list[str]:
        values = [cell.strip(" \t") for cell in cells] if self.separator == " " else cells
        return list(map(unquoted, values)) if self._are_quoted else values


class Spreadsheet(Cells):
    """Each cell is in quotes where it needs them, and may then hold a line break."""

    def records(self, lines: Iterable[Line]) -> Iterator[Record]:
        lines, waiting = iter(lines), deque[Line]()
        while line := (waiting.popleft() if waiting else next(lines, None)):
            cells = self.split(line.text)
            if '"' in line.text and _has_open_quote(cells) and (count := _lines_to_closing_quote(waiting, lines)):
                parts = [line, *islice(waiting, count)]
                text = "".join(part.text + part.ending for part in parts[:-1]) + parts[-1].text
                if not _has_open_quote(joined := self.split(text)):
                    line, cells = line._replace(text=text, ending=parts[-1].ending), joined
                    for _ in range(count):
                        waiting.popleft()
            yield self._record(line, cells)

    def spelt(self, value: str, was_quoted: bool = False) -> str:
        return spell_tag(value, self.separator, was_quoted)

    def _followed_by(self, cell: str, more: str) -> str:
        return cell + more

    def _values(self, cells: list[str]) -> list[str]:
        values = [cell.strip(" ") or cell for cell in cells]
        in_quotes = [column for column, cell in enumerate(cells) if '"' in cell and is_quoted(cell)]
        for column in in_quotes:
            inside = unquoted(cells[column])
            # Most TSV is not quoted, so a lone pair of quotes that no spreadsheet would add is part of the word.
            if self.separator != "\t" or len(in_quotes) > 1 or re.search(r'[",;\s]', inside):
                values[column] = inside
        return values


def is_quoted(cell: str) -> bool:
    return bool(_QUOTED_CELL.fullmatch(cell))


def unquoted(cell: str) -> str:
    """A cell that is not in quotes stays as it is."""
    return cell.strip(" \t")[1:-1].replace('""', '"') if is_quoted(cell) else cell


def read_tag(value: str) -> str:
    """Undoes the apostrophe of `spell_tag`."""
    return value[1:] if value.startswith("'") and _FORMULA.match(value) else value


def spell_tag(value: str, separator: str, always_quote: bool) -> str:
    """An apostrophe keeps a spreadsheet from running a tag as a formula."""
    value = "'" + value if _FORMULA.match(value) else value
    needs_quotes = separator in value or ('"' in value and (separator != "\t" or is_quoted(value)))
    return _in_quotes(value) if always_quote or needs_quotes else value


def _in_quotes(value: str) -> str:
    return '"' + value.replace('"', '""') + '"'


def _has_open_quote(cells: list[str]) -> bool:
    """A quote that stands alone, or in a row that ends in a tag, belongs to a word and opens nothing."""
    opened = any(cell.startswith('"') and cell != '"' and cell.count('"') % 2 for cell in cells)
    return opened and (cells[-1].startswith('"') or not looks_like_tag(cells[-1].strip()))


def _lines_to_closing_quote(waiting: deque[Line], lines: Iterator[Line]) -> int:
    """Reads ahead into `waiting`. 0 if no quote closes nearby."""
    characters = 0
    for index in range(LOOK_AHEAD_LINES):
        if index == len(waiting):
            waiting.extend(islice(lines, 1))
        if index == len(waiting) or (characters := characters + len(waiting[index].text)) > MAX_LINE_CHARACTERS:
            break
        if waiting[index].text.count('"') % 2:
            return index + 1
    return 0

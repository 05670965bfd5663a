"""Splits lines into cells, and reads and writes their quotes.

Unlike `csv`, it keeps each cell as typed and lets a bare `"` be a word.
"""

import re
from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from mtls_hf.data.detect.names import looks_like_tag
from mtls_hf.data.lines import LOOK_AHEAD_LINES, Line
from mtls_hf.text.limits import MAX_LINE_CHARACTERS

_QUOTED = r' *+"(?:[^"]|"")*+"[ \t]*+'
_QUOTED_CELL = re.compile(_QUOTED)
_SPACED_CELL = re.compile(r'"(?:[^"]|"")*"(?![^ \t])|[^ \t]+')
_FORMULA = re.compile("'*[=+@]")  # with any apostrophes, so that a tag that has its own reads back too


class Record(NamedTuple):
    line: Line  # several lines as one, where a quoted cell holds line breaks
    cells: list[str]  # as typed
    values: list[str]  # without quotes and padding

    def value(self, column: int | None) -> str:
        return self.values[column] if column is not None and column < len(self.values) else ""

    @property
    def width(self) -> int:
        """The number of cells, up to the last that is not blank."""
        return next((width for width in range(len(self.values), 0, -1) if self.values[width - 1].strip()), 0)


def read_records(lines: Iterator[Line], separator: str) -> Iterator[Record]:
    waiting: deque[Line] = deque()
    while line := (waiting.popleft() if waiting else next(lines, None)):
        cells = split_cells(line.text, separator)
        if '"' in line.text and _has_open_quote(cells) and (count := _lines_to_closing_quote(waiting, lines)):
            parts = [line, *islice(waiting, count)]
            text = "".join(part.text + part.ending for part in parts[:-1]) + parts[-1].text
            if not _has_open_quote(joined := split_cells(text, separator)):
                line, cells = line._replace(text=text, ending=parts[-1].ending), joined
                for _ in range(count):
                    waiting.popleft()
        yield Record(line, cells, _values(cells, separator))


def is_quoted(cell: str) -> bool:
    return '"' in cell and bool(_QUOTED_CELL.fullmatch(cell))


def unquoted(cell: str) -> str:
    """A cell that is not in quotes stays as it is."""
    return cell.strip(" \t")[1:-1].replace('""', '"') if is_quoted(cell) else cell


def in_quotes(value: str) -> str:
    return '"' + value.replace('"', '""') + '"'


def read_tag(value: str) -> str:
    """Undoes the apostrophe of `spell_tag`."""
    return value[1:] if value.startswith("'") and _FORMULA.match(value) else value


def spell_tag(value: str, separator: str, always_quote: bool) -> str:
    """An apostrophe keeps a spreadsheet from running a tag as a formula."""
    value = "'" + value if _FORMULA.match(value) else value
    needs_quotes = separator in value or ('"' in value and (separator != "\t" or is_quoted(value)))
    return in_quotes(value) if always_quote or needs_quotes else value


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    # Between tabs, two bare quotes (a word and its lemma) are far likelier than a quoted tab.
    quoted = _QUOTED.replace('[^"]', '[^"\t]').replace(r"[ \t]", " ") if separator == "\t" else _QUOTED
    return re.compile(f"({quoted}|[^{separator}]*)[{separator}]")


def split_cells(text: str, separator: str) -> list[str]:
    return _cell_pattern(separator).findall(text + separator) if '"' in text else text.split(separator)


def spaced_cells(text: str, are_quoted: bool) -> Iterator[re.Match[str]]:
    """Of a line whose cells are separated by any number of spaces."""
    return _SPACED_CELL.finditer(text) if are_quoted else re.finditer("[^ \t]+", text)


def _values(cells: list[str], separator: str) -> list[str]:
    values = [cell.strip(" ") or cell for cell in cells]
    quoted = [column for column, cell in enumerate(cells) if is_quoted(cell)]
    for column in quoted:
        inside = unquoted(cells[column])
        # Most TSV is not quoted, so a lone pair of quotes that no spreadsheet would have added is part of the word.
        if separator != "\t" or len(quoted) > 1 or re.search(r'[",;\s]', inside):
            values[column] = inside
    return values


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

"""The rows of a CSV or TSV file whose cells hold running text."""

import csv
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from mtls_hf.data.detect.layouts import SEPARATOR_LINE
from mtls_hf.data.documents.columns import TITLE_ROWS, Row, find_column
from mtls_hf.data.lines import Line, look_ahead
from mtls_hf.errors import MTLSError
from mtls_hf.text.limits import MAX_LINE_CHARACTERS

_SEPARATORS = ("\t", ";", ",", "|")
_NO_SEPARATOR = "\0"  # for a table of one column, whose commas a spreadsheet may leave unquoted


def delimited_rows(lines: Iterator[Line], column: str | int, usual_separator: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    head, lines = look_ahead(lines, ends_sentence=lambda line: False)
    if head and (declared := SEPARATOR_LINE.fullmatch(head[0].text)):
        return _rows(islice(lines, 1, None), declared[1])
    return _rows(lines, max((usual_separator, *_SEPARATORS, _NO_SEPARATOR), key=lambda one: _fit(head, one, column)))


def _fit(head: list[Line], separator: str, column: str | int) -> tuple[bool, bool, bool]:
    """Best is one that gives the column among several, which must be no mere commas in prose. Next best is none."""
    rows: list[list[object]] = []
    with suppress(MTLSError):  # the head may end inside a cell
        for row in _rows(iter(head), separator):
            rows += [row.cells] * row.has_text
    header = next((row for row in rows[:TITLE_ROWS] if find_column(row, column) is not None), None)
    first = header or next(iter(rows), [])
    is_even = separator == "\t" or isinstance(column, str) or all(len(row) == len(first) for row in rows)
    return header is not None, len(first) > 1 and is_even, separator == _NO_SEPARATOR


def _rows(lines: Iterator[Line], separator: str) -> Iterator[Row]:
    waiting, taken, number = deque[Line](), list[Line](), 0

    def texts() -> Iterator[str]:
        while line := waiting.popleft() if waiting else next(lines, None):
            taken.append(line)
            yield line.text + (line.ending and "\n")

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(texts(), delimiter=separator, skipinitialspace=True, strict=True), None)
        except csv.Error:
            cells = None
        if not taken:
            return
        if separator in ("\t", _NO_SEPARATOR) and (cells is None or any("\t" in c and "\n" in c for c in cells)):
            # Only spreadsheets quote the cells of such a file. Elsewhere a quote is part of the text.
            waiting.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = taken[0].text.split(separator)
        if cells is None:
            raise taken[0].error(
                "a cell begins with a double quote, and does not end with one. Put the whole cell in quotes, and "
                'write each quote inside it as "".'
            )
        number += 1
        yield Row(list(cells), {"row": number, "line": taken[0].number}, taken[-1].pauses)

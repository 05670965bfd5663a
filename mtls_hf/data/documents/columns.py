"""Finds the text column of a table, and makes a passage of each row."""

import datetime
import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from mtls_hf.data.detect.names import listed
from mtls_hf.data.documents.passages import Passage, Place
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.characters import nfc
from mtls_hf.text.fields import plain_name

TITLE_ROWS = 20  # within which the header must stand

_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?id)|.*[a-z]I[dD]")


class Row(NamedTuple):
    cells: list[Any]
    place: Place
    pauses: bool = False

    @property
    def has_text(self) -> bool:
        return any(map(_is_filled, self.cells))


class NoColumnError(MTLSError):
    """In a workbook, another sheet may have it."""


def no_column(where: str, column: str | int | None, names: Sequence[Any]) -> NoColumnError:
    lack = "is a table" if column is None else f"has no column {quoted(column) if isinstance(column, str) else column}"
    known = listed([str(name) for name in names if _is_filled(name)]) or "none"
    return NoColumnError(f"{where} {lack}. Give --text-column the one that holds its texts. It has {known}.")


def find_column(names: Sequence[Any], column: str | int) -> int | None:
    """A name is taken as it was typed, or else without regard to letter case, spaces and punctuation."""
    if isinstance(column, int):
        return column - 1 if column <= len(names) else None
    texts, wanted = ["" if name is None else nfc(str(name)).strip() for name in names], nfc(column).strip()
    if wanted and wanted in texts:
        return texts.index(wanted)
    return next((at for at, text in enumerate(texts) if plain_name(text) == plain_name(wanted) != ""), None)


def row_passages(rows: Iterator[Row], column: str | int | None, where: str, has_separators: bool) -> Iterator[Passage]:
    """A column that is given by its number has no header, so that no row is lost."""
    rows = (row for row in rows if row.has_text)
    if not (head := list(islice(rows, TITLE_ROWS))):
        return
    widest = max(head, key=lambda row: sum(map(_is_filled, row.cells)))
    headers = [row for row in head if column is not None and find_column(row.cells, column) is not None]
    if not headers or column is None:
        raise no_column(where, column, widest.cells)
    # A title may have the column's name too, but it has no other cells.
    header = next((row for row in headers[:2] if sum(map(_is_filled, row.cells)) > 1), headers[0])
    at, is_named = find_column(header.cells, column) or 0, isinstance(column, str)
    names = _unique(header.cells if is_named else [])
    if is_named and sum(name == header.cells[at] for name in header.cells) > 1:
        raise MTLSError(f"{where} has several columns named {quoted(names[at])}. Rename one.")
    for row in chain(head[head.index(header) + 1 :] if is_named else head, rows):
        if has_separators and any(map(_is_filled, row.cells[len(header.cells) :])):
            raise MTLSError(
                f"{where}, line {row.place['line']}: this row has {len(row.cells)} cells, but the table has "
                f"{len(header.cells)} columns. Put a text that holds the separator in double quotes."
            )
        cells = enumerate(zip_longest(names, row.cells), 1)
        record = {name or str(number): cell for number, (name, cell) in cells if name or _is_filled(cell)}
        yield record_passage(record, (is_named and names[at]) or str(at + 1), row.place, where, row.pauses)


def record_passage(record: dict[str, Any], key: str, place: Place, where: str, pauses: bool = False) -> Passage:
    text = _for_json(record.get(key))
    if isinstance(text, (list, dict)):
        raise MTLSError(f"{where}, row {place['row']}: {quoted(key)} holds {quoted(str(text))}, which is not a text.")
    others = {"original_text" if name == "text" else name: _for_json(record[name]) for name in record if name != key}
    names = sorted(filter(_IDENTIFIER.fullmatch, others), key=lambda name: name.lower() != "id")
    if names and _is_filled(identifier := others[names[0]]):
        place = place | {"id": str(identifier)}
    text = "" if text is None else str(text)
    return Passage(text, place, others | {"text": text}, pauses)


def _is_filled(cell: Any) -> bool:
    return cell is not None and bool(str(cell).strip())


def _unique(header: Sequence[Any]) -> list[str]:
    """A name that recurs gains its column's number."""
    names: dict[str | int, str] = {}
    for number, cell in enumerate(header, 1):
        name = "" if cell is None else str(cell).strip()
        name = f"{name}_{number}" if name in names else name
        names[name or number] = name
    return list(names.values())


def _for_json(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return list(map(_for_json, value))
    if isinstance(value, dict):
        return {key: _for_json(item) for key, item in value.items()}
    if isinstance(value, bytes) or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    return value if value is None or isinstance(value, (str, int, float)) else str(value)

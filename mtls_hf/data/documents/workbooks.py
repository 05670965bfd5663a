"""The text column of each sheet of an Excel file."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

import openpyxl

from mtls_hf.data.documents.columns import NoColumnError, Row, row_passages
from mtls_hf.data.documents.opening import office_file
from mtls_hf.data.documents.passages import Passage
from mtls_hf.data.lines import Source
from mtls_hf.errors import quoted, warn_once
from mtls_hf.files import display_name

_MOST_ROWS = 2**20  # that Excel has. Empty ones are counted out one by one, up to any number that a file names
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f])_")  # of a control character, which `openpyxl` leaves as it is


def workbook_passages(file: Source | None, column: str | int | None) -> Iterator[Passage]:
    name, lacking = display_name(file), {}
    with office_file(file, "Excel") as stream:
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and the like, which are not read
        sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False).worksheets
        is_found = False
        for sheet in sheets:
            try:
                for passage in row_passages(_rows(sheet), column, f"the sheet {quoted(sheet.title)} of {name}", False):
                    is_found = True
                    yield passage
            except NoColumnError as error:
                lacking[sheet.title] = error
    for title, lack in lacking.items():
        if not is_found:
            raise lack
        warn_once(f"{name}: the sheet {quoted(title)} lacks that column, and is left out.")


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # which some programs write wrongly
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > _MOST_ROWS:
            raise ValueError("more rows than a sheet can have")
        yield Row(list(map(_unescaped, cells)), {"sheet": sheet.title, "row": number})


def _unescaped(cell: Any) -> Any:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), cell) if isinstance(cell, str) else cell

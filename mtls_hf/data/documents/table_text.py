"""The texts in one column of a CSV, TSV, Excel, JSON, Parquet or Arrow file."""

import os
import re
from collections.abc import Iterator
from typing import Any

from mtls_hf.data.datasets import is_dataset_file
from mtls_hf.data.detect.foreign import refuse_foreign_format
from mtls_hf.data.documents.columns import find_column, no_column, record_passage, row_passages
from mtls_hf.data.documents.delimited import delimited_rows
from mtls_hf.data.documents.passages import Passage
from mtls_hf.data.formats.json_lines import JsonFile
from mtls_hf.data.formats.registry import extension_of
from mtls_hf.data.lines import JSON_ARRAY, Source, look_ahead, open_lines
from mtls_hf.errors import MTLSError, quoted, warn_once
from mtls_hf.files import display_name

_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_BATCH_ROWS = 256


def table_passages(file: Source | None, column: str | int | None, format: str | None) -> Iterator[Passage]:
    first, count, has_text = None, 0, False
    for passage in _passages(file, _parsed(column), format):
        if passage.text.strip():
            has_text = True
        else:
            first, count = first or passage, count + 1
        yield passage
    if first and not has_text:
        raise MTLSError(f"{display_name(file)} has no text in the column {quoted(str(column))}, in any row.")
    if first:
        others = f", nor {'has' if count == 2 else 'have'} {count - 1:,} more" if count > 1 else ""
        warn_once(f"{first.location(display_name(file))} has no text{others}.")


def _parsed(column: str | int | None) -> str | int | None:
    """A number from the command line arrives as a string."""
    column = int(column) if isinstance(column, str) and re.fullmatch(r"-?\d{1,9}", column.strip()) else column
    if isinstance(column, int) and column < 1:
        raise MTLSError(f"--text-column {column}: columns are counted from 1.")
    return column


def _passages(file: Source | None, column: str | int | None, format: str | None) -> Iterator[Passage]:
    if format == "xlsx" or column is None:
        from mtls_hf.data.documents.workbooks import workbook_passages  # `openpyxl` is slow to load

        return workbook_passages(file, column)
    if file and is_dataset_file(file):
        return _of_dataset(file, column)
    name, lines = display_name(file), open_lines(file, notice_pauses=True, is_json=format == "jsonl")
    head, lines = look_ahead(refuse_foreign_format(lines), 1)
    opens_json = head and (_JSON_OBJECT.match(head[-1].text) or JSON_ARRAY.match(head[-1].text))
    if format == "jsonl" or (opens_json and format is None):
        return _of_json(JsonFile(lines), column, name)
    return row_passages(delimited_rows(lines, column, "," if format == "csv" else "\t"), column, name, True)


def _of_json(file: JsonFile, column: str | int, name: str) -> Iterator[Passage]:
    keys = list(dict.fromkeys(key for record in file.sample for key in record))
    for number, (line, record) in enumerate(file.records(), 1):
        keys = keys or list(record)
        if (at := find_column(keys, column)) is None:
            raise no_column(name, column, keys)
        yield record_passage(record, keys[at], {"row": number, "line": line.number}, name, line.pauses)


def _of_dataset(file: Source, column: str | int) -> Iterator[Passage]:
    name = display_name(file)
    for number, record in enumerate(_dataset_records(file), 1):
        if (at := find_column(keys := list(record), column)) is None:
            raise no_column(name, column, keys)
        if isinstance(record[keys[at]], bytes):
            raise MTLSError(f"{name}: the column {quoted(keys[at])} holds bytes. Save it as strings.")
        yield record_passage(record, keys[at], {"row": number}, name)


def _dataset_records(file: Source) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet  # likewise

    try:
        if extension_of(file) == ".arrow":
            batches = pyarrow.ipc.open_stream(pyarrow.memory_map(os.fspath(file)))
        else:
            batches = pyarrow.parquet.ParquetFile(os.fspath(file)).iter_batches(_BATCH_ROWS)
        for batch in batches:
            yield from batch.to_pylist()
    except (OSError, ValueError, OverflowError, pyarrow.ArrowException) as error:
        cause = quoted(str(error), 200)
        raise MTLSError(f"{display_name(file)} does not load ({cause}). Copy or download it again.") from error

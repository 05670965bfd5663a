"""Chooses a file's format, and the reader for it."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from mtls_hf.data.blocks import Block, Row, WordRow, group_rows
from mtls_hf.data.columns import are_surely_columns, column_rows, may_be_columns, seem_unlabelled
from mtls_hf.data.json_lines import json_blocks
from mtls_hf.data.lines import Line, Source, look_ahead
from mtls_hf.data.names import LabelColumn
from mtls_hf.data.table_layout import has_header
from mtls_hf.data.tables import table_rows
from mtls_hf.data.treebank import conllu_rows, is_comment, is_conllu_line
from mtls_hf.errors import MTLSError, quoted

FORMATS: tuple[str, ...] = ("conllu", "iob2", "jsonl", "csv", "tsv", "columns", "text")
OUTPUT_FORMATS = ("columns", "conllu")

_BY_EXTENSION = {f".{name}": name for name in ("conllu", "iob2", "jsonl", "csv", "tsv")} | {
    ".json": "jsonl",
    ".ndjson": "jsonl",
}
_JSON_LINE = re.compile(r'\{\s*"(?=.*"\s*:\s*\[).*\}\s*')
_ROW_READERS: dict[str, Callable[[Iterator[Line], LabelColumn], Iterator[Row]]] = {
    "conllu": conllu_rows,
    "iob2": partial(column_rows, iob2=True),
    "csv": partial(table_rows, usual_separator=","),
    "tsv": partial(table_rows, usual_separator="\t"),
    "columns": column_rows,
}


def named_format(source: Source | None, format: str | None) -> str | None:
    """The format that the user or the extension names, if any."""
    if format is None:
        return None if source is None else _BY_EXTENSION.get(Path(Path(source).name.lower().removesuffix(".gz")).suffix)
    if format not in FORMATS:
        raise MTLSError(f"unknown format {quoted(format)}. Choose one of {', '.join(FORMATS)}.")
    return format


def guess_format(lines: Iterator[Line], label_column: LabelColumn, *, labelled: bool) -> tuple[str, Iterator[Line]]:
    """The format by the first lines, and all the lines again. Doubt means columns only where labels are expected."""
    labelled = labelled or label_column is not None
    head, lines = look_ahead(lines, 1)
    if head and _JSON_LINE.fullmatch(head[-1].text):
        return "jsonl", lines
    if not head or not (labelled or may_be_columns(head[-1])):
        return "columns" if labelled else "text", lines
    head, lines = look_ahead(lines)
    content = [line for line in head if not line.is_blank and not is_comment(line)]
    if content and all(map(is_conllu_line, content)):
        return "conllu", lines
    is_columns = label_column is not None or (not seem_unlabelled(head) if labelled else are_surely_columns(head))
    if not is_columns:
        return "text", lines
    # Spreadsheets save tab-separated text as .txt.
    return "tsv" if has_header(head, "\t", label_column) else "columns", lines


def read_blocks(
    lines: Iterator[Line], format: str, label_column: LabelColumn, usual_column: LabelColumn = None
) -> Iterator[Block]:
    """Without `label_column`, `usual_column` is read if the file has it."""
    if label_column is None and usual_column is not None:
        head, lines = look_ahead(lines)
        label_column = usual_column if _has_column(head, format, usual_column) else None
    if format == "jsonl":
        return json_blocks(lines, label_column)
    return group_rows(_ROW_READERS[format](lines, label_column))


def _has_column(head: list[Line], format: str, column: str | int) -> bool:
    if isinstance(column, int) and format not in ("columns", "iob2"):
        return False  # where columns have names, the same number may well be another column
    try:
        if format == "jsonl":
            return any(block.words for block in json_blocks(iter(head), column))
        return any(isinstance(row, WordRow) for row in _ROW_READERS[format](iter(head), column))
    except MTLSError:
        return False

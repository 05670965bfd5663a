"""The formats by name and by extension, and the parser of each."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from mtls_hf.data.blocks import Block, Row, group_rows
from mtls_hf.data.formats.columns import column_rows
from mtls_hf.data.formats.conllu import conllu_blocks
from mtls_hf.data.formats.inline import inline_blocks
from mtls_hf.data.formats.json_lines import json_blocks
from mtls_hf.data.formats.tables import table_rows
from mtls_hf.data.lines import Line, Source, look_ahead
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.format_names import FORMATS

_BY_EXTENSION = {f".{name}": name for name in ("conllu", "iob2", "jsonl", "csv", "tsv")} | {
    ".conllup": "conllu",
    ".json": "jsonl",
    ".ndjson": "jsonl",
}
_BLOCK_PARSERS: dict[str, Callable[[Iterator[Line], Request], Iterator[Block]]] = {
    "conllu": conllu_blocks,
    "jsonl": json_blocks,
    "inline": inline_blocks,
}
_ROW_PARSERS: dict[str, Callable[[Iterator[Line], Request], Iterator[Row]]] = {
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


def refuse_foreign_format(lines: Iterator[Line]) -> Iterator[Line]:
    """Its rows look like ours, but would be misread."""
    head, lines = look_ahead(lines, 1)
    if head and head[-1].text.lstrip('"').startswith("#FORMAT=WebAnno"):
        raise head[-1].error(
            "this is WebAnno TSV, which mtls-hf does not read. From INCEpTION or WebAnno, export CoNLL-U for parts "
            "of speech, or CoNLL 2002 for entities."
        )
    return lines


def read_blocks(lines: Iterator[Line], format: str, request: Request) -> Iterator[Block]:
    if format in _BLOCK_PARSERS:
        return _BLOCK_PARSERS[format](lines, request)
    return group_rows(_ROW_PARSERS[format](lines, request))

"""The formats by name and by extension, and the parser of each that is read line by line."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from mtls_hf.data.blocks import Block
from mtls_hf.data.formats.conllu import conllu_blocks
from mtls_hf.data.formats.inline import inline_blocks
from mtls_hf.data.formats.tables import column_blocks, table_blocks
from mtls_hf.data.lines import Line, Source
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.format_names import FORMATS

_BY_EXTENSION = {f".{name}": name for name in ("conllu", "iob2", "jsonl", "csv", "tsv")} | {
    ".conllup": "conllu",
    ".json": "jsonl",
    ".ndjson": "jsonl",
}
PARSERS: dict[str, Callable[[Iterator[Line], Request], Iterator[Block]]] = {
    "conllu": conllu_blocks,
    "inline": inline_blocks,
    "iob2": partial(column_blocks, iob2=True),
    "csv": partial(table_blocks, usual_separator=","),
    "tsv": partial(table_blocks, usual_separator="\t"),
    "columns": column_blocks,
}


def extension_of(source: Source | None) -> str:
    """In small letters, and before any `.gz`."""
    return Path(Path(source or "").name.lower().removesuffix(".gz")).suffix


def named_format(source: Source | None, format: str | None) -> str | None:
    """The format that the user or the extension names, if any."""
    if format is None:
        return _BY_EXTENSION.get(extension_of(source))
    if format not in FORMATS:
        raise MTLSError(f"unknown format {quoted(format)}. Choose one of {', '.join(FORMATS)}.")
    return format

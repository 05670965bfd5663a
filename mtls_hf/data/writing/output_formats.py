"""The writer of each output format."""

from collections.abc import Sequence
from pathlib import Path

from mtls_hf.data.detect.names import LabelColumn, parse_label_column
from mtls_hf.data.formats.registry import named_format
from mtls_hf.data.writing.as_columns import ColumnsWriter
from mtls_hf.data.writing.as_conllu import ConlluWriter
from mtls_hf.data.writing.as_json import JsonWriter
from mtls_hf.data.writing.writer import Writer
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import PathLike, display_name
from mtls_hf.heads.base import Head
from mtls_hf.text.characters import Characters
from mtls_hf.text.sentence import check_tag

WRITERS: dict[str, type[Writer]] = {"columns": ColumnsWriter, "conllu": ConlluWriter, "jsonl": JsonWriter}


def asked_format(output_format: str | None, output: PathLike | None) -> str | None:
    """By the option, or else by the extension of the output file."""
    if output_format not in (None, *WRITERS):
        raise MTLSError(f"there is no output format {quoted(str(output_format))}. Choose {', '.join(WRITERS)}.")
    by_extension = {writer.extension: name for name, writer in WRITERS.items()}
    return output_format or by_extension.get(Path(output or "").suffix.lower())


def check_suits(output: PathLike | None, extension: str) -> None:
    """Or it would be misread later."""
    named, written = named_format(output, None), named_format(f"_{extension}", None)
    if named and written and named != written:
        raise MTLSError(f"the result is a {extension} file, so {display_name(output)} is no name for it. Change that.")


def check_labels(heads: Sequence[Head]) -> None:
    for label in (label for head in heads if head.writes_labels for label in head.labels):
        check_tag(label)


def is_one_tag(heads: Sequence[Head]) -> bool:
    """Whether `word<TAB>tag` says it all."""
    return [head.is_tag for head in heads] == [True]


def make_writer(
    output_format: str,
    heads: Sequence[Head],
    characters: Characters,
    label_column: LabelColumn,
    name: str = "",
    origin: str = "",
) -> Writer:
    fields = [column for head in heads for column in head.columns]
    if is_one_tag(heads):
        column = parse_label_column(label_column)
        fields = [(heads[0].field.renamed(column) if isinstance(column, str) else heads[0].field).conllu_name]
    entity_field = next((head.name for head in heads if head.field.is_entities), None)
    return WRITERS[output_format](fields, characters, name, entity_field, origin)

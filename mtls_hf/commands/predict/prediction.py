"""`predict`: tags plain text or labelled files as a stream."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from mtls_hf.commands.predict.corpus_files import Tagged, find_documents, with_progress, write_documents
from mtls_hf.commands.predict.workers import in_order
from mtls_hf.commands.predict.writer import Writer, Written, check_output_format
from mtls_hf.data import Block, TextLine, read_for_tagging
from mtls_hf.data.datasets import is_dataset_file
from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.data.formats.registry import named_format
from mtls_hf.data.lines import as_list, display_name
from mtls_hf.data.plain_text import split_lines, unwrapped
from mtls_hf.errors import MTLSError
from mtls_hf.files import PathLike
from mtls_hf.tagger.opening import open_tagger
from mtls_hf.tagger.tagging import Tagger

CHUNK_WORDS = 4000  # tagged together, so that sentences of like length can share a batch
_EXTENSIONS = {"columns": ".tsv", "conllu": ".conllu", "jsonl": ".jsonl"}


def predict(
    model: PathLike | Tagger,
    file: PathLike | Sequence[PathLike] | None = None,
    *,
    output: PathLike | None = None,
    format: str | None = None,
    label_column: LabelColumn = None,
    pretokenized: bool = False,
    lines: str | None = None,
    output_format: str | None = None,
    int8: bool = False,
    onnx: bool | None = None,
    workers: int = 1,
    chunk_words: int = CHUNK_WORDS,
) -> Iterator[str]:
    """Tags `file` with `model`, and yields the output a sentence at a time.

    `file` is a file, a folder, a list of those, or `None` for standard input. With `output`, a new folder, it writes a
    file there for each before it returns, and yields their paths. `format` and `label_column` say how to read them.
    Plain text gives `word<TAB>tag` lines, and a labelled file comes back with only the tagger's fields changed.
    `output_format` may be `"conllu"`, the default for several texts or fields, or `"jsonl"`.
    With `pretokenized`, whitespace separates the words of a text. `lines` says whether each line ends a sentence
    (`"sentences"`) or not (`"wrapped"`). About `chunk_words` words are tagged at a time.
    On a CPU a checkpoint runs from a cached export, unless `onnx` is `False`, and with `int8` in 8-bit integers.
    If it has no backbone, `workers` processes share a long plain text.
    """
    if workers < 1:
        raise MTLSError(f"--workers must be 1 or more, not {workers}.")
    check_output_format(output_format)
    reading = Reading(format, label_column, pretokenized, lines)
    files: list[Any] = [] if file is None else as_list(file)
    is_corpus = output is not None or (file is not None and (len(files) != 1 or Path(files[0]).is_dir()))
    if output is not None and file is None:
        raise MTLSError("--output needs files or a folder to tag. Redirect the output of standard input with >.")
    documents = find_documents(files, output) if is_corpus else []
    tagger = model if isinstance(model, Tagger) else open_tagger(model, int8, onnx)
    tag = partial(_tag_file, tagger, reading, output_format, workers if tagger.is_small_export else 1, chunk_words)
    if output is not None:
        return map(str, write_documents(documents, output, lambda document: tag(document.path, document.name)))
    if is_corpus:
        return (text for one in with_progress(documents) for text in tag(one.path, one.name, is_joined=True)[1])
    return (text for path in files or [None] for text in tag(path, None)[1])


@dataclass(frozen=True)
class Reading:
    """How to read a file that is to be tagged."""

    format: str | None
    label_column: LabelColumn
    pretokenized: bool
    lines: str | None

    def __post_init__(self) -> None:
        if self.pretokenized and self.lines == "wrapped":
            raise MTLSError("--pretokenized takes each line for a sentence, so it cannot go with --lines wrapped.")

    def items(self, file: PathLike | None, tagger: Tagger) -> Iterator[Block | TextLine]:
        format, column = self.format, self.label_column
        if column is None and (self.pretokenized or self.lines):
            format = named_format(file, format) or "text"  # even if it has tabs
        columns = tagger.columns if tagger.has_fields else []
        items = read_for_tagging(
            file, format=format, label_column=column, field=tagger.field, labels=tagger.labels, columns=columns
        )
        return unwrapped(items, tagger.splitter.characters, "sentences" if self.pretokenized else self.lines)


def _tag_file(
    tagger: Tagger,
    reading: Reading,
    output_format: str | None,
    workers: int,
    chunk_words: int,
    file: PathLike | None,
    document: str | None,
    is_joined: bool = False,
) -> Tagged:
    writer = Writer(tagger, output_format, reading.label_column, document)
    chunks = in_chunks(reading.items(file, tagger), chunk_words, display_name(file))
    first = next(chunks)
    chunks, item = chain([first], chunks), first[0]
    if isinstance(item, Block):
        writer.format = output_format or ("conllu" if tagger.has_fields else "columns")
        extension = _own_extension(file) if writer.format == "columns" else _EXTENSIONS[writer.format]
        texts = chain.from_iterable(map(writer.blocks, chunks))
        return extension, _ending_its_sentence(texts, extension) if is_joined else texts
    usual = "jsonl" if item.record else "conllu" if tagger.has_fields or document else "columns"
    writer.format = output_format or usual
    tagged = in_order(
        partial(_tag_lines, writer, reading.pretokenized), chunks, workers, lambda lines: lines[-1].pauses
    )
    return _EXTENSIONS[writer.format], map(writer.finished, chain.from_iterable(tagged))


def _ending_its_sentence(texts: Iterator[str], extension: str) -> Iterator[str]:
    """So that the next file's words do not run on from this one's."""
    end = ""
    for text in texts:
        end = (end + text)[-8:]
        yield text
    needed = 1 if extension.lower() in (".jsonl", ".ndjson", ".json") else 2
    yield "\n" * max(0, needed - end[len(end.rstrip()) :].count("\n"))


def _own_extension(file: PathLike | None) -> str:
    return ".jsonl" if file and is_dataset_file(file) else Path(Path(file or "").name.removesuffix(".gz")).suffix


def in_chunks(items: Iterable[Block | TextLine], chunk_words: int, name: str) -> Iterator[list[Any]]:
    """Runs of about this many words, or up to a pause. Comments and other columns count too, which bounds memory."""
    chunk, words, has_words = [], 0, False
    for item in items:
        chunk.append(item)
        has_words = has_words or bool(item.words if isinstance(item, Block) else item.text.strip())
        words += 1 + (len(item.words) + item.characters // 500 if isinstance(item, Block) else len(item.text) // 6)
        if words >= chunk_words or item.pauses:
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk
    if not has_words:
        raise MTLSError(f"{name} has no words: it is empty, or holds only blank lines and comments.")


def _tag_lines(writer: Writer, pretokenized: bool, lines: list[TextLine]) -> list[Written]:
    return writer.sentences(list(split_lines(lines, writer.tagger.splitter, pretokenized)), lines)

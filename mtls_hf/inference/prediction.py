"""`predict`: tags plain text or a labelled file as a stream."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from mtls_hf.data import OUTPUT_FORMATS, Block, TextLine, read_for_tagging
from mtls_hf.data.conversion import ConlluWriter
from mtls_hf.data.formats import named_format
from mtls_hf.data.lines import display_name
from mtls_hf.data.names import LabelColumn, parse_label_column
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.inference.model_files import PathLike
from mtls_hf.inference.opening import open_tagger
from mtls_hf.inference.plain_text import split_lines, unwrapped
from mtls_hf.inference.tagging import Tagger
from mtls_hf.inference.workers import in_order
from mtls_hf.text.sentence import check_tag

CHUNK_WORDS = 4000  # tagged together, so that sentences of like length can share a batch


def predict(
    model: PathLike | Tagger,
    file: PathLike | None = None,
    *,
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
    """Yields the output a sentence at a time, for a file or for standard input.

    Plain text gives `word<TAB>tag` lines. A labelled file comes back with only the tagger's fields changed or added.
    With `output_format="conllu"`, the default for a model of several fields, lemmas or trees, both give CoNLL-U.
    `lines` says whether each line of plain text ends a sentence (`"sentences"`) or not (`"wrapped"`).
    On a CPU a checkpoint runs from a cached export, unless `onnx` is `False`. If it has no backbone, `workers`
    processes share a long plain text.
    """
    if workers < 1:
        raise MTLSError(f"--workers must be 1 or more, not {workers}.")
    if output_format not in (None, *OUTPUT_FORMATS):
        raise MTLSError(
            f"there is no output format {quoted(str(output_format))}. Choose {' or '.join(OUTPUT_FORMATS)}."
        )
    if pretokenized and lines == "wrapped":
        raise MTLSError("--pretokenized takes each line for a sentence, so it cannot go with --lines wrapped.")
    tagger = model if isinstance(model, Tagger) else open_tagger(model, int8, onnx)
    has_fields, characters = tagger.has_fields, tagger.splitter.characters
    if has_fields and label_column is not None:
        raise MTLSError("this model writes its own fields, so --label-column has no use. Leave it out.")
    for label in (label for head in tagger.heads if head.kind != "lemmas" for label in head.labels):
        check_tag(label)
    if label_column is None and (pretokenized or lines):
        format = named_format(file, format) or "text"  # even if it has tabs
    columns = tagger.columns if has_fields else []
    items = read_for_tagging(
        file, format=format, label_column=label_column, field=tagger.field, labels=tagger.labels, columns=columns
    )
    items = unwrapped(items, characters, "sentences" if pretokenized else lines)
    writer = None
    if output_format == "conllu" or (has_fields and output_format is None):
        name = parse_label_column(label_column)
        field = tagger.field.renamed(name) if isinstance(name, str) else tagger.field
        writer = ConlluWriter(columns or [field.conllu_name], characters)
    chunks = _chunks(items, chunk_words, display_name(file))
    first = next(chunks)
    if isinstance(first[0], Block):
        for chunk in chain([first], chunks):
            yield from _tag_blocks(tagger, chunk, writer)
        return
    workers = workers if tagger.is_small_export else 1
    job = partial(_tag_lines, tagger, pretokenized, writer)
    for sentences in in_order(job, chain([first], chunks), workers, lambda lines: lines[-1].pauses):
        yield from map(writer.numbered, sentences) if writer else sentences


def _chunks(items: Iterable[Block | TextLine], chunk_words: int, name: str) -> Iterator[list[Any]]:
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


def _tag_blocks(tagger: Tagger, blocks: list[Block], writer: ConlluWriter | None) -> Iterator[str]:
    if writer is None and tagger.has_fields and not blocks[0].is_conllu:
        raise MTLSError("this file has no place for all of the model's fields. Give --output-format conllu.")
    pairs = zip(blocks, tagger.annotate([block.words for block in blocks]), strict=True)
    if writer is None or blocks[0].is_conllu:
        yield from (block.with_tags(_tabbed(*sentence.fields.values())) for block, sentence in pairs)
    else:
        writer.place_columns(blocks)
        yield from filter(None, (writer.block(block, *sentence.fields.values()) for block, sentence in pairs))


def _tag_lines(tagger: Tagger, pretokenized: bool, writer: ConlluWriter | None, lines: list[TextLine]) -> list[str]:
    split = list(split_lines(lines, tagger.splitter, pretokenized))
    pairs = zip(split, tagger.annotate([one.words for one in split]), strict=True)
    if writer is None:
        return ["\n".join([*_tabbed(one.words, *sentence.fields.values()), "\n"]) for one, sentence in pairs]
    return [writer.split_text(one.line, one.tokens, *sentence.fields.values()) for one, sentence in pairs]


def _tabbed(*columns: list[str]) -> list[str]:
    return list(map("\t".join, zip(*columns, strict=True)))

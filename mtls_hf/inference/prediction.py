"""`predict`: tags plain text or a labelled file as a stream."""

from collections.abc import Iterable, Iterator
from typing import cast

from mtls_hf.data import OUTPUT_FORMATS, Block, TextLine, read_for_tagging
from mtls_hf.data.conversion import ConlluWriter
from mtls_hf.data.formats import named_format
from mtls_hf.data.lines import display_name
from mtls_hf.data.names import LabelColumn, parse_label_column
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.inference.checkpoints import PathLike
from mtls_hf.inference.plain_text import split_lines, unwrapped
from mtls_hf.inference.tagging import Tagger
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
    chunk_words: int = CHUNK_WORDS,
) -> Iterator[str]:
    """Yields the output a sentence at a time, for a file or for standard input.

    Plain text gives `word<TAB>tag` lines. A labelled file comes back with only the tagger's fields changed or added.
    With `output_format="conllu"`, the default for a model of several fields, lemmas or trees, both give CoNLL-U.
    `lines` says whether each line of plain text ends a sentence (`"sentences"`) or not (`"wrapped"`).
    """
    if output_format not in (None, *OUTPUT_FORMATS):
        raise MTLSError(
            f"there is no output format {quoted(str(output_format))}. Choose {' or '.join(OUTPUT_FORMATS)}."
        )
    if pretokenized and lines == "wrapped":
        raise MTLSError("--pretokenized takes each line for a sentence, so it cannot go with --lines wrapped.")
    tagger = model if isinstance(model, Tagger) else Tagger.from_pretrained(model, int8)
    has_fields, characters = tagger.has_fields, tagger.processor.characters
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
    has_words = False
    for chunk in _chunks(items, chunk_words):
        has_words = has_words or any(item.words if isinstance(item, Block) else item.text.strip() for item in chunk)
        if isinstance(chunk[0], Block):
            yield from _tag_blocks(tagger, cast(list[Block], chunk), writer)
        else:
            yield from _tag_lines(tagger, cast(list[TextLine], chunk), pretokenized, writer)
    if not has_words:
        raise MTLSError(f"{display_name(file)} has no words: it is empty, or holds only blank lines and comments.")


def _chunks(items: Iterable[Block | TextLine], chunk_words: int) -> Iterator[list[Block | TextLine]]:
    """Runs of about this many words, or up to a pause. Comments and other columns count too, which bounds memory."""
    chunk, words = [], 0
    for item in items:
        chunk.append(item)
        words += 1 + (len(item.words) + item.characters // 500 if isinstance(item, Block) else len(item.text) // 6)
        if words >= chunk_words or item.pauses:
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk


def _tag_blocks(tagger: Tagger, blocks: list[Block], writer: ConlluWriter | None) -> Iterator[str]:
    if writer is None and tagger.has_fields and not blocks[0].is_conllu:
        raise MTLSError("this file has no place for all of the model's fields. Give --output-format conllu.")
    pairs = zip(blocks, tagger.annotate([block.words for block in blocks]), strict=True)
    if writer is None or blocks[0].is_conllu:
        yield from (block.with_tags(_tabbed(*sentence.fields.values())) for block, sentence in pairs)
    else:
        writer.place_columns(blocks)
        yield from filter(None, (writer.block(block, *sentence.fields.values()) for block, sentence in pairs))


def _tag_lines(tagger: Tagger, lines: list[TextLine], pretokenized: bool, writer: ConlluWriter | None) -> Iterator[str]:
    split = list(split_lines(lines, tagger.processor.splitter, pretokenized))
    for (text, tokens, forms), sentence in zip(split, tagger.annotate([one.words for one in split]), strict=True):
        if writer is None:
            yield "".join(f"{row}\n" for row in _tabbed(forms, *sentence.fields.values())) + "\n"
        else:
            yield writer.split_text(text, tokens, *sentence.fields.values())


def _tabbed(*columns: list[str]) -> list[str]:
    return list(map("\t".join, zip(*columns, strict=True)))

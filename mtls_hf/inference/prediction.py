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
from mtls_hf.inference.plain_text import split_lines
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
    output_format: str = "columns",
    int8: bool = False,
    chunk_words: int = CHUNK_WORDS,
) -> Iterator[str]:
    """Yields the output a sentence at a time, for a file or for standard input.

    Plain text gives `word<TAB>tag` lines. A labelled file comes back with only the tagger's field changed or added.
    With `output_format="conllu"`, both give CoNLL-U.
    """
    if output_format not in OUTPUT_FORMATS:
        raise MTLSError(f"there is no output format {quoted(output_format)}. Choose {' or '.join(OUTPUT_FORMATS)}.")
    tagger = model if isinstance(model, Tagger) else Tagger.from_pretrained(model, int8)
    for label in tagger.labels:
        check_tag(label)
    if label_column is None and pretokenized:
        format = named_format(file, format) or "text"  # even if it has tabs
    items = read_for_tagging(file, format=format, label_column=label_column, field=tagger.field, labels=tagger.labels)
    writer = None
    if output_format == "conllu":
        name = parse_label_column(label_column)
        field = tagger.field.renamed(name) if isinstance(name, str) else tagger.field
        writer = ConlluWriter(field.conllu_name, tagger.processor.characters)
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
    all_tags = tagger.tag([block.words for block in blocks])
    if writer is None or blocks[0].is_conllu:
        yield from map(Block.with_tags, blocks, all_tags)
    else:
        writer.place_columns(blocks)
        yield from filter(None, map(writer.block, blocks, all_tags))


def _tag_lines(tagger: Tagger, lines: list[TextLine], pretokenized: bool, writer: ConlluWriter | None) -> Iterator[str]:
    sentences = list(split_lines(lines, tagger.processor.splitter, pretokenized))
    all_tags = tagger.tag([sentence.words for sentence in sentences])
    for (text, tokens, forms), tags in zip(sentences, all_tags, strict=True):
        if writer is None:
            yield "".join(f"{form}\t{tag}\n" for form, tag in zip(forms, tags, strict=True)) + "\n"
        else:
            yield writer.split_text(text, tokens, tags)

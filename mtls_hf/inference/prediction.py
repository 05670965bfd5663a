"""`predict`: tags plain text or a labelled file as a stream."""

import logging
from collections.abc import Iterable, Iterator
from itertools import count
from typing import cast

from mtls_hf.data import Block, TextLine, read_for_tagging
from mtls_hf.data.formats import OUTPUT_FORMATS, named_format
from mtls_hf.data.names import LabelColumn
from mtls_hf.data.surface import format_conllu
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.inference.checkpoints import PathLike
from mtls_hf.inference.plain_text import split_lines
from mtls_hf.inference.tagging import Tagger

logger = logging.getLogger(__name__)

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

    Plain text gives `word<TAB>tag` lines or CoNLL-U. A labelled file comes back with only its tags changed.
    """
    if output_format not in OUTPUT_FORMATS:
        raise MTLSError(f"there is no output format {quoted(output_format)}. Choose {' or '.join(OUTPUT_FORMATS)}.")
    tagger = model if isinstance(model, Tagger) else Tagger.from_pretrained(model, int8)
    if label_column is None and (pretokenized or output_format == "conllu"):
        format = named_format(file, format) or "text"  # both options say that it is text, even if it has tabs
    items = read_for_tagging(file, format=format, label_column=label_column, field=tagger.field)
    sentence_ids = count(1) if output_format == "conllu" else None
    for number, chunk in enumerate(_chunks(items, chunk_words)):
        if isinstance(chunk[0], Block):
            if number == 0 and label_column is None:
                _warn_of_another_column(tagger, cast(list[Block], chunk))
            yield from _tag_blocks(tagger, cast(list[Block], chunk), as_conllu=sentence_ids is not None)
        else:
            yield from _tag_lines(tagger, cast(list[TextLine], chunk), pretokenized, sentence_ids)


def _chunks(items: Iterable[Block | TextLine], chunk_words: int) -> Iterator[list[Block | TextLine]]:
    """Runs of about this many words. Comments and other columns count a little too, which bounds memory."""
    chunk, words = [], 0
    for item in items:
        chunk.append(item)
        words += 1 + (len(item.words) + item.characters // 500 if isinstance(item, Block) else len(item.text) // 6)
        if words >= chunk_words:
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk


def _warn_of_another_column(tagger: Tagger, blocks: list[Block]) -> None:
    old_tags = {tag for block in blocks for tag in block.tags} - {"", "_"}
    if len(old_tags) > 1 and old_tags.isdisjoint(tagger.labels):
        logger.warning(
            "The tags that are replaced, such as %s, are of another kind than the model's. To keep them, pick another "
            "column with --label-column.",
            quoted(min(old_tags)),
        )


def _tag_blocks(tagger: Tagger, blocks: list[Block], as_conllu: bool) -> Iterator[str]:
    if as_conllu and any(block.words and not block.surface for block in blocks):
        raise MTLSError("--output-format conllu is for plain text. A labelled file keeps its own format.")
    for block, tags in zip(blocks, tagger.tag([block.words for block in blocks]), strict=True):
        yield block.with_tags(tags)


def _tag_lines(
    tagger: Tagger, lines: list[TextLine], pretokenized: bool, sentence_ids: Iterator[int] | None
) -> Iterator[str]:
    sentences = list(split_lines(lines, tagger.processor.splitter, pretokenized))
    all_tags = tagger.tag([sentence.words for sentence in sentences])
    for (text, tokens, forms), tags in zip(sentences, all_tags, strict=True):
        if sentence_ids is None:
            yield "".join(f"{form}\t{tag}\n" for form, tag in zip(forms, tags, strict=True)) + "\n"
        else:
            yield format_conllu(text, tokens, tags, next(sentence_ids), tagger.labels)

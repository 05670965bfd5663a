"""The sentences of a text whose tags, if it has any, are not wanted."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, cast

from mtls_hf.data import Block, TextLine, read_for_tagging
from mtls_hf.data.lines import display_name
from mtls_hf.data.names import LabelColumn
from mtls_hf.errors import MTLSError, located
from mtls_hf.inference.model_files import PathLike
from mtls_hf.split.splitter import Splitter, Token, Word
from mtls_hf.split.wrapping import SAMPLE_LINES, Wrapping, ends_with_stop, find_wrapping
from mtls_hf.text.characters import Characters
from mtls_hf.text.limits import MAX_LINE_CHARACTERS, check_sentence_length, check_text, check_word

_LONG_PARAGRAPH = 20_000  # characters, after which one is ended at the next line that ends with a stop


class SplitSentence(NamedTuple):
    line: str  # which the tokens' offsets point into
    tokens: list[Token]
    words: list[str]


def read_sentences(
    file: PathLike | None,
    splitter: Splitter,
    format: str | None = None,
    pretokenized: bool = False,
    label_column: LabelColumn = None,
) -> Iterator[list[str]]:
    """The words of a labelled file are kept as they are. `None` is standard input."""
    is_empty = True
    items = read_for_tagging(file, format=format or ("text" if pretokenized else None), label_column=label_column)
    for item in unwrapped(items, splitter.characters, "sentences" if pretokenized else None):
        for sentence in [item] if isinstance(item, Block) else split_lines([item], splitter, pretokenized):
            if sentence.words:
                is_empty = False
                yield sentence.words
    if is_empty:
        raise MTLSError(f"{display_name(file)} has no words.")


def unwrapped(
    items: Iterator[Block | TextLine], characters: Characters, lines: str | None
) -> Iterator[Block | TextLine]:
    """With the lines of wrapped text joined into paragraphs. The first lines decide that, unless `lines` does."""
    sample, size = [], 0
    for item in items:
        sample.append(item)
        size += 0 if isinstance(item, Block) else len(item.text)
        if isinstance(item, Block) or item.pauses or len(sample) == SAMPLE_LINES or size > _LONG_PARAGRAPH:
            break
    texts = [item.text for item in sample if isinstance(item, TextLine)]
    wrapping, items = find_wrapping(texts, characters, lines), chain(sample, items)
    yield from _paragraphs(cast(Iterator[TextLine], items), wrapping) if texts and wrapping else items


def _paragraphs(lines: Iterator[TextLine], wrapping: Wrapping) -> Iterator[TextLine]:
    text, location, last = "", "", ""
    for line in lines:
        is_long = len(text) > _LONG_PARAGRAPH and ends_with_stop(last)
        if wrapping.joins(last, line.text) and not is_long and len(text) + len(line.text) < MAX_LINE_CHARACTERS:
            text += wrapping.separator(last, line.text) + line.text.strip()
        else:
            yield from [TextLine(text, location, line.pauses and not line.text.strip())] if text else ()
            text, location = line.text.strip(), line.location
        last = line.text
    yield TextLine(text, location)


def split_lines(lines: list[TextLine], splitter: Splitter, pretokenized: bool) -> Iterator[SplitSentence]:
    """A refusal names its line."""
    splits = map(_split_at_spaces, lines) if pretokenized else _split(splitter, lines)
    for line, tokens in zip(lines, splits, strict=True):
        for sentence in [tokens] if pretokenized and tokens else splitter.group(line.text, tokens):
            words = [word.text for token in sentence for word in token.words]
            with located(line.location):
                check_sentence_length(len(words))
            yield SplitSentence(line.text, sentence, words)


def _split(splitter: Splitter, lines: list[TextLine]) -> list[list[Token]]:
    try:
        return splitter.split_many([line.text for line in lines])
    except MTLSError:
        for line in lines:  # again, one by one, to name the line
            with located(line.location):
                splitter.split(line.text)
        raise


def _split_at_spaces(line: TextLine) -> list[Token]:
    words = [Word(match[0], *match.span()) for match in re.finditer(r"\S+", line.text)]
    with located(line.location):
        check_text(line.text)
        for word in words:
            check_word(word.text)
    return [Token(word.start, word.end, (word,)) for word in words]

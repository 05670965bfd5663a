"""The sentences of a text whose tags, if it has any, are not wanted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mtls_hf.data import Block, TextLine, read_for_tagging
from mtls_hf.data.lines import display_name
from mtls_hf.data.names import LabelColumn
from mtls_hf.errors import MTLSError, located
from mtls_hf.inference.checkpoints import PathLike
from mtls_hf.split.sentences import group_sentences
from mtls_hf.split.splitter import Splitter, Token, Word
from mtls_hf.text.limits import check_sentence_length, check_text, check_word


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
    for item in read_for_tagging(file, format=format or ("text" if pretokenized else None), label_column=label_column):
        for sentence in [item] if isinstance(item, Block) else split_lines([item], splitter, pretokenized):
            if sentence.words:
                is_empty = False
                yield sentence.words
    if is_empty:
        raise MTLSError(f"{display_name(file)} has no words.")


def split_lines(lines: list[TextLine], splitter: Splitter, pretokenized: bool) -> Iterator[SplitSentence]:
    """A refusal names its line."""
    splits = map(_split_at_spaces, lines) if pretokenized else _split(splitter, lines)
    for line, tokens in zip(lines, splits, strict=True):
        for sentence in [tokens] if pretokenized and tokens else group_sentences(line.text, tokens):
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

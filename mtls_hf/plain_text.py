"""The sentences of a text whose tags, if it has any, are not wanted."""

from collections.abc import Iterator

from .checkpoints import PathLike
from .data import Block, TextLine, read_for_tagging
from .data.lines import display_name
from .data.names import LabelColumn
from .errors import MTLSError, located
from .limits import check_sentence_length, check_word
from .splitting import Splitter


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
        for words in filter(None, [item.words] if isinstance(item, Block) else _split(item, splitter, pretokenized)):
            is_empty = False
            yield words
    if is_empty:
        raise MTLSError(f"{display_name(file)} has no words.")


def _split(line: TextLine, splitter: Splitter, pretokenized: bool) -> list[list[str]]:
    with located(line.location):
        if pretokenized:
            sentences = [line.text.split()]
            for word in sentences[0]:
                check_word(word)
        else:
            sentences = [[w.text for token in tokens for w in token.words] for tokens in splitter.sentences(line.text)]
        check_sentence_length(max(map(len, sentences), default=0))
    return sentences

"""The sentences of an unlabelled text, for training on."""

from collections.abc import Iterator

from .checkpoints import PathLike
from .data import read_lines
from .errors import MTLSError, located, quoted
from .limits import check_sentence_length
from .splitting import Splitter


def read_sentences(text: PathLike, splitter: Splitter) -> Iterator[list[str]]:
    is_empty = True
    for line in read_lines(text):
        with located(line.location):
            sentences = [[w.text for token in tokens for w in token.words] for tokens in splitter.sentences(line.text)]
            check_sentence_length(max(map(len, sentences), default=0))
        is_empty = is_empty and not sentences
        yield from sentences
    if is_empty:
        raise MTLSError(f"{quoted(str(text), 200)} has no words.")

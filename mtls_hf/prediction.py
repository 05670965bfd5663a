"""`predict`: tags plain text or a labelled file as a stream."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

from .checkpoints import PathLike
from .data import Block, TextLine, read_for_tagging
from .data.names import LabelColumn
from .data.surface import format_conllu
from .errors import MTLSError, located, quoted
from .evaluation import usual_label_column
from .limits import check_sentence_length, check_text, check_word
from .splitting import Token, Word
from .tagging import Tagger

OUTPUT_FORMATS = ("columns", "conllu")
CHUNK_WORDS = 4000  # tagged together, so that sentences of like length can share a batch
_CHUNK_CHARACTERS = 1_000_000


class _Pending(NamedTuple):
    words: list[str]
    write: Callable[[list[str]], str]
    characters: int = 0  # of other text that waits in memory with it


def predict(
    model: PathLike | Tagger,
    file: PathLike | None = None,
    *,
    format: str | None = None,
    label_column: LabelColumn = None,
    pretokenized: bool = False,
    output_format: str = "columns",
    chunk_words: int = CHUNK_WORDS,
) -> Iterator[str]:
    """Yields the output a sentence at a time, for a file or for standard input.

    Plain text gives `word<TAB>tag` lines or CoNLL-U. A labelled file comes back with only its tags changed.
    """
    if output_format not in OUTPUT_FORMATS:
        raise MTLSError(
            f"there is no output format {quoted(output_format)}. Choose one of {', '.join(OUTPUT_FORMATS)}."
        )
    tagger = model if isinstance(model, Tagger) else Tagger.from_pretrained(model)
    items = read_for_tagging(file, format=format, label_column=label_column or usual_label_column(tagger, file, format))
    return _tag_in_chunks(tagger, _pending(tagger, items, pretokenized, output_format == "conllu"), chunk_words)


def _pending(
    tagger: Tagger, items: Iterable[Block | TextLine], pretokenized: bool, as_conllu: bool
) -> Iterator[_Pending]:
    sentence_ids = count(1)
    for item in items:
        if isinstance(item, Block):
            if as_conllu and item.words and not item.surface:
                raise MTLSError("--output-format conllu is for plain text. A labelled file keeps its own format.")
            yield _Pending(item.words, item.with_tags, item.characters)
            continue
        with located(item.location):
            sentences = _split_at_spaces(item.text) if pretokenized else tagger.processor.splitter.sentences(item.text)
            for tokens in sentences:
                words = [word.text for token in tokens for word in token.words]
                check_sentence_length(len(words))
                write: Callable[[list[str]], str] = partial(_columns, words)
                if as_conllu:
                    write = partial(
                        format_conllu, item.text, tokens, sentence_id=next(sentence_ids), tag_set=tagger.labels
                    )
                yield _Pending(words, write, tokens[-1].end - tokens[0].start)


def _split_at_spaces(line: str) -> list[list[Token]]:
    check_text(line)
    tokens = [Token(*match.span(), (Word(match[0], *match.span()),)) for match in re.finditer(r"\S+", line)]
    for token in tokens:
        check_word(token.words[0].text)
    return [tokens] if tokens else []


def _columns(words: list[str], tags: list[str]) -> str:
    return "".join(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True)) + "\n"


def _tag_in_chunks(tagger: Tagger, pending: Iterable[_Pending], chunk_words: int) -> Iterator[str]:
    def tagged(chunk: list[_Pending]) -> Iterator[str]:
        for item, tags in zip(chunk, tagger.tag([item.words for item in chunk]), strict=True):
            yield item.write(tags)

    chunk: list[_Pending] = []
    words = characters = 0
    for item in pending:
        chunk.append(item)
        words, characters = words + len(item.words), characters + item.characters
        if words >= chunk_words or characters >= _CHUNK_CHARACTERS:
            yield from tagged(chunk)
            chunk, words, characters = [], 0, 0
    yield from tagged(chunk)

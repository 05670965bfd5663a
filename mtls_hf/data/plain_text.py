"""The sentences of a text whose tags, if it has any, are not wanted."""

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import Any

from mtls_hf.data import Block, TextLine, read_for_tagging
from mtls_hf.data.datasets import is_dataset_file
from mtls_hf.data.detect.foreign import refuse_foreign_format
from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.data.documents.passages import Wishes, place_of
from mtls_hf.data.documents.registry import document_paragraphs
from mtls_hf.data.formats.registry import named_format
from mtls_hf.data.lines import open_lines
from mtls_hf.data.surface import written_text
from mtls_hf.errors import MTLSError, located
from mtls_hf.files import PathLike, display_name
from mtls_hf.heads.base import Head
from mtls_hf.split.line_joining import Paragraph, join_lines
from mtls_hf.split.splitter import Splitter
from mtls_hf.split.wrapping import RawLine
from mtls_hf.text.characters import Characters
from mtls_hf.text.document import Document
from mtls_hf.text.limits import check_sentence_length, check_text, check_word
from mtls_hf.text.word_boundaries import Token, Word

CHUNK_WORDS = 4000  # tagged together, so that sentences of like length can share a batch


class NoWordsError(MTLSError):
    """Among several files, one without words is no failure."""


@dataclass(frozen=True)
class Reading:
    """How to read a file for its words."""

    format: str | None = None
    label_column: LabelColumn = None
    pretokenized: bool = False
    lines: str | None = None
    text_column: str | int | None = None  # of a table that has a text in each row: its name, or its number from 1

    def __post_init__(self) -> None:
        if self.pretokenized and self.lines == "wrapped":
            raise MTLSError("--pretokenized takes each line for a sentence, so it cannot go with --lines wrapped.")

    @property
    def line_kind(self) -> str | None:
        return "sentences" if self.pretokenized else self.lines

    def items(
        self, file: PathLike | None, characters: Characters, heads: Sequence[Head] = ()
    ) -> Iterator[Block | Paragraph]:
        """The blocks of a labelled file, or the paragraphs of a text or a document. `None` is standard input."""
        has_words = False
        for item in self._items(file, characters, heads):
            has_words = has_words or bool(item.words if isinstance(item, Block) else item.text.strip())
            yield item
        if not has_words:
            raise NoWordsError(
                f"{display_name(file)} has no words: it is empty, or holds only blank lines and comments."
            )

    def _items(self, file: PathLike | None, characters: Characters, heads: Sequence[Head]) -> Iterator[Any]:
        wishes = Wishes(characters, self.text_column, self.lines == "wrapped", self.pretokenized)
        if paragraphs := document_paragraphs(file, self.format, wishes, self.label_column is not None):
            return paragraphs
        is_named = named_format(file, self.format) or (file and is_dataset_file(file))
        if self.line_kind and self.label_column is None and not is_named:  # text, even if it has tabs
            read = refuse_foreign_format(open_lines(file, notice_pauses=True))
            lines = (RawLine(line.text + line.ending, line.location, line.pauses) for line in read)
            return map(_placed, join_lines(lines, characters, self.line_kind))
        items: Iterator[Any] = read_for_tagging(file, format=self.format, label_column=self.label_column, heads=heads)
        first = list(islice(items, 1))
        items = chain(first, items)
        if not first or isinstance(first[0], Block):
            return items
        lines = (RawLine(line.text + line.after, line.location, line.pauses) for line in items)
        return map(_placed, _of_records(items) if first[0].record else join_lines(lines, characters, self.line_kind))

    def split(self, paragraphs: Sequence[Paragraph], splitter: Splitter) -> list[Document]:
        """A document for each. A refusal names its line."""
        splits = map(_split_at_spaces, paragraphs) if self.pretokenized else _split(splitter, paragraphs)
        documents = []
        for paragraph, sentences in zip(paragraphs, splits, strict=True):
            documents.append(document := Document.of_tokens(paragraph.text, sentences))
            with located(paragraph.location):
                check_sentence_length(max((len(sentence.words) for sentence in document), default=0))
        return documents


def text_of(items: Iterable[Block | Paragraph]) -> str:
    """About as it was written, which is enough to tell its language."""
    return "\n".join(
        item.text if isinstance(item, Paragraph) else written_text(item.surface) or " ".join(item.words)
        for item in items
    )


def in_chunks(items: Iterable[Block | Paragraph], chunk_words: int) -> Iterator[list[Any]]:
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


def read_sentences(
    file: PathLike | None,
    splitter: Splitter,
    format: str | None = None,
    pretokenized: bool = False,
    label_column: LabelColumn = None,
    on_block: Callable[[Block], None] = lambda block: None,
) -> Iterator[list[str]]:
    """The words of a labelled file are kept as they are. `None` is standard input."""
    reading = Reading(format, label_column, pretokenized)
    for item in reading.items(file, splitter.characters):
        if isinstance(item, Paragraph):
            yield from (sentence.words for sentence in reading.split([item], splitter)[0])
        elif item.words:
            on_block(item)
            yield item.words


def _placed(paragraph: Paragraph) -> Paragraph:
    paragraph.place = place_of(paragraph.location)
    if not paragraph.record:
        start, end = paragraph.in_source(0, len(paragraph.text))
        paragraph.place |= {"start": paragraph.start + start, "end": paragraph.start + end}
    return paragraph


def _of_records(lines: Iterator[TextLine]) -> Iterator[Paragraph]:
    start = 0
    for line in lines:
        yield Paragraph(line.text, line.text, line.location, start, True, line.pauses, line.record)
        start += len(line.text)


def _split(splitter: Splitter, paragraphs: Sequence[Paragraph]) -> list[list[list[Token]]]:
    try:
        return splitter.sentences_of([paragraph.text for paragraph in paragraphs])
    except MTLSError:
        for paragraph in paragraphs:  # again, one by one, to name the line
            with located(paragraph.location):
                splitter.split(paragraph.text)
        raise


def _split_at_spaces(line: Paragraph) -> list[list[Token]]:
    words = [Word(match[0], *match.span()) for match in re.finditer(r"\S+", line.text)]
    with located(line.location):
        check_text(line.text)
        for word in words:
            check_word(word.text)
    breaks = [match.start() for match in re.finditer("\n", line.text)] if line.is_cited else []
    sentences = groupby(words, lambda word: bisect(breaks, word.start))
    return [[Token(word.start, word.end, (word,)) for word in own] for _, own in sentences]

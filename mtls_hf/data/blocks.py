"""Sentences that remember the text around their tags, so that a file can be written back with only those changed."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mtls_hf.data.lines import MAX_WORDLESS_LINES, Line
from mtls_hf.errors import MTLSError
from mtls_hf.text.limits import check_sentence_length, check_word
from mtls_hf.text.sentence import SurfaceToken

MAX_SENTENCE_CHARACTERS = 50_000_000


@dataclass
class Block:
    """A stretch of a labelled file: one sentence with the lines around it, or only such lines."""

    words: list[str]
    tags: list[str]  # as in the file, and empty for a word that has none
    lines: list[Line] = field(repr=False)  # the line of each word
    characters: int  # the length of the stretch
    write: Callable[[list[str]], str] = field(repr=False)
    surface: list[SurfaceToken] = field(default_factory=list)

    def with_tags(self, tags: list[str]) -> str:
        """The stretch exactly as it was, with these tags for its words."""
        if len(tags) != len(self.words):
            raise ValueError(f"{len(tags)} tags for {len(self.words)} words")
        return self.write(tags)


class WordRow(NamedTuple):
    """A line that holds one word."""

    line: Line
    word: str
    tag: str
    tag_span: tuple[int, int]  # in `line.text`
    spell_tag: Callable[[str], str] = str  # adds the quotes or separators that a new tag needs there
    starts_sentence: bool = False
    surface: SurfaceToken | None = None

    def with_tag(self, tag: str) -> str:
        line, (start, end) = self.line, self.tag_span
        if tag == clean_tag(self.tag):
            return line.raw
        return line.mark + line.text[:start] + self.spell_tag(tag) + line.text[end:] + line.ending


class OtherRow(NamedTuple):
    """A line that holds no word, such as a comment, a header or a blank line."""

    line: Line
    ends_sentence: bool = False


Row = WordRow | OtherRow


def clean_tag(tag: str) -> str:
    return unicodedata.normalize("NFC", tag).strip()


def group_rows(rows: Iterable[Row]) -> Iterator[Block]:
    """Gathers the rows of a format with one word a line into sentences."""
    pending: list[Row] = []
    words = characters = 0
    for row in rows:
        if words and (row.starts_sentence if isinstance(row, WordRow) else row.ends_sentence):
            yield _block(pending, characters)
            pending, words, characters = [], 0, 0
        pending.append(row)
        characters += len(row.line.text) + 1
        if isinstance(row, WordRow):
            words += 1
            try:
                check_word(row.word)
                check_sentence_length(words)
            except MTLSError as error:
                raise row.line.error(error) from None
        elif len(pending) - words > MAX_WORDLESS_LINES:
            raise row.line.error(f"more than {MAX_WORDLESS_LINES:,} lines without a word. Remove them.")
        if characters > MAX_SENTENCE_CHARACTERS:
            raise row.line.error(
                f"a sentence of more than {MAX_SENTENCE_CHARACTERS:,} characters, with its comments and other "
                "columns. Are the sentence breaks missing?"
            )
    if pending:
        yield _block(pending, characters)


def _block(rows: list[Row], characters: int) -> Block:
    def write(tags: list[str]) -> str:
        remaining = iter(tags)
        return "".join(row.with_tag(next(remaining)) if isinstance(row, WordRow) else row.line.raw for row in rows)

    word_rows = [row for row in rows if isinstance(row, WordRow)]
    return Block(
        words=[row.word for row in word_rows],
        tags=[clean_tag(row.tag) for row in word_rows],
        lines=[row.line for row in word_rows],
        characters=characters,
        write=write,
        surface=[row.surface for row in word_rows if row.surface],
    )


def cell_span(cells: list[str], column: int) -> tuple[int, int]:
    """Where a cell's content lies in the line that was split into `cells`, less the white space around it."""
    start, cell = sum(map(len, cells[:column])) + column, cells[column]
    start += len(cell) - len(cell.lstrip())
    return start, start + len(cell.strip())

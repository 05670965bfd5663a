"""Sentences that remember the text around their tags, so that a file can be written back with only those changed."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from mtls_hf.data.lines import MAX_WORDLESS_LINES, Line
from mtls_hf.errors import located
from mtls_hf.text.limits import MAX_SENTENCE_WORDS, MAX_WORD_CHARACTERS, check_sentence_length, check_word
from mtls_hf.text.sentence import SurfaceToken

MAX_SENTENCE_CHARACTERS = 50_000_000

Columns = dict[str | int, Sequence[str]]  # by name, or else by number from 1; each has a value for every word
NewValues = Mapping[str, Sequence[str]]  # by the names of the heads' columns


@dataclass
class Block:
    """A stretch of a labelled file: one sentence with the lines around it, or only such lines."""

    words: list[str]
    lines: list[Line] = field(repr=False)  # the line of each word
    characters: int  # the length of the stretch
    write: Callable[[NewValues], str] = field(repr=False)
    surface: list[SurfaceToken] = field(default_factory=list)
    read_columns: Callable[[], Columns] = field(default=dict, repr=False)  # all but the words and the IDs
    places: Mapping[str, str | int] = field(default_factory=dict)  # among those, the key of each wanted field
    is_usual_column: bool = False  # that which a file without names has its tags in
    first_without_column: int | None = None  # the word whose line ends before the tags
    comments: list[str] = field(default_factory=list)
    is_conllu: bool = False
    pauses: bool = False  # nothing more has come through the pipe yet

    @property
    def tag_column(self) -> str | int | None:
        return next(iter(self.places.values()), None)

    def with_fields(self, fields: NewValues) -> str:
        """The stretch exactly as it was, with these values for its words in some or all columns of the heads."""
        for values in fields.values():
            if len(values) != len(self.words):
                raise ValueError(f"{len(values)} tags for {len(self.words)} words")
        return self.write(fields)


class Heading(NamedTuple):
    """What the rows of a file have in common. Columns are counted from 0."""

    keys: Mapping[int, str | int] = {}  # of the cells that say something about a word
    places: Mapping[str, int] = {}  # the column of each wanted field that the file has
    added: Mapping[str, str] = {}  # for each of the others, the name of its new column
    is_usual_column: bool = False

    @property
    def tag_column(self) -> int | None:
        return next(iter(self.places.values()), None)


class WordRow(NamedTuple):
    """A line that holds one word."""

    line: Line
    heading: Heading
    values: Sequence[str]
    word: str
    filled: Callable[[Mapping[str, str]], str]  # the line's text, with a new value for each field
    starts_sentence: bool = False
    surface: SurfaceToken | None = None


class OtherRow(NamedTuple):
    """A line that holds no word, such as a comment, a header or a blank line."""

    line: Line
    ends_sentence: bool = False
    is_comment: bool = False


Row = WordRow | OtherRow


def clean_tag(tag: str) -> str:
    return unicodedata.normalize("NFC", tag).strip()


def wordless_block(text: str) -> Block:
    return Block([], [], len(text), lambda _: text)


def group_rows(rows: Iterable[Row]) -> Iterator[Block]:
    """Gathers the rows of a format with one word a line into sentences."""
    pending: list[Row] = []
    words = characters = 0
    for row in rows:
        if row.line.is_piped and isinstance(row, OtherRow) and row.ends_sentence and (words or not pending):
            yield _block([*pending, row], characters)  # with its blank line, which the other program may wait for
            pending, words, characters = [], 0, 0
            continue
        if words and (row.starts_sentence if isinstance(row, WordRow) else row.ends_sentence):
            # The comments of a sentence come before its first word.
            cut = 1 + max(index for index, earlier in enumerate(pending) if isinstance(earlier, WordRow))
            yield _block(pending[:cut], characters)
            pending, words, characters = pending[cut:], 0, 0
        pending.append(row)
        characters += len(row.line.text) + 1
        if isinstance(row, WordRow):
            words += 1
            if len(row.word) > MAX_WORD_CHARACTERS or words > MAX_SENTENCE_WORDS:
                with located(row.line.location):
                    check_word(row.word)
                    check_sentence_length(words)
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
    word_rows = [row for row in rows if isinstance(row, WordRow)]
    heading = word_rows[0].heading if word_rows else Heading()
    keys, tag_column = heading.keys, heading.tag_column

    def write(fields: NewValues) -> str:
        new = (dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True))
        texts = (row.filled(next(new)) if isinstance(row, WordRow) else row.line.text for row in rows)
        return "".join(row.line.mark + text + row.line.ending for row, text in zip(rows, texts, strict=True))

    def read_columns() -> Columns:
        columns = list(zip_longest(*(row.values for row in word_rows), fillvalue=""))
        return {key: columns[index] if index < len(columns) else [""] * len(word_rows) for index, key in keys.items()}

    short_rows = (n for n, row in enumerate(word_rows) if tag_column is not None and tag_column >= len(row.values))
    return Block(
        words=[row.word for row in word_rows],
        lines=[row.line for row in word_rows],
        characters=characters,
        write=write,
        surface=[row.surface for row in word_rows if row.surface],
        read_columns=read_columns,
        is_usual_column=heading.is_usual_column,
        first_without_column=next(short_rows, None),
        comments=[row.line.text for row in rows if isinstance(row, OtherRow) and row.is_comment],
        pauses=rows[-1].line.pauses,
        places={name: keys[column] for name, column in heading.places.items()},
    )


def with_content(cell: str, content: str) -> str:
    """The white space around the old content stays."""
    start = len(cell) - len(cell.lstrip())
    return cell[:start] + content + cell[start + len(cell.strip()) :]


def spliced(text: str, changes: Iterable[tuple[tuple[int, int], str]]) -> str:
    """With each of these stretches replaced."""
    pieces, position = [], 0
    for (start, end), new in sorted(changes, key=lambda change: change[0]):
        pieces += [text[position:start], new]
        position = end
    return "".join(pieces) + text[position:]

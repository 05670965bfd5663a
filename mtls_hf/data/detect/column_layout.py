"""Works out from the first rows of a file with one word a line how its columns are separated, and what each holds."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from mtls_hf.data.blocks import Heading
from mtls_hf.data.cells import in_quotes, is_quoted, spaced_cells, unquoted
from mtls_hf.data.detect.column_choice import named_heading, unnamed_heading
from mtls_hf.data.detect.names import (
    NO_TAG,
    find_word_column,
    is_entity_tag,
    is_tag_name,
    is_well_known_tag,
    looks_like_tag,
)
from mtls_hf.data.lines import LOOK_AHEAD_LINES, Line
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, located, quoted


@dataclass(frozen=True)
class Cells:
    """How a line is split."""

    tabs: bool
    are_quoted: bool = False

    def split(self, text: str) -> list[str]:
        """As typed, with any empty cells at the end."""
        return text.split("\t") if self.tabs else [cell[0] for cell in spaced_cells(text, self.are_quoted)]

    def unquoted(self, cells: list[str]) -> list[str]:
        return list(map(unquoted, cells)) if self.are_quoted else cells

    def spelt(self, value: str) -> str:
        if " " in value and not (self.tabs or self.are_quoted):
            raise MTLSError(f"the tag {quoted(value)} holds a space. Separate the file's columns with tabs.")
        return in_quotes(value) if self.are_quoted else value

    def values(self, text: str) -> list[str]:
        """Up to the last that is not blank."""
        values = self.unquoted(self.split(text.rstrip() if self.tabs else text))
        while len(values) > 1 and not values[-1]:
            values.pop()
        return values


@dataclass(frozen=True)
class ColumnLayout:
    cells: Cells
    width: int
    word_column: int
    heading: Heading
    header: Line | None = None


def find_cells(lines: Sequence[Line]) -> Cells:
    texts = [line.text for line in lines]
    has_spaces = any(" " in text.strip() for text in texts)
    tabs = any("\t" in text.rstrip() for text in texts) or not has_spaces
    # Words may be in quotes for their own sake, but tags are not.
    rows = [Cells(tabs, are_quoted=True).split(text.rstrip()) for text in texts]
    tags = [row[-1].strip() for row in rows if len(row) > 1]
    return Cells(tabs, 2 * sum(map(is_quoted, tags)) > len(tags))


def find_column_layout(sample: Sequence[Line], request: Request, iob2: bool) -> ColumnLayout:
    cells = find_cells(sample)
    all_rows = [cells.values(line.text) for line in sample]
    names = all_rows.pop(0) if starts_with_header(all_rows[:LOOK_AHEAD_LINES]) else None
    rows = all_rows[:LOOK_AHEAD_LINES]
    width = len(names) if names else find_width(all_rows, request)
    word_column = int((iob2 or width > 2) and _is_numbered(rows, iob2))
    width = max(width, word_column + 2)
    is_fixed = iob2 and word_column == 1
    usual = 2 if is_fixed else width - 1
    if names:
        word_column = find_word_column(names) or 0
    elif width == 2 and request.column in (None, 1) and _are_tags_first(rows):
        word_column, usual = 1, 0
    first = 0 if names or usual == 0 else word_column
    samples = {c: [row[c] for row in all_rows if c < len(row)] for c in range(first, width) if c != word_column}
    with located(sample[0].location):
        if names:
            return ColumnLayout(
                cells, width, word_column, named_heading(names, samples, word_column, request), sample[0]
            )
        heading = unnamed_heading(samples, word_column, usual, width, request, may_be_nested=not is_fixed)
    return ColumnLayout(cells, width, word_column, heading)


def find_width(rows: Sequence[Sequence[str]], request: Request) -> int:
    """That of most rows, without their empty cells. A last column that few rows fill counts if it holds tags."""
    # A tie goes to the wider rows: a lost tag is likelier than a stray one.
    width = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])[0]
    beyond = [row[width].strip() for row in rows if len(row) > width]
    if beyond and (request.column == width + 1 or all(tag in NO_TAG or is_well_known_tag(tag) for tag in beyond)):
        # A word with a space in it pushes its tag on too, but then the usual column has such tags as well.
        usual = [row[-1].strip() for row in rows if len(row) == width]
        return width + (request.column == width + 1 or set(beyond).isdisjoint(usual))
    return width


def names_columns(cells: Sequence[str]) -> bool:
    return find_word_column(cells) is not None and any(map(is_tag_name, cells))


def starts_with_header(rows: list[list[str]]) -> bool:
    """Tags recur in their column, and the names in a header do not."""
    if len(rows) < 2 or not names_columns(rows[0]) or 2 * sum(len(row) == len(rows[0]) for row in rows[1:]) < len(rows):
        return False
    return not any(row[-1] == rows[0][-1] for row in rows[1:])


def _are_tags_first(rows: list[list[str]]) -> bool:
    is_last_a_tag = 2 * sum(looks_like_tag(row[-1]) for row in rows) >= len(rows)
    tags = [row[0] for row in rows if row[0] not in NO_TAG]
    return len(rows) > 1 and bool(tags) and all(map(is_well_known_tag, tags)) and not is_last_a_tag


def _is_numbered(rows: list[list[str]], iob2: bool) -> bool:
    """Whether the first column numbers the words or the sentences."""
    numbers = [int(row[0]) for row in rows if re.fullmatch(r" *\d{1,9} *", row[0])]
    if iob2:
        return 2 * len(numbers) > len(rows) and not all(len(row) == 2 and is_entity_tag(row[1]) for row in rows)
    in_order = all(after in (0, 1, before, before + 1) for before, after in pairwise(numbers))
    return len(numbers) == len(rows) > 1 and in_order

"""One word a line, in columns separated by tabs or spaces, as in CoNLL-2003, WikiANN and Universal NER."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from mtls_hf.data.blocks import OtherRow, Row, WordRow, cell_span
from mtls_hf.data.lines import Line, look_ahead
from mtls_hf.data.names import (
    UNIVERSAL_TAGS,
    LabelColumn,
    find_tag_column,
    find_word_column,
    is_entity_tag,
    is_tag_name,
    is_well_known_tag,
    looks_like_tag,
    numbered_column,
)
from mtls_hf.data.treebank import is_comment
from mtls_hf.errors import MTLSError, quoted

_NOT_SPACES = re.compile("[^ \t]+")


def column_rows(lines: Iterator[Line], label_column: LabelColumn, *, iob2: bool = False) -> Iterator[Row]:
    def holds_word(line: Line) -> bool:
        return _is_content(line) and not (iob2 and _is_iob2_comment(line))

    # The layout is taken from the first word on, however many comments come before it.
    for line in lines:
        if holds_word(line):
            break
        yield OtherRow(line)
    else:
        return
    first = line
    head, lines = look_ahead(lines)
    sample = [line.text for line in (first, *head) if holds_word(line)]
    tabs = any("\t" in text.rstrip() for text in sample) or not any(" " in text.strip() for text in sample)
    rows = [_split(text, tabs) for text in sample]
    header = rows.pop(0) if _starts_with_header(rows) else None
    # A tie goes to the wider rows: a lost tag is likelier than a stray one.
    width = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])[0]
    word_column = int((iob2 or width > 2) and _is_numbered(rows, iob2))
    width = max(width, word_column + 2)
    tag_column = 2 if iob2 and word_column else width - 1
    try:
        if header:
            word_column = find_word_column(header) or 0
            tag_column = find_tag_column(header, label_column, word_column) or 0
        elif width == 2 and label_column in (None, 1) and _are_tags_first(rows):
            word_column, tag_column = 1, 0
        elif label_column is not None:
            tag_column = numbered_column(label_column, width, word_column)
    except MTLSError as error:
        raise first.error(error) from None

    def word_row(line: Line) -> WordRow:
        cells = _split(line.text, tabs)
        if tabs and len(cells) < width:
            cells = line.text.split("\t")[:width]  # the last cells may be there, but empty
        if len(cells) != width:
            raise _width_error(line, len(cells), width, tabs)
        if tabs:
            return WordRow(line, cells[word_column], cells[tag_column], cell_span(cells, tag_column))
        span = list(_NOT_SPACES.finditer(line.text))[tag_column].span()
        return WordRow(line, cells[word_column], cells[tag_column], span, _without_spaces)

    yield OtherRow(first) if header else word_row(first)
    for line in lines:
        yield word_row(line) if holds_word(line) else OtherRow(line, ends_sentence=not is_comment(line))


def may_be_columns(line: Line) -> bool:
    """False for most first lines of prose, which can then be tagged without waiting for more."""
    cells = line.text.split()
    return (
        "\t" in line.text
        or not _is_content(line)
        or is_comment(line)
        or looks_like_tag(cells[-1])
        or _names_columns(cells)
    )


def are_surely_columns(head: list[Line]) -> bool:
    """Whether the first lines have equally many tab-separated columns, or end in well-known tags."""
    sample = [line.text for line in head if _is_content(line)]
    if any("\t" in text.strip() for text in sample):
        widths, trimmed_widths = ({trim(text).count("\t") for text in sample} for trim in (str, str.rstrip))
        ends_in_prose = 2 * sum(len(text.split("\t")[-1].split()) > 1 for text in sample) > len(sample)
        return 1 in (len(widths), len(trimmed_widths)) and not ends_in_prose
    rows = [_split(text, tabs=False) for text in sample]
    rows = rows[_starts_with_header(rows) :]
    if len(rows) < 2 or len(rows[0]) < 2 or len(set(map(len, rows))) > 1:
        return False
    tags = {row[-1] for row in rows}
    if all(map(is_entity_tag, tags)):
        return "O" in tags or all(map(str.isupper, tags))
    return len(tags) > 1 and tags <= UNIVERSAL_TAGS


def seem_unlabelled(head: list[Line]) -> bool:
    """Whether the first lines are prose or a bare list of words."""
    sample = [line.text for line in head if _is_content(line)]
    if not sample or any("\t" in text.strip() for text in sample):
        return False
    if _starts_with_header([_split(text, tabs=False) for text in sample]):
        return False
    tags = [cells[-1] for text in sample if len(cells := _split(text, tabs=False)) > 1]
    if 2 * sum(map(looks_like_tag, tags)) >= len(sample):
        return False
    widths = Counter(len(_split(text, tabs=False)) for text in sample)
    width, count = widths.most_common(1)[0]
    return width < 2 or count < 0.9 * len(sample) or len(set(tags)) == len(tags)


def _names_columns(cells: list[str]) -> bool:
    return find_word_column(cells) is not None and any(map(is_tag_name, cells))


def _starts_with_header(rows: list[list[str]]) -> bool:
    """Tags recur in their column, and the names in a header do not."""
    if (
        len(rows) < 2
        or not _names_columns(rows[0])
        or 2 * sum(len(row) == len(rows[0]) for row in rows[1:]) < len(rows)
    ):
        return False
    return not any(row[-1] == rows[0][-1] for row in rows[1:])


def _are_tags_first(rows: list[list[str]]) -> bool:
    is_last_a_tag = 2 * sum(looks_like_tag(row[-1]) for row in rows) >= len(rows)
    return len(rows) > 1 and all(is_well_known_tag(row[0]) for row in rows) and not is_last_a_tag


def _is_content(line: Line) -> bool:
    return not line.is_blank and not line.text.startswith("-DOCSTART-")


def _is_iob2_comment(line: Line) -> bool:
    """In a file without word numbers, `#` and a tag is a word."""
    cells = line.text.split()
    return is_comment(line) and not (is_entity_tag(cells[-1]) and ("\t" in line.text or len(cells) == 2))


def _split(text: str, tabs: bool) -> list[str]:
    return text.rstrip().split("\t") if tabs else _NOT_SPACES.findall(text)


def _is_numbered(rows: list[list[str]], iob2: bool) -> bool:
    """Whether the first column numbers the words or the sentences."""
    numbers = [int(row[0]) for row in rows if re.fullmatch(r" *\d{1,9} *", row[0])]
    if iob2:
        return 2 * len(numbers) > len(rows) and not all(len(row) == 2 and is_entity_tag(row[1]) for row in rows)
    in_order = all(after in (0, 1, before, before + 1) for before, after in pairwise(numbers))
    return len(numbers) == len(rows) > 1 and in_order


def _width_error(line: Line, found: int, width: int, tabs: bool) -> MTLSError:
    separator = "tab" if tabs else "space"
    if found == 1:
        return line.error(f"{quoted(line.text)} has no tag. Put a {separator} and the tag after the word.")
    fix = "Is a tag missing?" if found < width else "Is a tab too many?" if tabs else "Use tabs if words hold spaces."
    return line.error(f"{quoted(line.text)} has {found} {separator}-separated columns, but others have {width}. {fix}")


def _without_spaces(tag: str) -> str:
    if " " in tag:
        raise MTLSError(f"the tag {quoted(tag)} holds a space. Separate the file's columns with tabs.")
    return tag

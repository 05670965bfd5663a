"""Works out from the first rows of a file with one word a row its separator, its header and what each column holds."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from mtls_hf.data.blocks import Heading
from mtls_hf.data.cells import Cells, Record, Spreadsheet, is_quoted, read_tag
from mtls_hf.data.detect.column_choice import Samples, named_heading, numbered_column, unnamed_heading
from mtls_hf.data.detect.names import (
    NO_TAG,
    TEXT_COLUMN_ADVICE,
    LabelColumn,
    find_word_column,
    is_entity_tag,
    is_tag_name,
    is_well_known_tag,
    listed,
    looks_like_tag,
)
from mtls_hf.data.detect.remarks import may_be_remark, without_remarks
from mtls_hf.data.lines import LOOK_AHEAD_LINES, Line, look_ahead
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.text.fields import plain_name

SEPARATOR_LINE = re.compile(r'"?sep=([,;\t|])"?[,;\s]*', re.IGNORECASE)
_MAX_TITLE_ROWS = 20
_MAX_IDENTIFIER_COLUMNS = 3
_SENTENCE_NAME = re.compile(r"(sentence|sent|utterance|utt|segment|seg|s)(id|idx|index|n|no|nr|num|number)?")
_DOCUMENT_NAME = re.compile(
    r"(document|doc|file|text|story|article|paragraph|par)(id|idx|index|n|no|nr|num|number|name)?"
)
_COUNTER_NAME = re.compile(r"(word|token)?(id|idx|index|n|no|nr|num|number|position)")
_IDENTIFIER = re.compile(r"\D{0,12}\d[\d._-]*")


class Layout(NamedTuple):
    cells: Cells
    header: Record | None
    width: int
    word_column: int
    heading: Heading
    sentence_column: int | None = None  # changes, or is filled, where a sentence starts
    counter_column: int | None = None  # counts the words, from the start again in each sentence
    document_column: int | None = None  # sentence IDs may start again in each document


def column_layout(sample: list[Line], request: Request, iob2: bool) -> Layout:
    """Of a text file, by lines that hold words. They come first or after their numbers, and the tags last."""
    cells = find_cells(sample)
    rows = list(cells.records(sample))
    head = rows[:LOOK_AHEAD_LINES]
    if starts_with_header(head):
        return _layout_by_names(rows[0], rows[1:], cells, request)
    width = _find_width(rows, request)
    word_column = int((iob2 or width > 2) and _is_numbered(head, iob2))
    width, is_fixed = max(width, word_column + 2), iob2 and word_column == 1
    usual, others = 2 if is_fixed else width - 1, range(word_column + 1, width)
    if width == 2 and request.column in (None, 1) and _tag_column([0, 1], head) == 0:
        word_column, usual, others = 1, 0, range(1)
    samples = _samples(others, rows)
    with located(sample[0].location):
        heading = unnamed_heading(samples, word_column, usual, width, request, may_be_nested=not is_fixed)
    return Layout(cells, None, width, word_column, heading)


def table_layout(sample: list[Line], usual_separator: str, request: Request) -> Layout:
    """Of a spreadsheet, which may have titles above its header, or IDs and notes without one."""
    head = look_ahead(iter(sample))[0]
    cells = Spreadsheet(_find_separator(head, usual_separator, request.column))
    if header := _find_header(_filled_records(head, cells), request.column):
        below = _filled_records([line for line in sample if line.number >= header.line.number], cells)[1:]
        return _layout_by_names(header, [row for row in below if not may_be_remark(row.line)], cells, request)
    if not (rows := _filled_records(without_remarks(sample), cells)):
        return Layout(cells, None, 1, 0, Heading())
    with located(rows[0].line.location):
        return _layout_by_position(rows, cells, request)


def find_cells(lines: Sequence[Line]) -> Cells:
    texts = [line.text.rstrip() for line in lines]
    has_tabs = any("\t" in text for text in texts) or not any(" " in text.lstrip() for text in texts)
    in_quotes = Cells("\t" if has_tabs else " ", are_quoted=True)
    # Words may be in quotes for their own sake, but tags are not.
    tags = [row[-1] for row in map(in_quotes.split, texts) if len(row) > 1]
    return in_quotes if 2 * sum(map(is_quoted, tags)) > len(tags) else Cells(in_quotes.separator)


def names_columns(cells: Sequence[str]) -> bool:
    return find_word_column(cells) is not None and any(map(is_tag_name, cells))


def starts_with_header(rows: Sequence[Record]) -> bool:
    """Tags recur in their column, and the names in a header do not."""
    if len(rows) < 2 or not names_columns(rows[0].values):
        return False
    first, *below = rows
    is_as_wide = 2 * sum(row.width == first.width for row in below) >= len(rows)
    return is_as_wide and not any(row.last == first.last for row in below)


def has_header(head: list[Line], separator: str, label_column: LabelColumn) -> bool:
    header = _find_header(_filled_records(head, Spreadsheet(separator)), label_column)
    return header is not None and header.width > 1


def _filled_records(head: list[Line], cells: Cells) -> list[Record]:
    lines = (line for line in head if line.number > 1 or not SEPARATOR_LINE.fullmatch(line.text))
    return [record for record in cells.records(lines) if record.width]


def _find_separator(head: list[Line], usual: str, label_column: LabelColumn) -> str:
    if head and (declared := SEPARATOR_LINE.fullmatch(head[0].text)):
        return declared[1]

    def fit(separator: str) -> tuple[bool, int]:
        records = _filled_records(without_remarks(head), Spreadsheet(separator))
        split = sum(record.width > 1 for record in records)
        return has_header(head, separator, label_column), split if 2 * split > len(records) else 0

    return max((usual, "\t", ";", ",", "|"), key=fit)


def _find_header(records: list[Record], label_column: LabelColumn) -> Record | None:
    wanted = plain_name(label_column) if isinstance(label_column, str) else None
    for index, record in enumerate(records[:_MAX_TITLE_ROWS]):
        names = record.values
        word_column = find_word_column(names)
        others = [name for column, name in enumerate(names) if column != word_column]
        if wanted and wanted in map(plain_name, others):
            return record
        if any(map(is_well_known_tag, names[1:])):
            return None  # the data have begun, and rows of data are never skipped as titles
        if word_column is None:
            continue
        # Tags recur in their column, and the cells of headers and titles do not.
        below = {cell for row in records[index + 1 :] if row.values != names for cell in enumerate(row.values)}
        recurs = any(
            value and column not in (0, word_column) and (column, value) in below
            for row in records[: index + 1]
            for column, value in enumerate(row.values)
        )
        if any(map(is_tag_name, others)) and not recurs:
            return record
        # A header without tags, and not the word "word" with its tag.
        is_data = recurs or (any(map(looks_like_tag, others)) and not names[word_column].isupper())
        if not is_data and all(title.width < record.width for title in records[:index]):
            return record
    return None


def _layout_by_names(header: Record, sample: list[Record], cells: Cells, request: Request) -> Layout:
    names = header.values[: header.width]
    plain = [plain_name(name) for name in names]
    word_column = find_word_column(names)
    if word_column is None:
        raise header.line.error(f"none of {listed(names)} names the words. Call their column 'word'.")
    others = [column for column in range(len(names)) if column != word_column]
    rows = [row for row in sample if row.values[: row.width] != names]
    with located(header.line.location):
        heading = named_heading(names, _samples(others, rows), word_column, request)
    free = [column for column in others if column not in heading.places.values()]
    sentences = [column for column in free if _SENTENCE_NAME.fullmatch(plain[column])]
    counters = [column for column in free if _COUNTER_NAME.fullmatch(plain[column])]
    if sentences:
        # Two sentences in a row can have the same text, so an ID is the better guide.
        roles: tuple[int | None, int | None] = min(sentences, key=lambda column: plain[column] == "sentence"), None
        document = next((column for column in free if _DOCUMENT_NAME.fullmatch(plain[column])), None)
    else:
        roles, document = _identifier_roles(counters, sample[:LOOK_AHEAD_LINES]), None
    keys = {column: key for column, key in heading.keys.items() if column not in (*sentences, *counters, document)}
    return Layout(cells, header, len(names), word_column, heading._replace(keys=keys), *roles, document)


def _layout_by_position(sample: list[Record], cells: Cells, request: Request) -> Layout:
    width = max(_find_width(sample, request), min(max(row.width for row in sample), 2))
    filled = [column for column in range(width) if any(row.value(column) for row in sample)]
    rows = sample[:LOOK_AHEAD_LINES]

    def identifies(column: int) -> bool:
        return all(_IDENTIFIER.fullmatch(row.value(column) or "0") for row in rows[1:] or rows)

    identifiers = list(takewhile(identifies, filled[:-2][:_MAX_IDENTIFIER_COLUMNS]))
    filled = filled[len(identifiers) :]
    usual = _tag_column(filled, rows)
    word_column = next(column for column in filled if column != usual)
    samples = _samples([column for column in filled if column != word_column], sample)
    if request.column is not None:
        usual = numbered_column(request.column, width, word_column)
    first, *tags = (row.value(usual) for row in rows)
    tags = [tag for tag in tags if any(map(str.isalpha, tag))]
    unlike_the_rest = any(map(str.islower, first)) and tags and all(map(looks_like_tag, tags))
    if first not in tags and not looks_like_tag(first) and (unlike_the_rest or is_tag_name(first)):
        advice = f"Call the columns 'word' and 'tag'. {TEXT_COLUMN_ADVICE * request.is_written}".strip()
        raise MTLSError(f"{quoted(rows[0].line.text)} seems to be a header. {advice}")
    heading = unnamed_heading(samples, word_column, usual, width, request)
    return Layout(cells, None, width, word_column, heading, *_identifier_roles(identifiers, rows))


def _find_width(rows: Sequence[Record], request: Request) -> int:
    """That of most rows, without their empty cells. A last column that few rows fill counts if it holds tags."""
    # A tie goes to the wider rows: a lost tag is likelier than a stray one.
    width = max(Counter(row.width for row in rows).items(), key=lambda item: item[::-1])[0]
    beyond = {row.values[width].strip() for row in rows if row.width > width}
    # A word with a space in it pushes its tag on too, but then the usual column has such tags as well.
    are_tags = all(map(is_well_known_tag, beyond - NO_TAG)) and not beyond & {r.last for r in rows if r.width == width}
    return width + bool(beyond and (are_tags or request.column == width + 1))


def _is_numbered(rows: list[Record], iob2: bool) -> bool:
    """Whether the first column numbers the words or the sentences."""
    numbers = [int(row.value(0)) for row in rows if re.fullmatch(r" *\d{1,9} *", row.value(0))]
    if iob2:
        return 2 * len(numbers) > len(rows) and not all(row.width == 2 and is_entity_tag(row.last) for row in rows)
    in_order = all(after in (0, 1, before, before + 1) for before, after in pairwise(numbers))
    return len(numbers) == len(rows) > 1 and in_order


def _samples(columns: Sequence[int], rows: list[Record]) -> Samples:
    return {column: [read_tag(row.value(column)) for row in rows] for column in columns}


def _tag_column(columns: list[int], rows: list[Record]) -> int | None:
    """The last column, unless it looks like notes or words and another holds well-known tags."""
    if len(columns) < 2:
        return None
    last = [row.value(columns[-1]) for row in rows if row.value(columns[-1]) not in NO_TAG]
    if 2 * sum(map(looks_like_tag, last)) < len(last):
        for column in columns:
            tags = [row.value(column) for row in rows if row.value(column) not in NO_TAG]
            if len(tags) > 1 and all(map(is_well_known_tag, tags)):
                return column
    return columns[-1]


def _identifier_roles(columns: list[int], rows: list[Record]) -> tuple[int | None, int | None]:
    """The sentence column and the counter column. An `id` that repeats or has gaps is a sentence's."""
    for column in columns[:_MAX_IDENTIFIER_COLUMNS]:
        steps = list(pairwise(row.value(column) for row in rows))
        repeated = {before for before, after in steps if before and after in (before, "")}
        restarts = any(after in ("0", "1") and before not in ("", "0", after) for before, after in steps)
        # A counter repeats its first value too, at a sentence of one word.
        if repeated - {"0", "1"} or (repeated and not restarts):
            return column, None
    return None, columns[-1] if columns else None

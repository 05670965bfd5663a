"""Works out from a spreadsheet's first rows its separator, its header and the role of each column."""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile

from mtls_hf.data.blocks import Heading
from mtls_hf.data.cells import Record, read_records, read_tag
from mtls_hf.data.detect.column_choice import Samples, named_heading, numbered_column, unnamed_heading
from mtls_hf.data.detect.column_layout import find_width
from mtls_hf.data.detect.names import (
    NO_TAG,
    LabelColumn,
    find_word_column,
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


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Record | None
    width: int
    word_column: int
    heading: Heading
    sentence_column: int | None  # changes, or is filled, where a sentence starts
    counter_column: int | None  # counts the words, from the start again in each sentence
    document_column: int | None = None  # sentence IDs may start again in each document


def has_header(head: list[Line], separator: str, label_column: LabelColumn) -> bool:
    header = _find_header(_filled_records(head, separator), label_column)
    return header is not None and header.width > 1


def find_layout(sample: list[Line], usual_separator: str, request: Request) -> Layout:
    head = look_ahead(iter(sample))[0]
    separator = _find_separator(head, usual_separator, request.column)
    header = _find_header(_filled_records(head, separator), request.column)
    if header is not None:
        sample = [line for line in sample if line.number >= header.line.number]
        rows = [row for row in _filled_records(sample, separator)[1:] if not may_be_remark(row.line)]
        with located(header.line.location):
            return _layout_by_names(header, rows, separator, request)
    rows = _filled_records(without_remarks(sample), separator)
    if not rows:
        return Layout(separator, None, 1, 0, Heading(), None, None)
    with located(rows[0].line.location):
        return _layout_by_position(rows, separator, request)


def _filled_records(head: list[Line], separator: str) -> list[Record]:
    lines = (line for line in head if line.number > 1 or not SEPARATOR_LINE.fullmatch(line.text))
    return [record for record in read_records(lines, separator) if record.width]


def _find_separator(head: list[Line], usual: str, label_column: LabelColumn) -> str:
    if head and (declared := SEPARATOR_LINE.fullmatch(head[0].text)):
        return declared[1]

    def fit(separator: str) -> tuple[bool, int]:
        records = _filled_records(without_remarks(head), separator)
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


def _layout_by_names(header: Record, sample: list[Record], separator: str, request: Request) -> Layout:
    names = header.values[: header.width]
    plain = [plain_name(name) for name in names]
    word_column = find_word_column(names)
    if word_column is None:
        raise MTLSError(f"none of {listed(names)} names the words. Call their column 'word'.")
    others = [column for column in range(len(names)) if column != word_column]
    rows = [row for row in sample if row.values[: row.width] != names]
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
    return Layout(separator, header, len(names), word_column, heading._replace(keys=keys), *roles, document)


def _layout_by_position(sample: list[Record], separator: str, request: Request) -> Layout:
    width = find_width([row.values[: row.width] for row in sample], request)
    width = max(width, min(max(row.width for row in sample), 2))
    filled = [column for column in range(width) if any(row.value(column) for row in sample)]
    rows = sample[:LOOK_AHEAD_LINES]

    def identifies(column: int) -> bool:
        return all(_IDENTIFIER.fullmatch(row.value(column) or "0") for row in rows[1:] or rows)

    identifiers = list(takewhile(identifies, filled[:-2][:_MAX_IDENTIFIER_COLUMNS]))
    filled = filled[len(identifiers) :]
    usual = _unnamed_tag_column(filled, rows)
    word_column = next(column for column in filled if column != usual)
    samples = _samples([column for column in filled if column != word_column], sample)
    if request.column is not None:
        usual = numbered_column(request.column, width, word_column)
    first, *tags = (row.value(usual) for row in rows)
    tags = [tag for tag in tags if any(map(str.isalpha, tag))]
    unlike_the_rest = any(map(str.islower, first)) and tags and all(map(looks_like_tag, tags))
    if first not in tags and not looks_like_tag(first) and (unlike_the_rest or is_tag_name(first)):
        raise MTLSError(f"{quoted(rows[0].line.text)} seems to be a header. Call the columns 'word' and 'tag'.")
    heading = unnamed_heading(samples, word_column, usual, width, request)
    return Layout(separator, None, width, word_column, heading, *_identifier_roles(identifiers, rows))


def _samples(columns: list[int], rows: list[Record]) -> Samples:
    return {column: [read_tag(row.value(column)) for row in rows] for column in columns}


def _unnamed_tag_column(columns: list[int], rows: list[Record]) -> int | None:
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

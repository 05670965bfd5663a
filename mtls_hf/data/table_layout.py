"""Works out from a spreadsheet's first rows its separator, its header and the role of each column."""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile

from mtls_hf.data.lines import Line
from mtls_hf.data.names import (
    GENERAL_TAG_NAME,
    LabelColumn,
    find_tag_column,
    find_word_column,
    is_tag_name,
    is_well_known_tag,
    listed,
    looks_like_tag,
    numbered_column,
    plain_name,
)
from mtls_hf.data.records import Record, read_records
from mtls_hf.errors import MTLSError, quoted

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
    tag_column: int | None
    sentence_column: int | None  # changes, or is filled, where a sentence starts
    counter_column: int | None  # counts the words, from the start again in each sentence
    document_column: int | None = None  # sentence IDs may start again in each document


def has_header(head: list[Line], separator: str, label_column: LabelColumn) -> bool:
    header = _find_header(_filled_records(head, separator), label_column)
    return header is not None and header.width > 1


def find_layout(head: list[Line], usual_separator: str, label_column: LabelColumn) -> Layout:
    separator = _find_separator(head, usual_separator, label_column)
    records = _filled_records(head, separator)
    if not records:
        return Layout(separator, None, 1, 0, None, None, None)
    header = _find_header(records, label_column)
    try:
        if header is None:
            return _layout_by_position(records, separator, label_column)
        return _layout_by_names(header, records[records.index(header) + 1 :], separator, label_column)
    except MTLSError as error:
        raise (header or records[0]).line.error(error) from None


def _filled_records(head: list[Line], separator: str) -> list[Record]:
    lines = (line for line in head if line.number > 1 or not SEPARATOR_LINE.fullmatch(line.text))
    return [record for record in read_records(lines, separator) if record.width]


def _find_separator(head: list[Line], usual: str, label_column: LabelColumn) -> str:
    if head and (declared := SEPARATOR_LINE.fullmatch(head[0].text)):
        return declared[1]

    def fit(separator: str) -> tuple[bool, int]:
        records = _filled_records(head, separator)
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


def _layout_by_names(header: Record, rows: list[Record], separator: str, label_column: LabelColumn) -> Layout:
    names = header.values[: header.width]
    plain = [plain_name(name) for name in names]
    word_column = find_word_column(names)
    if word_column is None:
        raise MTLSError(f"none of {listed(names)} names the words. Call their column 'word'.")
    # Beside `POS`, a column called just `Tag` or `Label` is the one that the table is about.
    general = [name for name in plain if GENERAL_TAG_NAME.fullmatch(name)]
    if label_column is None and len(general) == 1:
        label_column = general[0]
    tag_column = find_tag_column(names, label_column, word_column)
    free = [column for column in range(len(names)) if column not in (word_column, tag_column)]
    sentences = [column for column in free if _SENTENCE_NAME.fullmatch(plain[column])]
    if sentences:
        # Two sentences in a row can have the same text, so an ID is the better guide.
        sentence_column = min(sentences, key=lambda column: plain[column] == "sentence")
        document = next((column for column in free if _DOCUMENT_NAME.fullmatch(plain[column])), None)
        return Layout(separator, header, len(names), word_column, tag_column, sentence_column, None, document)
    identifiers = [column for column in free if _COUNTER_NAME.fullmatch(plain[column])]
    return Layout(separator, header, len(names), word_column, tag_column, *_identifier_roles(identifiers, rows))


def _layout_by_position(rows: list[Record], separator: str, label_column: LabelColumn) -> Layout:
    widths = [row.width for row in rows]
    width = max(widths, key=lambda width: (widths.count(width), width))
    width = max(width, min(max(widths), 2))
    filled = [column for column in range(width) if any(row.value(column) for row in rows)]

    def identifies(column: int) -> bool:
        return all(_IDENTIFIER.fullmatch(row.value(column) or "0") for row in rows[1:] or rows)

    identifiers = list(takewhile(identifies, filled[:-2][:_MAX_IDENTIFIER_COLUMNS]))
    filled = filled[len(identifiers) :]
    tag_column = _unnamed_tag_column(filled, rows)
    word_column = next(column for column in filled if column != tag_column)
    if label_column is not None:
        tag_column = numbered_column(label_column, width, word_column)
    first, *tags = (row.value(tag_column) for row in rows)
    tags = [tag for tag in tags if any(map(str.isalpha, tag))]
    unlike_the_rest = any(map(str.islower, first)) and tags and all(map(looks_like_tag, tags))
    if first not in tags and not looks_like_tag(first) and (unlike_the_rest or is_tag_name(first)):
        raise MTLSError(f"{quoted(rows[0].line.text)} seems to be a header. Call the columns 'word' and 'tag'.")
    return Layout(separator, None, width, word_column, tag_column, *_identifier_roles(identifiers, rows))


def _unnamed_tag_column(columns: list[int], rows: list[Record]) -> int | None:
    """The last column, unless it looks like notes or words and another holds well-known tags."""
    if len(columns) < 2:
        return None
    if 2 * sum(looks_like_tag(row.value(columns[-1])) for row in rows) < len(rows):
        for column in columns:
            if len(rows) > 1 and all(is_well_known_tag(row.value(column)) for row in rows):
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

"""Tells a file's format from its first lines."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from mtls_hf.data.cells import Record
from mtls_hf.data.detect.column_choice import Sort, sort_of
from mtls_hf.data.detect.layouts import find_cells, has_header, names_columns, starts_with_header
from mtls_hf.data.detect.names import NO_TAG, USUAL_KINDS, LabelColumn, is_entity_tag, is_well_known_tag, looks_like_tag
from mtls_hf.data.detect.remarks import is_comment, is_content, without_remarks
from mtls_hf.data.formats.conllu import COLUMNS_LINE, is_conllu_line
from mtls_hf.data.formats.inline import is_inline
from mtls_hf.data.lines import JSON_ARRAY, LOOK_AHEAD_LINES, METADATA, Line, look_ahead
from mtls_hf.text.entity_tags import are_entity_tags, is_outside
from mtls_hf.text.fields import UNIVERSAL_TAGS

_JSON_LINE = re.compile(r'\{\s*"(?=text"\s*:|.*"\s*:\s*\[).*\}\s*')
_JSON_RECORDS = re.compile(r'\s*\[\s*\{\s*".*?"\s*:\s*\[')
_OPENING = re.compile(r'\s*(#\s*new(doc|par)\b|<[^<>]+>\s*$|"?-DOCSTART-)')
_MOST_SPACED_COLUMNS = 5


def guess_format(lines: Iterator[Line], label_column: LabelColumn, *, labelled: bool) -> tuple[str, Iterator[Line]]:
    """The format by the first lines, and all the lines again. Doubt means columns only where labels are expected."""
    labelled = labelled or label_column is not None
    head, lines = look_ahead(lines, 1)
    if head and _JSON_LINE.fullmatch(head[-1].text):
        return "jsonl", lines
    if not head or (head[-1].is_blank and not labelled):
        return "columns" if labelled else "text", lines
    is_whole = head[-1].is_piped and not (labelled or _opens_rows(head[-1]))
    head, lines = look_ahead(lines, 1 if is_whole else LOOK_AHEAD_LINES)
    format = _format_of(head, label_column, labelled)
    return format, _checked_as_text(lines) if format == "text" and head[0].is_piped else lines


def _format_of(head: list[Line], label_column: LabelColumn = None, labelled: bool = False) -> str:
    if _JSON_RECORDS.match("".join(line.text for line in head)):
        return "jsonl"
    content = [line for line in head if not line.is_blank and not is_comment(line)]
    if any(COLUMNS_LINE.match(line.text) for line in head) or (content and all(map(is_conllu_line, content))):
        return "conllu"
    rows = without_remarks(list(filter(is_content, head)))
    if label_column is None and is_inline(rows, labelled=labelled):
        return "inline"
    if label_column is None and (_seem_unlabelled(rows) if labelled else not _are_surely_columns(rows)):
        return "text"
    # Spreadsheets save tab-separated text as .txt.
    return "tsv" if has_header(head, "\t", label_column) else "columns"


def _opens_rows(line: Line) -> bool:
    """Whether a pipe's first line is so unlike prose that the rest of its sentence can be waited for."""
    *cells, last = (cell.strip('"') for cell in line.text.split())
    is_tag = last in NO_TAG or (
        last.isupper() and last != "X" and (is_well_known_tag(last) or USUAL_KINDS.fullmatch(last))
    )
    return bool(
        ("\t" in line.text.lstrip() and " " not in line.text.rstrip().rpartition("\t")[2])
        or (0 < len(cells) < _MOST_SPACED_COLUMNS and (is_tag or names_columns([*cells, last])))
        or any(pattern.match(line.text) for pattern in (_OPENING, METADATA, JSON_ARRAY))
    )


def _checked_as_text(lines: Iterator[Line]) -> Iterator[Line]:
    """A pipe is answered after its first sentence, which may be too little to tell its format by."""
    head = []
    for line in islice(lines, LOOK_AHEAD_LINES):
        head.append(line)
        yield line
    if (format := _format_of(head)) != "text":
        raise head[0].error(f"this began like plain text, but its format seems to be {format}. Give --format.")
    yield from lines


def _are_surely_columns(lines: list[Line]) -> bool:
    """Whether the lines have equally many tab-separated columns, have a header, or end in well-known tags."""
    sample = [line.text for line in lines]
    if any("\t" in text.strip() for text in sample):
        widths, trimmed_widths = ({trim(text).count("\t") for text in sample} for trim in (str, str.rstrip))
        ends_in_prose = 2 * sum(len(text.split("\t")[-1].split()) > 1 for text in sample) > len(sample)
        return 1 in (len(widths), len(trimmed_widths)) and not ends_in_prose
    rows = _rows(lines)
    if len(rows) < 2 or rows[0].width < 2 or len({row.width for row in rows}) > 1:
        return False
    if starts_with_header(rows):
        return True
    ends = [row.last for row in rows]
    tags = set(ends) - NO_TAG
    if are_entity_tags(tags) and any(map(is_outside, tags)):
        return True
    if all(map(is_entity_tag, tags)) or sort_of(ends) is Sort.ENTITIES:
        return all(map(str.isupper, tags))
    return len(set(ends)) > 1 and tags <= UNIVERSAL_TAGS


def _seem_unlabelled(lines: list[Line]) -> bool:
    """Whether the lines are prose or a bare list of words."""
    if not lines or any("\t" in line.text.lstrip("\t") for line in lines):
        return False
    rows = _rows(lines)
    if starts_with_header(rows):
        return False
    tags = [row.last for row in rows if row.width > 1]
    if 2 * sum(looks_like_tag(tag) or tag in NO_TAG for tag in tags) >= len(rows):
        return False
    width, count = Counter(row.width for row in rows).most_common(1)[0]
    return width < 2 or count < 0.9 * len(rows) or len(set(tags)) == len(tags)


def _rows(lines: list[Line]) -> list[Record]:
    return list(find_cells(lines).records(line._replace(text=line.text.lstrip()) for line in lines))

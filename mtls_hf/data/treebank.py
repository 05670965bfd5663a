"""CoNLL-U. Lines are split here, since `conllu` neither numbers them nor writes them back as they were."""

from collections.abc import Iterator

from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELDS, parse_dict_value, parse_id_value

from mtls_hf.data.blocks import OtherRow, Row, WordRow, cell_span
from mtls_hf.data.lines import BYTE_ORDER_MARK, Line
from mtls_hf.data.names import LabelColumn, find_tag_column
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.sentence import SurfaceToken

_ID, _FORM, _FEATS, _MISC = map(DEFAULT_FIELDS.index, ("id", "form", "feats", "misc"))
_WIDTH = len(DEFAULT_FIELDS)


def is_comment(line: Line) -> bool:
    # Files joined with `cat` have byte-order marks in the middle.
    return line.text.lstrip(BYTE_ORDER_MARK + " ").startswith("#")


def is_conllu_line(line: Line) -> bool:
    cells = line.text.rstrip().split("\t")
    return len(cells) == _WIDTH and cells[_ID][:1].isdigit()


def conllu_rows(lines: Iterator[Line], label_column: LabelColumn) -> Iterator[Row]:
    """Word 1 opens a sentence, so a stray or a missing blank line changes nothing."""
    tag_column = None
    previous = 0  # the ID of the last word
    range_line: Line | None = None  # of the multiword token whose words are still to come
    range_ids, range_token = range(0), None
    for line in lines:
        if line.is_blank or is_comment(line):
            yield OtherRow(line)
            continue
        tag_column = tag_column or _tag_column(line, label_column)
        cells = _cells(line)
        identifier = _identifier(line, cells[_ID])
        if isinstance(identifier, tuple):
            first, sign, last = identifier
            if sign == "-":
                _check_range_is_closed(range_line)
                range_line, range_ids, range_token = line, range(first, last + 1), _surface(cells, last - first + 1)
            yield OtherRow(line)
            continue
        if identifier not in (1, previous + 1):
            raise line.error(f"word {identifier} where word {previous + 1} should be. Is a line missing or repeated?")
        if range_line is None:
            surface: SurfaceToken | None = _surface(cells, 1)
        elif range_ids and identifier == range_ids[0]:
            surface, range_token, range_ids = range_token, None, range_ids[1:]
            range_line = range_line if range_ids else None
        else:
            _check_range_is_closed(range_line)
        previous = identifier
        # To have no features is a label of its own; elsewhere `_` is a missing value.
        tag = "" if cells[tag_column].strip() == "_" and tag_column not in (_FEATS, _MISC) else cells[tag_column]
        yield WordRow(line, cells[_FORM], tag, cell_span(cells, tag_column), str, identifier == 1, surface)
    _check_range_is_closed(range_line)


def field_name(label_column: LabelColumn) -> LabelColumn:
    """CoNLL-U's name for a numbered column."""
    return DEFAULT_FIELDS[label_column - 1] if isinstance(label_column, int) else label_column


def _tag_column(line: Line, label_column: LabelColumn) -> int:
    try:
        column = find_tag_column(DEFAULT_FIELDS, label_column or "upos", _FORM)
    except MTLSError as error:
        raise line.error(error) from None
    if not column:
        raise line.error("column 1 holds the words' numbers. Give --label-column the column of the tags.")
    return column


def _cells(line: Line) -> list[str]:
    cells = line.text.split("\t")
    if len(cells) < _WIDTH or "".join(cells[_WIDTH:]).strip():
        columns = "1 column" if len(cells) == 1 else f"{len(cells)} columns"
        raise line.error(
            f"{columns}, but CoNLL-U has {_WIDTH} separated by tabs. Were tabs replaced by spaces? "
            "For another format, give --format."
        )
    return cells


def _identifier(line: Line, cell: str) -> int | tuple[int, str, int]:
    try:
        identifier = parse_id_value(cell.strip(BYTE_ORDER_MARK + " ")) if len(cell) < 18 else None
    except ParseException:
        identifier = None
    if identifier is None:
        raise line.error(f"{quoted(cell)} is not a CoNLL-U ID such as 4, 4-5 or 4.1. Did a spreadsheet change it?")
    return identifier


def _surface(cells: list[str], word_count: int) -> SurfaceToken:
    misc = parse_dict_value(cells[_MISC].strip()) or {}
    return SurfaceToken(cells[_FORM], word_count, space_after=misc.get("SpaceAfter") != "No")


def _check_range_is_closed(range_line: Line | None) -> None:
    if range_line is not None:
        identifier = quoted(range_line.text.split("\t")[_ID])
        raise range_line.error(f"the words of the range {identifier} do not follow it. Add them or correct the range.")

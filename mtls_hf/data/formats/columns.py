"""One word a line, in columns separated by tabs or spaces, as in CoNLL-2003, WikiANN and Universal NER."""

import re
from collections.abc import Iterator
from itertools import chain

from mtls_hf.data.blocks import OtherRow, Row, WordRow, cell_span
from mtls_hf.data.detect.column_choice import Request
from mtls_hf.data.detect.column_layout import ColumnLayout, find_column_layout
from mtls_hf.data.detect.names import is_entity_tag
from mtls_hf.data.detect.remarks import Remarks, without_remarks
from mtls_hf.data.formats.conllu import is_comment
from mtls_hf.data.lines import Line, take_sample
from mtls_hf.errors import MTLSError, quoted

_DOCUMENT_START = re.compile(r'-DOCSTART-(\s|$)|"-DOCSTART-"')


def column_rows(lines: Iterator[Line], request: Request, *, iob2: bool = False) -> Iterator[Row]:
    def may_hold_word(line: Line) -> bool:
        return is_content(line) and not (iob2 and _is_iob2_comment(line))

    # The layout is taken from the first word on, however many comments come before it.
    for line in lines:
        if may_hold_word(line):
            break
        yield OtherRow(line, is_comment=is_comment(line))
    else:
        return
    sample, lines = take_sample(chain([line], lines))
    sample = list(filter(may_hold_word, sample))
    layout = find_column_layout(without_remarks(sample), request, iob2)
    remarks, is_in_sentence = Remarks(sample, layout.cells.split), False
    for line in lines:
        if not may_hold_word(line):
            row: Row = OtherRow(line, ends_sentence=not is_comment(line), is_comment=is_comment(line))
        elif line is layout.header:
            row = OtherRow(_header_line(line, layout))
        elif layout.cells.are_quoted and not any(layout.cells.values(line.text)):
            row = OtherRow(line, ends_sentence=True)
        else:
            row = remarks.row(line, is_in_sentence=is_in_sentence) or _word_row(line, layout)
        is_in_sentence = isinstance(row, WordRow) or (is_in_sentence and not row.ends_sentence)
        yield row


def is_content(line: Line) -> bool:
    return not line.is_blank and not _DOCUMENT_START.match(line.text)


def _is_iob2_comment(line: Line) -> bool:
    """In a file without word numbers, `#` and a tag is a word."""
    if not is_comment(line):
        return False
    cells = line.text.split()
    return not (any(map(is_entity_tag, cells[1:])) and ("\t" in line.text or len(cells) == 2))


def _header_line(line: Line, layout: ColumnLayout) -> Line:
    if layout.heading.tag_column is not None:
        return line
    row = _word_row(line, layout)
    end = row.tag_span[0]
    return line._replace(text=line.text[:end] + layout.spell_tag(layout.new_name) + line.text[end:])


def _word_row(line: Line, layout: ColumnLayout) -> WordRow:
    style, width, column = layout.cells, layout.width, layout.heading.tag_column
    cells = style.split(line.text)
    if len(cells) != width and (len(cells) < width or "".join(style.unquoted(cells[width:])).strip()):
        raise _width_error(line, len(style.values(line.text)), width, style.tabs)
    place = width - 1 if column is None else column
    span = cell_span(cells, place) if style.tabs else style.spans(line.text)[place]
    values = style.unquoted(cells)
    word = values[layout.word_column]
    word = word.rstrip() if layout.word_column == width - 1 else word  # white space at the end of a line is padding
    return WordRow(line, layout.heading, values, word, (span[1], span[1]) if column is None else span, layout.spell_tag)


def _width_error(line: Line, found: int, width: int, tabs: bool) -> MTLSError:
    separator = "tab" if tabs else "space"
    if found == 1:
        return line.error(
            f"{quoted(line.text)} has no tag. Put a {separator} and the tag after the word, or _ for none."
        )
    fix = "Is a tag missing?" if found < width else "Is a tab too many?" if tabs else "Use tabs if words hold spaces."
    return line.error(f"{quoted(line.text)} has {found} {separator}-separated columns, but others have {width}. {fix}")

"""One word a line, in columns separated by tabs or spaces, as in CoNLL-2003, WikiANN and Universal NER."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain

from mtls_hf.data.blocks import Block, OtherRow, Row, WordRow, group_rows, spliced, with_content
from mtls_hf.data.cells import spaced_cells
from mtls_hf.data.detect.column_layout import ColumnLayout, find_column_layout
from mtls_hf.data.detect.names import is_entity_tag
from mtls_hf.data.detect.remarks import Remarks, without_remarks
from mtls_hf.data.formats.conllu import is_comment
from mtls_hf.data.lines import Line, take_sample
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, quoted

_DOCUMENT_START = re.compile(r'-DOCSTART-(\s|$)|"-DOCSTART-"')


def column_blocks(lines: Iterator[Line], request: Request, *, iob2: bool = False) -> Iterator[Block]:
    return group_rows(_rows(lines, request, iob2))


def _rows(lines: Iterator[Line], request: Request, iob2: bool) -> Iterator[Row]:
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
            row = OtherRow(line._replace(text=_filled(line.text, layout, {}, layout.heading.added)))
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


def _word_row(line: Line, layout: ColumnLayout) -> WordRow:
    style, width = layout.cells, layout.width
    values = style.unquoted(style.split(line.text))
    if len(values) < width or "".join(values[width:]).strip():
        raise _width_error(line, len(style.values(line.text)), width, style.tabs)
    word = values[layout.word_column]
    word = word.rstrip() if layout.word_column == width - 1 else word  # white space at the end of a line is padding
    return WordRow(line, layout.heading, values, word, partial(_filled, line.text, layout, layout.heading.places))


def _filled(text: str, layout: ColumnLayout, places: Mapping[str, int], new: Mapping[str, str]) -> str:
    style, last = layout.cells, layout.width - 1
    cells = list(re.finditer(r"(?<![^\t])[^\t]*", text) if style.tabs else spaced_cells(text, style.are_quoted))
    contents = {column: style.spelt(new[name]) for name, column in places.items()}
    if added := [style.spelt(new[name]) for name in layout.heading.added]:
        contents[last] = ("\t" if style.tabs else " ").join([contents.get(last, cells[last][0].strip()), *added])
    return spliced(text, ((cells[at].span(), with_content(cells[at][0], content)) for at, content in contents.items()))


def _width_error(line: Line, found: int, width: int, tabs: bool) -> MTLSError:
    separator = "tab" if tabs else "space"
    if found == 1:
        return line.error(
            f"{quoted(line.text)} has no tag. Put a {separator} and the tag after the word, or _ for none."
        )
    fix = "Is a tag missing?" if found < width else "Is a tab too many?" if tabs else "Use tabs if words hold spaces."
    return line.error(f"{quoted(line.text)} has {found} {separator}-separated columns, but others have {width}. {fix}")

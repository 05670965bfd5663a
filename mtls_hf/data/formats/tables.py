"""One word a row: CSV and TSV as spreadsheets save them, and text in columns as in CoNLL-2003 and Universal NER."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain

from mtls_hf.data.blocks import Block, OtherRow, Row, WordRow, group_rows
from mtls_hf.data.cells import Record, read_tag
from mtls_hf.data.detect.layouts import SEPARATOR_LINE, Layout, column_layout, table_layout
from mtls_hf.data.detect.names import looks_like_tag
from mtls_hf.data.detect.remarks import Remarks, is_comment, is_content, is_iob2_comment, without_remarks
from mtls_hf.data.lines import Line, take_sample
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.fields import UNIVERSAL_TAGS


def column_blocks(lines: Iterator[Line], request: Request, *, iob2: bool = False) -> Iterator[Block]:
    return group_rows(_column_rows(lines, request, iob2))


def table_blocks(lines: Iterator[Line], request: Request, *, usual_separator: str) -> Iterator[Block]:
    return group_rows(_table_rows(lines, request, usual_separator))


def _column_rows(lines: Iterator[Line], request: Request, iob2: bool) -> Iterator[Row]:
    def may_hold_word(line: Line) -> bool:
        return is_content(line) and not (iob2 and is_iob2_comment(line))

    # The layout is taken from the first word on, however many comments come before it.
    for line in lines:
        if may_hold_word(line):
            sample, lines = take_sample(chain([line], lines))
            sample = list(filter(may_hold_word, sample))
            layout = column_layout(without_remarks(sample), request, iob2)
            yield from _rows(lines, layout, Remarks(sample, layout.cells.split, iob2), _column_row)
            return
        yield OtherRow(line, is_comment=is_comment(line))


def _table_rows(lines: Iterator[Line], request: Request, usual_separator: str) -> Iterator[Row]:
    sample, lines = take_sample(lines, ends_sentence=lambda line: usual_separator == "\t" and line.is_blank)
    layout = table_layout(sample, usual_separator, request)
    header = layout.header
    # Titles are passed over line by line: they need not be valid CSV.
    for line in lines:
        if line.number >= header.line.number if header else line.number > 1 or not SEPARATOR_LINE.fullmatch(line.text):
            yield from _rows(chain([line], lines), layout, Remarks(sample, layout.cells.split), _table_row)
            return
        yield OtherRow(line)


def _rows(
    lines: Iterator[Line], layout: Layout, remarks: Remarks, word_row: Callable[[Record, Layout, bool], Row]
) -> Iterator[Row]:
    header = layout.header and layout.header.values[: layout.width]
    has_identifiers = (layout.sentence_column, layout.counter_column) != (None, None)
    document, sentence, counter, is_in_sentence = "", "", -1, False
    for record in layout.cells.records(lines):
        if header and record.values[: record.width] == header:
            text = _filled(record, layout, {}, layout.heading.added)
            row: Row = OtherRow(record.line._replace(text=text), ends_sentence=True)
        elif not record.width or ("-DOCSTART-" in record.line.text and _starts_document(record, layout)):
            row = OtherRow(record.line, ends_sentence=not sentence)  # where sentences have IDs, those decide
        elif remark := remarks.row(record.line, is_in_sentence=is_in_sentence):
            row = remark
        elif has_identifiers:
            name, number = record.value(layout.sentence_column).strip(), record.value(layout.counter_column)
            title = record.value(layout.document_column).strip()
            starts_sentence = name not in ("", sentence) or title not in ("", document)
            document, sentence = title or document, name or sentence
            if number.isdecimal() and len(number) < 10:
                starts_sentence, counter = int(number) <= min(counter, 1), int(number)
            row = word_row(record, layout, starts_sentence)
        else:
            row = word_row(record, layout, False)
        ends_sentence = not record.width or (isinstance(row, OtherRow) and row.ends_sentence)
        is_in_sentence = isinstance(row, WordRow) or (is_in_sentence and not ends_sentence)
        yield row


def _starts_document(record: Record, layout: Layout) -> bool:
    return record.value(layout.word_column) == "-DOCSTART-" or not is_content(record.line)


def _column_row(record: Record, layout: Layout, starts_sentence: bool) -> Row:
    line, values = record.line, record.values
    if len(values) < layout.width or record.width > layout.width:
        raise _width_error(line, record.width, layout.width, layout.cells.separator == "\t")
    word = values[layout.word_column]
    word = word.rstrip() if layout.word_column == layout.width - 1 else word  # white space that ends a line is padding
    filled = partial(_filled, record, layout, layout.heading.places)
    return WordRow(line, layout.heading, values, word, filled, starts_sentence)


def _width_error(line: Line, found: int, width: int, tabs: bool) -> MTLSError:
    separator = "tab" if tabs else "space"
    if found == 1:
        return line.error(
            f"{quoted(line.text)} has no tag. Put a {separator} and the tag after the word, or _ for none."
        )
    fix = "Is a tag missing?" if found < width else "Is a tab too many?" if tabs else "Use tabs if words hold spaces."
    return line.error(f"{quoted(line.text)} has {found} {separator}-separated columns, but others have {width}. {fix}")


def _table_row(record: Record, layout: Layout, starts_sentence: bool) -> Row:
    line, separator, tag_column = record.line, layout.cells.separator, layout.heading.tag_column
    if record.width > layout.width:
        raise line.error(
            f"{quoted(line.text)} has {record.width} columns, but the table has {layout.width}. "
            f"Name every column in a header, and put a word that holds {quoted(separator)} in double quotes."
        )
    word, tag = record.value(layout.word_column), record.value(tag_column)
    if not word and not tag.strip() and (tag_column is not None or not _has_tags(record, layout)):
        # An unquoted comma as the word pushes its tag one column on.
        pushed = record.value(tag_column + 1) if tag_column else ""
        if looks_like_tag(pushed) or pushed.upper() in UNIVERSAL_TAGS:
            raise line.error(f"{quoted(line.text)} has no word. If it is {quoted(separator)}, put it in double quotes.")
        return OtherRow(line, ends_sentence=starts_sentence or layout.sentence_column is None)
    if "\n" in word + tag or "\r" in word + tag:
        raise line.error(f'{quoted(word + separator + tag)} runs over several lines. Write a quote in a cell as "".')
    values = [read_tag(value) for value in record.values] if "'" in line.text else record.values
    filled = partial(_filled, record, layout, layout.heading.places)
    return WordRow(line, layout.heading, values, word, filled, starts_sentence)


def _filled(record: Record, layout: Layout, places: Mapping[str, int], new: Mapping[str, str]) -> str:
    replaced = {column: new[name] for name, column in places.items() if name in new}
    return layout.cells.filled(record, layout.width, replaced, [new.get(name, "_") for name in layout.heading.added])


def _has_tags(record: Record, layout: Layout) -> bool:
    return any(looks_like_tag(record.value(column)) for column in layout.heading.keys)

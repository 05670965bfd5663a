"""CSV and TSV as spreadsheets save them: one word a row."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from mtls_hf.data.blocks import OtherRow, Row, WordRow, cell_span
from mtls_hf.data.cells import Record, read_records, read_tag, spell_tag, split_cells
from mtls_hf.data.detect.column_choice import Request
from mtls_hf.data.detect.names import looks_like_tag
from mtls_hf.data.detect.remarks import Remarks
from mtls_hf.data.detect.table_layout import SEPARATOR_LINE, Layout, find_layout
from mtls_hf.data.lines import Line, take_sample
from mtls_hf.errors import quoted
from mtls_hf.text.fields import UNIVERSAL_TAGS


def table_rows(lines: Iterator[Line], request: Request, *, usual_separator: str) -> Iterator[Row]:
    sample, lines = take_sample(lines)
    layout = find_layout(sample, usual_separator, request)
    header, remarks = layout.header, Remarks(sample, partial(split_cells, separator=layout.separator))
    # Titles are passed over line by line: they need not be valid CSV.
    for line in lines:
        if line.number >= header.line.number if header else line.number > 1 or not SEPARATOR_LINE.fullmatch(line.text):
            break
        yield OtherRow(line)
    else:
        return
    document, sentence, counter, is_in_sentence = "", "", -1, False
    for record in read_records(chain([line], lines), layout.separator):
        if header and record.values[: record.width] == header.values[: header.width]:
            row: Row = OtherRow(_header_line(record, layout), ends_sentence=True)
        elif not record.width or record.value(layout.word_column) == "-DOCSTART-":
            row = OtherRow(record.line, ends_sentence=not sentence)  # where sentences have IDs, those decide
        elif remark := remarks.row(record.line, is_in_sentence=is_in_sentence):
            row = remark
        else:
            name, number = record.value(layout.sentence_column).strip(), record.value(layout.counter_column)
            title = record.value(layout.document_column).strip()
            starts_sentence = name not in ("", sentence) or title not in ("", document)
            document, sentence = title or document, name or sentence
            if number.isdecimal() and len(number) < 10:
                starts_sentence, counter = int(number) <= min(counter, 1), int(number)
            row = _row(record, layout, starts_sentence)
        ends_sentence = not record.width or (isinstance(row, OtherRow) and row.ends_sentence)
        is_in_sentence = isinstance(row, WordRow) or (is_in_sentence and not ends_sentence)
        yield row


def _header_line(record: Record, layout: Layout) -> Line:
    if layout.heading.tag_column is not None:
        return record.line
    cells = [
        *record.cells[: layout.width],
        spell_tag(layout.new_name, layout.separator, False),
        *record.cells[layout.width :],
    ]
    return record.line._replace(text=layout.separator.join(cells))


def _row(record: Record, layout: Layout, starts_sentence: bool) -> Row:
    line, separator, tag_column = record.line, layout.separator, layout.heading.tag_column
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

    column = layout.width if tag_column is None else tag_column
    if tag_column is not None and column < len(record.cells):
        span, padding = cell_span(record.cells, column), ""
    else:
        kept = record.cells[:column]
        end = len(separator.join(kept))
        span, padding = (end, end), separator * (column - len(kept) + 1)
    was_quoted = line.text.startswith('"', *span) and line.text[slice(*span)] != tag
    values = [read_tag(value) for value in record.values] if "'" in line.text else record.values

    def spell(new: str) -> str:
        return padding + spell_tag(new, separator, was_quoted)

    return WordRow(line, layout.heading, values, word, span, spell, starts_sentence)


def _has_tags(record: Record, layout: Layout) -> bool:
    return any(looks_like_tag(record.value(column)) for column in layout.heading.keys)

"""CSV and TSV as spreadsheets save them: one word a row."""

from collections.abc import Iterator
from itertools import chain

from mtls_hf.data.blocks import OtherRow, Row, WordRow, cell_span
from mtls_hf.data.lines import Line, look_ahead
from mtls_hf.data.names import UNIVERSAL_TAGS, LabelColumn, looks_like_tag
from mtls_hf.data.records import Record, read_records, spell_cell
from mtls_hf.data.table_layout import SEPARATOR_LINE, Layout, find_layout
from mtls_hf.errors import quoted


def table_rows(lines: Iterator[Line], label_column: LabelColumn, *, usual_separator: str) -> Iterator[Row]:
    head, lines = look_ahead(lines)
    layout = find_layout(head, usual_separator, label_column)
    header = layout.header
    # Titles are passed over line by line: they need not be valid CSV.
    for line in lines:
        if line.number >= header.line.number if header else line.number > 1 or not SEPARATOR_LINE.fullmatch(line.text):
            break
        yield OtherRow(line)
    else:
        return
    document, sentence, counter = "", "", -1
    for record in read_records(chain([line], lines), layout.separator):
        if header and record.values[: record.width] == header.values[: header.width]:
            yield OtherRow(_header_line(record, layout), ends_sentence=True)
        elif not record.width or record.value(layout.word_column) == "-DOCSTART-":
            yield OtherRow(record.line, ends_sentence=not sentence)  # where sentences have IDs, those decide
        else:
            name, number = record.value(layout.sentence_column).strip(), record.value(layout.counter_column)
            title = record.value(layout.document_column).strip()
            starts_sentence = name not in ("", sentence) or title not in ("", document)
            document, sentence = title or document, name or sentence
            if number.isdecimal() and len(number) < 10:
                starts_sentence, counter = int(number) <= min(counter, 1), int(number)
            yield _row(record, layout, starts_sentence)


def _header_line(record: Record, layout: Layout) -> Line:
    if layout.tag_column is not None:
        return record.line
    cells = [*record.cells[: layout.width], "tag", *record.cells[layout.width :]]
    return record.line._replace(text=layout.separator.join(cells))


def _row(record: Record, layout: Layout, starts_sentence: bool) -> Row:
    line, separator = record.line, layout.separator
    if record.width > layout.width:
        raise line.error(
            f"{quoted(line.text)} has {record.width} columns, but the table has {layout.width}. "
            f"Name every column in a header, and put a word that holds {quoted(separator)} in double quotes."
        )
    word, tag = record.value(layout.word_column), record.value(layout.tag_column)
    if not word and not tag.strip():
        # An unquoted comma as the word pushes its tag one column on.
        pushed = record.value(layout.tag_column + 1) if layout.tag_column else ""
        if looks_like_tag(pushed) or pushed.upper() in UNIVERSAL_TAGS:
            raise line.error(f"{quoted(line.text)} has no word. If it is {quoted(separator)}, put it in double quotes.")
        return OtherRow(line, ends_sentence=starts_sentence or layout.sentence_column is None)
    if "\n" in word + tag or "\r" in word + tag:
        raise line.error(f'{quoted(word + separator + tag)} runs over several lines. Write a quote in a cell as "".')

    column = layout.width if layout.tag_column is None else layout.tag_column
    if layout.tag_column is not None and column < len(record.cells):
        span, padding = cell_span(record.cells, column), ""
    else:
        kept = record.cells[:column]
        end = len(separator.join(kept))
        span, padding = (end, end), separator * (column - len(kept) + 1)
    was_quoted = line.text.startswith('"', *span) and line.text[slice(*span)] != tag
    return WordRow(line, word, tag, span, lambda new: padding + spell_cell(new, separator, was_quoted), starts_sentence)

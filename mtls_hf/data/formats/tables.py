"""CSV and TSV as spreadsheets save them: one word a row."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain

from mtls_hf.data.blocks import Block, OtherRow, Row, WordRow, group_rows, with_content
from mtls_hf.data.cells import Record, read_records, read_tag, spell_tag, split_cells
from mtls_hf.data.detect.names import looks_like_tag
from mtls_hf.data.detect.remarks import Remarks
from mtls_hf.data.detect.table_layout import SEPARATOR_LINE, Layout, find_layout
from mtls_hf.data.lines import Line, take_sample
from mtls_hf.data.request import Request
from mtls_hf.errors import quoted
from mtls_hf.text.fields import UNIVERSAL_TAGS


def table_blocks(lines: Iterator[Line], request: Request, *, usual_separator: str) -> Iterator[Block]:
    return group_rows(_rows(lines, request, usual_separator))


def _rows(lines: Iterator[Line], request: Request, usual_separator: str) -> Iterator[Row]:
    sample, lines = take_sample(lines, ends_sentence=lambda line: usual_separator == "\t" and line.is_blank)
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
            text = _filled(record, layout, {}, layout.heading.added)
            row: Row = OtherRow(record.line._replace(text=text), ends_sentence=True)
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
    values = [read_tag(value) for value in record.values] if "'" in line.text else record.values
    filled = partial(_filled, record, layout, layout.heading.places)
    return WordRow(line, layout.heading, values, word, filled, starts_sentence)


def _filled(record: Record, layout: Layout, places: Mapping[str, int], new: Mapping[str, str]) -> str:
    added = [spell_tag(new[name], layout.separator, False) for name in layout.heading.added]
    width = layout.width if added else 1 + max(places.values(), default=0)
    cells = record.cells + [""] * (width - len(record.cells))
    for name, column in places.items():
        was_quoted = cells[column].strip().startswith('"') and cells[column].strip() != record.value(column)
        cells[column] = with_content(cells[column], spell_tag(new[name], layout.separator, was_quoted))
    return layout.separator.join([*cells[:width], *added, *cells[width:]])


def _has_tags(record: Record, layout: Layout) -> bool:
    return any(looks_like_tag(record.value(column)) for column in layout.heading.keys)

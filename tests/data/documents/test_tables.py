"""A table's text column."""

import datetime

import openpyxl
import pyarrow.parquet
import pytest

from mtls_hf.errors import MTLSError


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,Answer\n1,"Rain, ""wind""\n\nand; hail"\n2,Sun\n'),
        (
            "a.csv",
            '\ufeffsep=;\r\nAnswer;;\r\n\r\nid;Answer;\r\n1;"Rain, ""wind""\r\n\r\nand; hail";\r\n2;Sun;\r\n;;\r\n',
        ),
        ("a.txt", 'id\tanswer\n1\t"Rain, ""wind""\n\nand; hail"\n2\tSun'),
        ("a.jsonl", '{"answer": "Rain, \\"wind\\"\\n\\nand; hail"}\n\n{"answer": "Sun", "tokens": ["x"]}\n'),
        ("export", '[{"answer": "Rain, \\"wind\\"\\n\\nand; hail"}, {"answer": "Sun"}]'),
    ],
)
def test_a_cell_is_one_text(texts, name, content):
    assert texts(name, content, text_column="answer") == ['Rain, "wind"\n\nand; hail', "Sun"]


def test_a_row_keeps_its_place_and_its_other_cells(read, caplog):
    first, empty, last = read(
        "a.csv", 'user_id,ID,text,de,en\nu,a1,x,"A\nB",y\n\nu,a2,x,,y\nu,a3,x,C,y,\n', text_column="de"
    )
    assert first.record == {"user_id": "u", "ID": "a1", "original_text": "x", "en": "y", "text": "A\nB"}
    assert last.place == {"file": "a.csv", "row": 5, "line": 6, "id": "a3"}
    assert empty.text == "" and "a.csv, row 4 has no text." in caplog.text


def test_quotes_in_a_tsv_file_that_no_spreadsheet_wrote_are_text(texts):
    cells = ['"Row," she said.', '"Row on', "and on", 'and on."', 'A 5" nail']
    assert texts("a.tsv", "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells)), text_column="2") == cells


def test_the_commas_of_a_single_column_are_text(texts):
    assert texts("a.csv", 'text\nRain, wind\n"Sun; hail"\n', text_column="text") == ["Rain, wind", "Sun; hail"]


def test_wrapped_lines_of_a_cell_are_joined(texts):
    assert texts("a.csv", 'text\n"Rain\nfell"\n', text_column="text", lines="wrapped") == ["Rain fell"]


@pytest.mark.parametrize(
    ("name", "content", "column", "message"),
    [
        ("a.csv", "id;answer\n1;Rain\n", "text", "has no column 'text'.* It has 'id', 'answer'"),
        ("a.csv", "id,text\n1,Rain\n", 3, "has no column 3"),
        ("a.csv", "id,text\n1,Rain\n", "0", "counted from 1"),
        ("a.csv", "text,text\na,b\n", "text", "several columns named 'text'"),
        ("a.csv", "id,text\n1,Rain, wind\n", "text", "line 2: this row has 3 cells"),
        ("a.csv", 'id,text\n1,"Rain\n2,Wind\n', "text", "line 2: a cell begins with a double quote"),
        ("a.csv", "id,text\n1,\n", "text", "has no text in the column 'text'"),
        ("a.csv", "id,text\n1,The boat left at dawn\n", None, "give --text-column"),
        ("a.jsonl", '{"id": 1, "body": "Rain"}\n', "text", "It has 'id', 'body'"),
        ("a.jsonl", '{"text": ["Rain"]}\n', "text", "row 1: 'text' holds .* not a text"),
        ("a.csv", "id,Answer,label\n1,Rain fell,POS\n", None, "give --text-column"),
        ("a.jsonl", '{"body": "Rain"}\n', None, "give --text-column"),
        ("a.parquet", "PAR1", "text", "does not load"),
    ],
)
def test_a_fault_is_named(read, name, content, column, message):
    with pytest.raises(MTLSError, match=message):
        read(name, content, text_column=column)


def test_a_forgotten_option_is_pointed_out(read, caplog):
    read("a.csv", "word,tag,context\n" + "It,PRON,It left the quay at dawn\n" * 3)
    assert not caplog.text
    read("b.csv", "id,answer\n1,It left the quay at dawn\n2,Rain fell on the open sea\n")
    assert "seems to hold texts. To tag a column of texts, give --text-column" in caplog.text


def test_every_sheet_with_the_column_is_read(read, tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.append(["About this survey"])
    for title in "May", "June":
        sheet = book.create_sheet(title)
        for row in [], ["id", "text", "day"], [7, f"Rain_x000D_\nin {title}", datetime.datetime(2020, 5, 1)]:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    may, june = read("a.xlsx", text_column="text")
    assert may.record == {"id": 7, "day": "2020-05-01T00:00:00", "text": "Rain\r\nin May"}
    assert june.location == "a.xlsx, sheet June, row 3"
    assert "the sheet 'Sheet' lacks that column" in caplog.text
    with pytest.raises(MTLSError, match=r"is a table\. Give --text-column"):
        read("a.xlsx")


def test_parquet_gives_records_that_json_can_hold(read, tmp_path):
    columns = {"body": ["Rain", None], "score": [float("nan"), 1.0], "sound": [{"bytes": b"\xff"}] * 2}
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    first, second = read("a.parquet", text_column="body")
    assert first.record == {"score": None, "sound": {"bytes": None}, "text": "Rain"}
    assert (second.text, second.location) == ("", "a.parquet, row 2")

"""The results for documents and tables name their place."""

import json

import conllu
import pytest

import mtls_hf

TABLE = 'id,label,answer\n"a\x1b\n1",sad,"ⲁⲃⲟⲥ ⲕⲗⲱⲛ\nⲁⲃⲟⲥ"\na2,calm,\n'


@pytest.fixture(scope="module")
def tagger(fast_model):
    return mtls_hf.Tagger.from_pretrained(fast_model)


@pytest.fixture
def predict(tagger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, content, **options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return "".join(mtls_hf.predict(tagger, name, **options))

    return run


def test_each_sentence_of_a_document_names_its_paragraph(predict):
    sentences = conllu.parse(predict("a.html", '<p id="x">ⲁⲃⲟⲥ<br>ⲕⲗⲱⲛ\n<p>ⲁⲃⲟⲥ'))
    assert [(one.metadata["source"], one.metadata.get("source_id"), "newpar" in one.metadata) for one in sentences] == [
        ("a.html, paragraph 1, line 1", "x", True),
        ("a.html, paragraph 1, line 1", "x", False),
        ("a.html, paragraph 2, line 2", None, True),
    ]


def test_a_table_gives_a_record_for_each_row(predict):
    first, empty = map(json.loads, predict("a.csv", TABLE, text_column="answer").splitlines())
    assert first["source_place"] == {"file": "a.csv", "row": 2, "line": 2, "id": "a\x1b\n1"}
    assert (first["original_label"], first["text"]) == ("sad", "ⲁⲃⲟⲥ ⲕⲗⲱⲛ\nⲁⲃⲟⲥ")
    assert (empty["id"], empty["words"]) == ("a2", [])


@pytest.mark.parametrize("output_format", ["conllu", "columns", "jsonl"])
def test_the_result_can_be_learned_from(predict, tmp_path, output_format):
    written = predict("a.csv", TABLE, text_column="answer", pretokenized=True, output_format=output_format)
    assert output_format == "jsonl" or written.count("# source = a.csv, row 2\n# source_id = a\\x1b 1\n") == 2
    (path := tmp_path / f"b.{output_format.replace('columns', 'tsv')}").write_text(written, encoding="utf-8")
    assert [one.words for one in mtls_hf.read_labelled(path)] == [["ⲁⲃⲟⲥ", "ⲕⲗⲱⲛ"], ["ⲁⲃⲟⲥ"]]


def test_records_of_other_files_give_their_line(predict):
    def places(*file):
        return [json.loads(line)["source_place"] for line in predict(*file, output_format="jsonl").splitlines()]

    assert places("a.txt", "ⲁⲃⲟⲥ\n\n ⲕⲗⲱⲛ\n")[1] == {"file": "a.txt", "line": 3, "start": 6, "end": 11}
    assert places("a.tsv", "ⲁⲃⲟⲥ\tNOUN\n\nⲕⲗⲱⲛ\tVERB\n")[1] == {"file": "a.tsv", "line": 3}


def test_a_suggested_sentence_names_its_paragraph(tagger, tmp_path):
    (tmp_path / "a.xml").write_text("<text>\n<p>ⲁⲃⲟⲥ ⲕⲗⲱⲛ</p></text>", encoding="utf-8")
    (record,) = mtls_hf.suggest(tagger, tmp_path / "a.xml", count=1, output_format="jsonl")
    assert json.loads(record)["source_place"].items() >= {"paragraph": 1, "line": 2}.items()


def test_a_suggested_sentence_names_its_rows_id(tagger, tmp_path):
    (file := tmp_path / "a.csv").write_text("id,answer\nq7,ⲁⲃⲟⲥ ⲕⲗⲱⲛ\n", encoding="utf-8")
    (text,) = mtls_hf.suggest(tagger, file, count=1, text_column="answer")
    assert "# source = a.csv, row 2\n# source_id = q7\n" in text
    (record,) = mtls_hf.suggest(tagger, file, count=1, text_column="answer", output_format="jsonl")
    assert json.loads(record)["source_place"].items() >= {"row": 2, "id": "q7"}.items()

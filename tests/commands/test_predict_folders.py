import json
import re
import unicodedata

import conllu
import pytest
from support import refusal

import mtls_hf

STORY = "\n ⲁⲃⲟⲥ  ⲇⲉⲧϥ.\tⲁⲃⲟⲥ ⲇⲉⲱⲛ.\nⲇⲉⲧϥ\u00a0ⲁⲃⲟⲥ.\n\n\nⲁⲃⲱⲛ ⲇⲉⲧϥ. \n"


def rebuilt(text):
    def spelt(value):
        named = {"s": " ", "t": "\t", "n": "\n", "r": "\r"}
        return re.sub(r"\\(u....|.)", lambda match: named.get(match[1]) or chr(int(match[1][1:], 16)), value)

    marks = [(word["form"], word["misc"] or {}) for sentence in conllu.parse(text) for word in sentence]
    return "".join(
        spelt(misc.get("SpacesBefore", "") + misc.get("SpacesInToken", form))
        + spelt(misc.get("SpacesAfter", " " * ("SpaceAfter" not in misc and number < len(marks))))
        for number, (form, misc) in enumerate(marks, 1)
    )


@pytest.fixture
def texts(tmp_path):
    (tmp_path / "in" / "sub").mkdir(parents=True)
    for name in "a b.txt", "a_b.txt", "a_b.md", "sub/a.txt", ".DS_Store":
        (tmp_path / "in" / name).write_text(STORY, encoding="utf-8")
    return tmp_path / "in"


def test_a_folder_gives_documents_with_unique_ids(cli, fast_model, texts):
    status, _, messages = cli("predict", "--model", fast_model, texts, "--output", out := texts / "out")
    assert (status, "4/4" in messages) == (0, True)
    files = sorted(out.rglob("*.conllu"))
    assert [file.relative_to(out).as_posix() for file in files] == [
        *("a b.conllu", "a_b.md.conllu", "a_b.txt.conllu", "sub/a.conllu")
    ]
    written = [file.read_text(encoding="utf-8") for file in files]
    assert written[3].startswith("# newdoc id = sub_a\n# newpar\n# sent_id = sub_a-1\n")
    assert len(set(re.findall(r"sent_id = (\S+)\n", "".join(written)))) == 16
    assert [sentence.starts_paragraph for sentence in mtls_hf.read_labelled(files[0])] == [True, False, False, True]
    assert "already holds" in refusal(cli("predict", "--model", fast_model, texts, "--output", out))
    both = cli("predict", "--model", fast_model, texts / "a b.txt", texts / "sub")[1]
    assert both == written[0] + written[3]


@pytest.mark.parametrize("lines", ["sentences", "wrapped"])
@pytest.mark.parametrize(("ending", "last"), [("\n", "\n"), ("\r\n", ""), ("\r", " "), ("\r\r\n", "\r\n\n")])
def test_the_text_can_be_rebuilt_from_its_spacing(fast_model, tmp_path, lines, ending, last):
    text = (STORY + "ⲇⲉⲧϥ \n  ⲁⲃⲟⲥ-\nⲇⲉⲧϥ 北\n 京.").replace("\n", ending) + last
    (file := tmp_path / "a.txt").write_bytes(text.encode())
    assert rebuilt("".join(mtls_hf.predict(fast_model, file, output_format="conllu", lines=lines))) == text


@pytest.mark.parametrize("mode", ["joined", "folder", "file", "suggest", "inspect"])
def test_no_file_stops_the_others(cli, fast_model, bert, tmp_path, mode):
    (folder := tmp_path / "in").mkdir()
    (folder / "a empty.txt").touch()
    (folder / ("b" * 251 + ".txt")).write_text("ⲁⲃⲟⲥ ⲇⲉⲧϥ.\n", encoding="utf-8")
    (folder / unicodedata.normalize("NFD", "é.txt")).write_text("ⲕⲗⲱⲛ ⲙⲡⲟⲥ ⲑⲓⲧϥ\n", encoding="utf-8")

    def run(out):
        arguments = {
            "joined": ["predict", "--model", fast_model],
            "folder": ["predict", "--model", fast_model, "--output", out],
            "file": ["predict", "--model", fast_model, "--output", out / "all.conllu"],
            "suggest": ["suggest", "--model", fast_model],
            "inspect": ["inspect", "--backbone", bert, "--picture", tmp_path / "a.png", "--output", out / "a.txt"],
        }[mode]
        out.mkdir()
        status, written, messages = cli(*arguments, folder)
        written += "".join(file.read_text(encoding="utf-8") for file in out.iterdir())
        assert "ⲁⲃⲟⲥ" in written and "ⲕⲗⲱⲛ" in written
        assert mode == "inspect" or ("# sent_id = é-" in written and unicodedata.is_normalized("NFC", written))
        return status, messages

    assert run(tmp_path / "first")[0] == 0
    (folder / "a.pdf").write_bytes(b"%PDF\xff")
    (folder / "a loop").symlink_to("a loop")
    status, messages = run(tmp_path / "second")
    assert "a.pdf, line 1" in messages and "a loop" in messages
    assert not re.search(r"file/s\]\S", messages), "a message is glued to the progress bar"
    assert (status, "2 of 5 files" in messages) == ((0, False) if mode in ("suggest", "inspect") else (2, True))


def test_the_name_of_an_output_file_gives_its_format(cli, fast_model, tmp_path):
    def run(name, *source):
        return cli("predict", "--model", fast_model, *source, "--output", tmp_path / name)

    for name in "a.conllu", "a.jsonl", "a.tsv":
        assert run(name, "--sentence", "ⲁⲃⲟⲥ ⲇⲉⲧϥ")[0] == 0
        assert [one.tags for one in mtls_hf.read_labelled(tmp_path / name)] == [["NOUN", "VERB"]]
    assert (tmp_path / "a.tsv").read_bytes() == "ⲁⲃⲟⲥ\tNOUN\nⲇⲉⲧϥ\tVERB\n\n".encode()
    assert "already exists" in refusal(run("a.tsv", "--sentence", "ⲁⲃⲟⲥ"))
    assert "is a .conllu file" in refusal(run("b.csv", tmp_path / "a.conllu"))
    assert "such as tagged.conllu" in refusal(run("b", "--sentence", "ⲁⲃⲟⲥ"))
    (tmp_path / "words.jsonl").write_text('{"tokens": ["."]}\n')
    run("b.jsonl", tmp_path / "words.jsonl")
    assert (tmp_path / "b.jsonl").read_text() == '{"tokens": ["."], "tags": ["PUNCT"]}\n'


@pytest.mark.parametrize("is_calibrated", [False, True])
def test_scores_that_are_not_calibrated_are_said_to_be_so_once(
    cli, fast_model, texts, data, monkeypatch, is_calibrated
):
    monkeypatch.setattr("mtls_hf.heads.base.Head.is_calibrated", is_calibrated)
    for *arguments, shows_scores in [
        ("predict", texts, "--output-format=jsonl", True),
        ("predict", texts, False),
        ("suggest", data / "dev.txt", "--doubts", True),
    ]:
        assert cli(*arguments, "--model", fast_model)[2].count("not calibrated") == (shows_scores and not is_calibrated)


def predicted(model, path, text):
    path.write_text(text, encoding="utf-8")
    return [json.loads(line) for line in mtls_hf.predict(model, path, output_format="jsonl")]


def test_json_has_offsets_and_scores_and_comes_back_from_doccano(frozen_model, tmp_path):
    (record,) = predicted(frozen_model, tmp_path / "a.txt", "𞤀ⲇⲉⲧϥ  ⲁⲃⲟⲥ ⲇⲉⲟⲥ .\n")
    assert [record["text"][word["start"] : word["end"]] for word in record["words"]] == record["text"].split()
    (entity,) = record["entities"]
    assert entity == {"text": "ⲁⲃⲟⲥ ⲇⲉⲟⲥ", "start": 7, "end": 16, "label": "LOC", "score": pytest.approx(0.8, abs=0.2)}
    assert record["label"] == [[8, 17, "LOC"]]

    def tags(**changes):
        (tmp_path / "b.jsonl").write_text(json.dumps(record | changes))
        return mtls_hf.read_labelled(tmp_path / "b.jsonl")[0].tags

    assert tags() == ["O", "B-LOC", "I-LOC", "O"]
    assert tags(id=4, label=[[8, 12, "PER"]]) == ["O", "B-PER", "O", "O"]
    with pytest.raises(mtls_hf.MTLSError, match="different spans"):
        tags(entities=[entity | {"label": "PER"}])
    with pytest.raises(mtls_hf.MTLSError, match="differ from 'label'"):
        tags(words=[word | {"tag": "O"} for word in record["words"]])


def test_json_of_parts_of_speech_reads_back_and_records_keep_their_other_keys(parser_model, tmp_path):
    (record,) = predicted(parser_model, tmp_path / "a.jsonl", '{"id": 7, "text": "Мнпян погздил. Бвга поклмил."}')
    assert record["id"] == 7 and [word["head"] for word in record["words"]] == [2, 0, 2] * 2
    assert [entity["text"] for entity in record["entities"]] == ["Мнпян"]


def test_the_tags_of_words_that_share_a_span_survive(fast_model, tmp_path):
    rows = ["1-2\tⲁⲃⲧϥ", "1\tⲁⲃⲟⲥ", "2\tⲇⲉⲧϥ", "3\t."]
    (record,) = predicted(fast_model, tmp_path / "a.conllu", "".join(row + "\t_" * 8 + "\n" for row in rows))
    assert record["label"] == [[0, 4, "NOUN+VERB"], [5, 6, "PUNCT"]]
    (tmp_path / "b.jsonl").write_text(json.dumps(record))
    (sentence,) = mtls_hf.read_labelled(tmp_path / "b.jsonl")
    assert (sentence.words, sentence.tags) == (["ⲁⲃⲟⲥ", "ⲇⲉⲧϥ", "."], ["NOUN", "VERB", "PUNCT"])
    assert sentence.surface[0][:2] == ("ⲁⲃⲧϥ", 2)


def test_labelled_files_do_not_run_into_each_other(fast_model, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("ⲁⲃⲟⲥ\tX\nⲇⲉⲧϥ\tX", encoding="utf-8")
    assert "".join(mtls_hf.predict(fast_model, tmp_path)) == "ⲁⲃⲟⲥ\tNOUN\nⲇⲉⲧϥ\tVERB\n\n" * 2


def test_no_record_and_none_of_its_values_is_lost(fast_model, tmp_path):
    records = predicted(fast_model, tmp_path / "a.jsonl", '{"id": 1, "text": ""}\n{"text": "ⲁⲃⲟⲥ", "label": "sad"}\n')
    assert (records[0]["id"], records[1]["original_label"], records[1]["label"]) == (1, "sad", [[0, 4, "NOUN"]])

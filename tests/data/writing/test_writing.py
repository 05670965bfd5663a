"""A labelled file comes back with only its tags changed, and prose comes line by line."""

import csv
import io
import json
import tracemalloc

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from mtls_hf.data import TextLine, read_for_tagging, read_labelled


def retag(path, tag="NEW", **options):
    return "".join(block.with_fields({"tag": [tag] * len(block.words)}) for block in read_for_tagging(path, **options))


def saved(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    ("name", "template", "old"),
    [
        ("a.conllu", "\ufeff# c\r\n1-2\tau@\r\n1\tà\t_\t%\t_\t_\t_\t_\t_\t_\r\n2\tle\t_\t%\t_\t_\t_\t_\t_\t_", "_"),
        ("a.conllu", "1\ta\t_\t%\t_\t_\t_\t_\t_\t_ \n1.1\tb@\n\n\n# the end\n", "X"),
        ("a.iob2", "# text = O\n1\tO\t%\t-\t-\n\n", "O"),
        ("a.txt", "ur:a\t% \r\nur:b\t%\r\n \r\n", "O"),
        ("a.txt", "-DOCSTART- -X- O\n\nO  NN  %\nb NN %\n", "O"),
        ("a.txt", "a %\nb %", "B-LOC"),
        ("a.csv", 'sep=;\nTitle "x\nWord;Tag;Note\n"a";"%";"two\nlines"\n;;\n";%;\n', "X"),
        ("a.csv", "word,tag\na,%\nb, %\n", ""),
        ("a.conll", "# id 1\tlang=de\na _ _ %\nb _ _ %\n\n# id 2\nc _ _ %\n", "O"),
        ("a.tsv", "<s id=1>\na\t%\n</s>\n", "NN"),
        ("a.txt", "<s id=1>\na\t%\n</s>\n", "NN"),
        ("a.txt", '"a"\t"%"\n"b"\t"%"\n', "O"),
        ("a.txt", "a %\nb %\n", "_"),
        ("a.txt", "a/%  b/c/% \r\n\r\nd/%", "n"),
        ("a.txt", "a_% b_%\n", "NN"),
        ("a.json", '\ufeff[\r\n {"tokens": ["a"],\r\n  "tags": [\r\n"%"]} ,{"tokens":["b"],"tags":["%"]}]\n', "X"),
        ("a.jsonl", '\ufeff{"meta":{"tags":[1.0]},"tokens":["\\u00e9","b"],"tags":[ "%","%" ] }\r\n\r\n', "X"),
    ],
)
def test_only_the_tags_change(tmp_path, name, template, old):
    template = template.replace("@", "\t_" * 8)
    assert retag(saved(tmp_path / name, template.replace("%", old))) == template.replace("%", "NEW")


@pytest.mark.parametrize(
    ("name", "text", "tag", "expected"),
    [
        ("a.jsonl", '{"tokens": ["a"], "id": 1}\n', "X", '{"tokens": ["a"], "id": 1, "tags": ["X"]}\n'),
        ("a.jsonl", '{"tags": null, "tokens": ["a"]}', "X", '{"tags": ["X"], "tokens": ["a"]}'),
        ("a.jsonl", '{"tokens": ["a"], "tags": [3]}', "4", '{"tokens": ["a"], "tags": [4]}'),
        ("a.csv", "word;note\r\na;x\r\nb\r\n;\r\n", "X", "word;note;tag\r\na;x;X\r\nb;;X\r\n;\r\n"),
        ("a.csv", "word\na\n", ",", 'word,tag\na,","\n'),
        ("a.csv", "word,tag\na\n", "X", "word,tag\na,X\n"),
        ("a.tsv", "a\nb\n", "X", "a\tX\nb\tX\n"),
    ],
)
def test_a_missing_key_or_column_is_added(tmp_path, name, text, tag, expected):
    assert retag(saved(tmp_path / name, text), tag) == expected


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
@pytest.mark.parametrize(("tag", "cell"), [("=1+1", "'=1+1"), ("+V", "'+V"), ("@SUBJ", "'@SUBJ"), ("'=", "''=")])
def test_a_tag_like_a_formula_stays_text_in_a_spreadsheet(tmp_path, name, tag, cell):
    written = retag(saved(tmp_path / name, "word\ttag\n=a\t@SUBJ\n"), tag)
    assert written == f"word\ttag\n=a\t{cell}\n"
    (sentence,) = read_labelled(saved(tmp_path / name, written))
    assert (sentence.words, sentence.tags) == (["=a"], [tag])


def test_the_label_column_is_the_one_that_changes(tmp_path):
    assert retag(saved(tmp_path / "a.txt", "a DT O\n"), label_column="2") == "a NEW O\n"


def test_blocks_give_words_without_the_language_prefix(tmp_path):
    blocks = read_for_tagging(saved(tmp_path / "a.txt", "zh-yue:a\tO\n\nzh-yue:b:\tO\n"))
    assert [block.words for block in blocks] == [["a"], ["b:"]]


def test_a_wrong_number_of_tags_is_an_error(tmp_path):
    (block,) = read_for_tagging(saved(tmp_path / "a.txt", "a\tO\n"))
    with pytest.raises(ValueError, match="2 tags for 1 words"):
        block.with_fields({"tag": ["O", "O"]})


@pytest.mark.parametrize(
    "text",
    [
        "Good morning\nGood night\n",
        "Jackie O\n",
        "Malcolm X\nGeneration X\n",
        "An E-mail\nThe B-side\n",
        "\tIndented prose.\n\tMore of it.\n",
        "One\ttab here\n\nand none here\n",
        "he/she and/or\n",
        "[1] A note.\n[2] More.\n",
        "<p>\nSome prose here.\nAnd more.\n</p>\n",
        "https://example.org/a\nhttps://example.org/b\n",
        "<3 to you all\n",
        "<Ada> is it <b> or <i>?\n",
        "# A heading\nword\u2028tag\n",
    ],
)
def test_prose_is_never_taken_for_columns(tmp_path, text):
    assert [line.text for line in read_for_tagging(saved(tmp_path / "a.txt", text))] == text.split("\n")[:-1]


def test_the_format_option_makes_columns_plain_text(tmp_path):
    path = saved(tmp_path / "a.tsv", "a\tO\r\n")
    assert list(read_for_tagging(path, format="text")) == [TextLine("a\tO", f"{path}, line 1")]


def test_standard_input_is_read_as_utf8_and_left_open(monkeypatch):
    stdin = io.TextIOWrapper(io.BytesIO("\ufeffⲡ ⲛⲟⲩⲧⲉ\n".encode()), encoding="ascii")
    monkeypatch.setattr("sys.stdin", stdin)
    assert list(read_for_tagging(None)) == [TextLine("ⲡ ⲛⲟⲩⲧⲉ", "standard input, line 1")]
    assert not stdin.closed


@pytest.mark.parametrize("name", ["a.txt", "a.tsv"])
def test_memory_does_not_grow_with_the_file(tmp_path, name):
    path = saved(tmp_path / name, f"{'a' * 1000}\tO\n\n" * 4000)
    tracemalloc.start()
    try:
        words = sum(len(block.words) for block in read_for_tagging(path))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert words == 4000
    assert peak < path.stat().st_size / 3


def as_conllu(sentences):
    rows = ([f"{n}\t{word}\t_\t{tag}" + "\t_" * 6 for n, (word, tag) in enumerate(pairs, 1)] for pairs in sentences)
    return "".join("# comment\n" + "\n".join(lines) + "\n\n" for lines in rows)


def as_columns(sentences):
    return "\n".join("".join(f"{word}\t{tag}\n" for word, tag in pairs) for pairs in sentences)


def as_json_lines(sentences):
    records = ({"tokens": [word for word, _ in pairs], "tags": [tag for _, tag in pairs]} for pairs in sentences)
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def as_csv(sentences):
    rows = [(number, *pair) for number, pairs in enumerate(sentences) for pair in pairs]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows([("sentence", "word", "tag"), *rows])
    return text.getvalue()


WRITERS = {"a.conllu": as_conllu, "a.txt": as_columns, "a.jsonl": as_json_lines, "a.csv": as_csv}
CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0\t\n\r") | st.sampled_from('"#,; _\u2028\x85')
WORDS = st.text(CHARACTERS, min_size=1, max_size=5).filter(lambda word: not word.startswith("\ufeff"))
TAGS = st.sampled_from(["O", "N-LOC", "NOUN", "名词"])


@pytest.mark.parametrize("name", WRITERS)
@settings(derandomize=True, database=None, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    sentences=st.lists(st.lists(st.tuples(WORDS, TAGS, TAGS), min_size=1, max_size=4), min_size=1, max_size=3),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_any_words_survive_reading_and_retagging(tmp_path, name, sentences, ending, mark):
    assume(any(row[0].strip().strip("_") for rows in sentences for row in rows))  # or the file has no words
    before, after = (
        mark + WRITERS[name]([[(row[0], row[column]) for row in rows] for rows in sentences]).replace("\n", ending)
        for column in (1, 2)
    )
    path = saved(tmp_path / name, before)
    assert [list(zip(sentence.words, sentence.tags, strict=True)) for sentence in read_labelled(path)] == [
        [row[:2] for row in rows] for rows in sentences
    ]
    new_tags = (row[2] for rows in sentences for row in rows)
    blocks = read_for_tagging(path)
    assert "".join(block.with_fields({"tag": [next(new_tags) for _ in block.words]}) for block in blocks) == after

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtls_hf import MTLSError, read_labelled
from mtls_hf.data.formats.annotation_tools import other_keys
from mtls_hf.data.surface import written_text
from mtls_hf.text.entity_tags import find_entities

TEXT = "Ola Berg left Tromsø."
PLACES = [(0, 8, "PER"), (14, 20, "LOC")]
VALUES = [{"start": start, "end": end, "text": TEXT[start:end], "labels": [label]} for start, end, label in PLACES]
RESULT = [{"from_name": "ner", "type": "labels", "value": value} for value in VALUES]
NOTE = {"start": 0, "end": 8, "text": "Ola Berg", "choices": ["sure", "a person"]}
CHOICES = [{"type": "choices", "value": {}}, {"from_name": "note", "type": "choices", "value": NOTE}]
EXPORTS = {
    "doccano": {"id": 1, "text": TEXT, "label": PLACES, "Comments": []},
    "doccano with relations": {
        "text": TEXT,
        "entities": [{"id": 7, "start_offset": s, "end_offset": e, "label": label} for s, e, label in PLACES],
        "relations": [{"id": 0, "from_id": 7, "to_id": 7, "type": "left"}],
    },
    "Prodigy": {
        "text": TEXT,
        "spans": [{"start": start, "end": end, "label": label} for start, end, label in PLACES],
        "tokens": [{"text": TEXT[s:e], "start": s, "end": e} for s, e in [(0, 3), (4, 8), (9, 13), (14, 20), (20, 21)]],
        "answer": "accept",
    },
    "Label Studio": {
        "data": {"story": TEXT},
        "annotations": [{"result": [], "was_cancelled": True}, {"result": [*RESULT, *CHOICES]}],
        "predictions": [{"result": []}],
    },
    "Label Studio, minimal": {"text": TEXT, "id": 1, "ner": VALUES, "note": [NOTE], "annotation_id": 3},
    "Label Studio, minimal, as label": {"text": TEXT, "id": 1, "label": VALUES, "annotation_id": 3},
}
GUESSES = {  # as `predict` writes them
    "sent_id": "1",
    "text": TEXT,
    "words": [{"text": "Ola", "start": 0, "end": 3, "tag": "B-ORG", "score": 0.5, "sentence": 1, "token": 1}],
    "entities": [{"text": "Ola", "start": 0, "end": 3, "label": "ORG", "score": 0.5}],
    "label": [[0, 3, "ORG"]],
}
RIGHT = "Ola/B-PER Berg/I-PER left/O Tromsø/B-LOC ./O"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spans")

    def read(*records, name="a.jsonl"):
        text = json.dumps(records, indent=2) if name == "a.json" else "".join(json.dumps(r) + "\n" for r in records)
        (folder / name).write_text(text)
        return read_labelled(folder / name)

    return read


def tagged(sentences):
    return [" ".join(map("/".join, zip(one.words, one.tags, strict=True))) for one in sentences]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.txt"])
@pytest.mark.parametrize("tool", EXPORTS)
def test_each_tools_export_is_read(read, tool, name):
    assert tagged(read(EXPORTS[tool], name=name)) == [RIGHT]


@pytest.mark.parametrize("tool", EXPORTS)
@pytest.mark.parametrize("earlier_tool", [None, *EXPORTS])
def test_a_correction_wins_over_the_guesses_that_the_tool_carried_along(read, tool, earlier_tool):
    guesses, export = other_keys(EXPORTS.get(earlier_tool, {})) | GUESSES, EXPORTS[tool]
    record = export | {"data": guesses} if "data" in export else {"id": 1} | guesses | export
    assert tagged(read(record)) == [RIGHT]


@pytest.mark.parametrize("marks", [{"label": [], "Comments": []}, {"answer": "accept"}, {"annotation_id": 3}])
def test_so_does_the_removal_of_every_guess(read, marks):
    assert read({"id": 1} | GUESSES | marks, {"text": "Oslo", "label": [[0, 4, "LOC"]]})[0].tags == ["O"] * 5


def test_a_task_with_several_records_is_learned_once(read):
    asked = [{"text": TEXT, "spans": [one], "_input_hash": 5, "_view_id": "ner", "answer": "accept"} for one in VALUES]
    assert tagged(read(*asked)) == ["Ola/B-PER Berg/I-PER left/ Tromsø/B-LOC ./"]
    first = EXPORTS["Label Studio, minimal"]
    assert tagged(read(first, first | {"annotation_id": 4})) == [RIGHT]
    with pytest.raises(MTLSError, match=r"line 2: .*annotations that differ"):
        read(first, first | {"annotation_id": 4, "ner": VALUES[:1]})


@pytest.mark.parametrize(
    ("text", "spans", "expected"),
    [
        ("서울에 간다", [[0, 2, "LOC"]], ["서울/B-LOC 에/O 간다/O"]),
        ("in Oslo", [[3.0, 7.0, "LOC"]], ["in/O Oslo/B-LOC"]),
        ("in  Oslo now", [[2, 9, "LOC"]], ["in/O Oslo/B-LOC now/O"]),
        ("Oslo Bergen", [[5, 11, "L"], [0, 4, "L"], [0, 4, "L"]], ["Oslo/B-L Bergen/B-L"]),
        ("See Yahoo! Japan. Go.", [[4, 16, "ORG"]], ["See/O Yahoo/B-ORG !/I-ORG Japan/I-ORG ./O", "Go/O ./O"]),
        ("𞤀𞤣 in Oslo now", [[8, 12, "LOC"]], ["𞤀𞤣/O in/O Oslo/B-LOC now/O"]),  # as doccano counts
        ("𞤀𞤣 in Oslo now", [[6, 10, "LOC"]], ["𞤀𞤣/O in/O Oslo/B-LOC now/O"]),  # as Python does
        ("அவள் கோவை வந்தாள்", [[4, 6, "LOC"]], ["அவள்/O கோவை/B-LOC வந்தாள்/O"]),  # in grapheme clusters
        ("அவள் கோவையில் இல்லை", [[5, 9, "LOC"]], ["அவள்/O கோவை/B-LOC யில்/O இல்லை/O"]),
        ("नई दिल्ली में घर", [[0, 6, "LOC"], [9, 11, "X"]], ["नई/B-LOC दिल्ली/I-LOC में/O घर/B-X"]),  # ल्ली as two
        ("नई दिल्ली में घर", [[0, 5, "LOC"], [8, 10, "X"]], ["नई/B-LOC दिल्ली/I-LOC में/O घर/B-X"]),  # and as one
        ("Go.\r\nTo Oslo now", [[7, 11, "LOC"]], ["Go/O ./O", "To/O Oslo/B-LOC now/O"]),  # CRLF is one cluster
        ("Ola Berg", [[0, 3, "B-PER"], [4, 8, "I-PER"]], ["Ola/B-PER Berg/I-PER"]),
        ("New York is big", [[0, 8, "PROPN"], [9, 11, "AUX"]], ["New York/PROPN is/AUX big/"]),
    ],
)
def test_spans_become_tags(read, text, spans, expected):
    assert tagged(read({"id": 1, "text": text, "label": spans})) == expected


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("abЯ語ி .!\n", min_size=1, max_size=30), st.sets(st.integers(0, 30), max_size=8))
def test_no_span_and_no_letter_is_lost(read, text, edges):
    text, edges = f"x{text}", sorted(edge for edge in edges if edge <= len(text))
    spans = [[s, e, "A"] for s, e in zip(edges[::2], edges[1::2], strict=False) if text[s:e].strip()]
    sentences = read({"text": text, "label": spans}, {"text": "y z", "label": [[0, 1, "A"]]})[:-1]
    found = ["".join(one.words[start:stop]) for one in sentences for _, start, stop in find_entities(one.tags)]
    assert found == ["".join(text[start:end].split()) for start, end, _ in spans]
    assert "".join("".join(written_text(one.surface).split()) for one in sentences) == "".join(text.split())


def test_rejected_and_unlabelled_texts_are_left_out_with_a_message(read, caplog):
    others = [
        {"text": "No.", "answer": "ignore"},
        {"data": {"text": "No."}, "annotations": []},
        {"text": "No.", "id": 2, "annotation_id": None},
        {"id": 3, "text": "No.", "label": []},
        {"id": 4, **GUESSES, "entities": [], "relations": [], "Comments": []},
    ]
    kept = (
        {"text": "Yes", "answer": "accept"},
        {"text": "Yes", "label": []},
        {"id": 5, "text": "Yes", "label": [[0, 3, "O"]]},
    )
    assert tagged(read(EXPORTS["Prodigy"], *others, *kept))[1:] == ["Yes/O"] * 3
    assert "5 texts are left out" in caplog.text and "line 2" in caplog.text


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"text": TEXT, "label": [*PLACES, [4, 13, "ORG"]]}, "'Ola Berg' .* and 'Berg left' .* overlap"),
        ({"text": TEXT, "label": [[14, 30, "LOC"]]}, "does not fit"),
        ({"text": "x" + TEXT, "label": VALUES}, "Was the text changed"),
        ({"text": TEXT, "label": [{"start": 0, "end": 3, "labels": ["A", "B"]}]}, "exactly one label"),
        ({"text": TEXT, "label": ["positive"]}, "holds no spans"),
        ({"text": TEXT, "label": PLACES, "spans": PLACES[:1]}, "different spans"),
        ({"data": {"text": TEXT}, "annotations": [{"result": RESULT}, {"result": []}]}, "annotations that differ"),
        ({"data": {"text": "/data/upload/1/a b.txt"}, "annotations": []}, "a link to the text"),
        ({"text": "https://example.org/1", "ner": [{"start": 0, "end": 3, "labels": ["A"]}]}, "a link to the text"),
    ],
)
def test_a_faulty_record_is_named(read, record, message):
    with pytest.raises(MTLSError, match=f"line 2: .*{message}"):
        read(EXPORTS["doccano"], record)


def test_a_message_says_that_spans_give_only_one_of_the_wanted_fields(saved, caplog):
    (sentence,) = read_labelled(saved("a.jsonl", json.dumps(EXPORTS["doccano"])), fields="all")
    assert list(sentence.fields) == ["NER"]
    assert "only their one field is read" in caplog.text


def test_a_text_beside_a_list_of_words_is_no_span_record(read):
    records = {"text": "", "forms": [], "tags": []}, {"text": "a-b", "forms": ["a-b"], "tags": ["X"]}
    assert tagged(read(*records)) == ["a-b/X"]

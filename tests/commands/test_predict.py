"""What `predict` writes reads back, and a program that waits for it gets it."""

import io
import json
import os
import queue
import sys
import threading
import zlib
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import mtls_hf
from mtls_hf import MTLSError, Tagger, read_labelled
from mtls_hf.heads.kinds import tag_head
from mtls_hf.text.fields import decide_field

NOUN, VERB = "ⲁⲃⲟⲥ", "ⲇⲉⲧϥ"


class FakeTagger(Tagger):
    """Has any field at no cost: a word's tag follows from its checksum."""

    head = heads = labels = splitter = None
    network = SimpleNamespace(is_small=False)

    def __init__(self, processor, labels, column=None):
        self.splitter, self.labels = processor.splitter, labels
        self.head = tag_head(decide_field(dict.fromkeys(labels, 0), column), labels)
        self.heads = [self.head]

    def tag(self, sentences):
        return [[self.labels[zlib.crc32(word.encode()) % len(self.labels)] for word in words] for words in sentences]

    def fill(self, documents, with_scores=False):
        for sentence in (sentence for document in documents for sentence in document):
            sentence.fields = {self.head.name: self.tag([sentence.words])[0]}
        return documents


@pytest.fixture(scope="module")
def splitting(bert):
    return mtls_hf.MTLSTokenizer.from_backbone(bert)


TAGGERS = [
    (["NOUN", "VERB", "X"], None),
    (["NOUN", "VERB"], 2),
    (["NN", "proper noun", "=", "@V", ","], "tag"),
    (["NOUN", "nn"], "xpos"),
    (["Case=Nom|Number=Sing", "_", "Mood=Ind"], "feats"),
    (["nsubj", "obl:tmod"], "deprel"),
    (["O", "B-PER", "I-PER"], "ner_tags"),
    (["O", "PER_B"], "name"),
    (["O", "PERSON"], None),
    (["O", "B-LOC"], "upos"),
    (["a|b", "名"], "My gloss"),
]


def rows(template, before="", between="\n"):
    def write(sentences):
        lines = ("".join(template.format(n=n, word=word) for n, word in enumerate(s, 1)) for s in sentences)
        return before + between.join(lines)

    return write


def records(sentences, **tags):
    return [{"tokens": words, **{key: [tag] * len(words) for key, tag in tags.items()}} for words in sentences]


# These hold no tags, so whatever is read back must be the tagger's.
BARE = {
    "text.txt": lambda sentences: "\n".join(map(" ".join, sentences)),
    "bare.conllu": rows("{n}\t{word}" + "\t_" * 8 + "\n"),
    "bare.conllup": rows("{n}\t{word}\n", "# global.columns = ID FORM\n"),
    "bare.txt": rows("{word}\t_\n"),
    "bare.tsv": rows("{word}\n"),
    "bare.csv": rows("{word}\n", "word\n"),
    "bare.json": lambda sentences: json.dumps(records(sentences), indent=1),
}
LABELLED = {
    "full.conllu": rows("{n}\t{word}\tl\tADJ\tJJ\tA=b\t0\troot\t_\tSpaceAfter=No|NER=B-ORG\n"),
    "pos.txt": rows("{word}\tADJ\n"),
    "ner.iob2": rows("{n}\t{word}\tB-ORG\t-\t-\n"),
    "ner.tsv": rows("{word}\tJJ\tB-ORG\n"),
    "both.csv": rows("{word},ADJ,B-ORG\n", "word,pos,tag\n"),
    "ner.jsonl": lambda sentences: "\n".join(map(json.dumps, records(sentences, tags="B-ORG"))),
}
WORDS = st.sampled_from([NOUN, VERB, "Oslo", "ran", "O", "_", "1", "#", "=", "NA", "他", "<s>x", "a/b", "'"])


@pytest.mark.parametrize("name", BARE | LABELLED)
@settings(derandomize=True, database=None, max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    sentences=st.lists(st.lists(WORDS, min_size=1, max_size=4), max_size=3),
    tags=st.sampled_from(TAGGERS),
    output_format=st.sampled_from(["columns", "conllu"]),
)
def test_whatever_predict_writes_reads_back_with_no_option(splitting, tmp_path, name, sentences, tags, output_format):
    sentences = [[NOUN, "the", "old", "ferry", "left", VERB], *sentences]
    tagger, path = FakeTagger(splitting, *tags), tmp_path / name
    path.write_text((BARE | LABELLED)[name](sentences), encoding="utf-8")
    written = "".join(mtls_hf.predict(tagger, path, pretokenized=name == "text.txt", output_format=output_format))
    path = tmp_path / ("out.conllu" if output_format == "conllu" else name)
    path.write_text(written, encoding="utf-8")
    expected = list(zip(sentences, tagger.tag(sentences), strict=True))
    for heads in [tagger.heads, ()] if name in BARE else [tagger.heads]:  # as `evaluate` and as `finetune` read
        assert [(sentence.words, sentence.tags) for sentence in read_labelled(path, heads=heads)] == expected


@pytest.mark.parametrize("output_format", ["columns", "conllu"])
def test_a_tagger_scores_100_on_its_own_output_and_the_other_tags_stay(ner_model, data, tmp_path, output_format):
    output = tmp_path / "output"
    output.write_text("".join(mtls_hf.predict(ner_model, data / "test.txt", output_format=output_format)))
    result = mtls_hf.evaluate(ner_model, output)
    assert (result["metric"], result["score"]) == ("f1", 100)
    old = read_labelled(output, heads=[tag_head(decide_field({"NOUN": 1}), ["NOUN"])])
    assert [(s.words, s.tags) for s in old] == [(s.words, s.tags) for s in read_labelled(data / "test.txt")]


@pytest.mark.parametrize(("name", "text"), [("a.txt", ""), ("a.txt", " \n\n"), ("a.conllu", "# c\n"), ("a.json", "[]")])
def test_an_input_without_words_gets_a_message(splitting, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(MTLSError, match=f"{name} has no words"):
        list(mtls_hf.predict(FakeTagger(splitting, ["X"]), tmp_path / name))


def test_a_label_that_would_break_the_output_is_refused(splitting, data):
    with pytest.raises(MTLSError, match="holds a tab or a line break"):
        next(mtls_hf.predict(FakeTagger(splitting, ["X", "A\tB"]), data / "test.txt"))


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("go home\n", "go\tX\nhome\tX\n\n"),
        ("ask NASA\r\n", "ask\tX\nNASA\tX\n\n"),
        ("# go\n", "#\tX\ngo\tX\n\n"),
        ('{"tokens": ["a"]}\n', '{"tokens": ["a"], "tags": ["X"]}\n'),
        ("a\t_\nb\t_\n\n", "a\tX\nb\tX\n\n"),
        ("1\ta\t_\t_" + "\t_" * 6 + "\n\n", "1\ta\t_\tX" + "\t_" * 6 + "\n\n"),
    ],
)
def test_a_program_that_writes_a_sentence_and_waits_gets_its_answer(splitting, monkeypatch, question, answer):
    tagger, lines = FakeTagger(splitting, ["X"]), None if "\t" in question or "{" in question else "sentences"
    reading, writing = os.pipe()
    answers = queue.Queue()
    with os.fdopen(reading) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        thread = threading.Thread(target=lambda: [*map(answers.put, mtls_hf.predict(tagger, lines=lines))])
        thread.start()
        try:
            for _ in range(2):
                os.write(writing, question.encode())
                assert answers.get(timeout=20) == answer
        finally:
            os.close(writing)
            thread.join()


def test_wrapped_lines_are_joined_however_slowly_a_pipe_gives_them(splitting, monkeypatch, tmp_path):
    lines = [
        "Early on Monday the ferry left the",
        "harbour and headed for the islands.",
        "Nobody on board spoke a word until",
        "dusk.",
        "",
        "",
    ]
    (file := tmp_path / "a.txt").write_text("\n".join(lines) + "\n")
    expected = list(mtls_hf.predict(tagger := FakeTagger(splitting, ["X"]), file, output_format="conllu"))
    assert len(expected) == 2
    assert expected[1].endswith("SpacesAfter=\\n\\n\\n\n\n")
    monkeypatch.setattr("mtls_hf.data.pipes.Pipe.pauses_after", lambda self, line: True)
    reading, writing = os.pipe()
    os.write(writing, file.read_bytes())
    os.close(writing)
    with os.fdopen(reading) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert list(mtls_hf.predict(tagger, output_format="conllu")) == expected


def test_predict_streams(splitting, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(text := io.BytesIO("ⲡ ⲛⲟⲩⲧⲉ\n".encode() * 100_000)))
    answers = mtls_hf.predict(FakeTagger(splitting, ["X"]))
    assert next(answers) == "ⲡ\tX\nⲛⲟⲩⲧⲉ\tX\n\n"
    assert text.tell() < 100_000


@pytest.mark.parametrize("output_format", ["columns", "conllu", "jsonl"])
@pytest.mark.parametrize("name", ["text.txt", "bare.conllu", "bare.csv", "bare.json", "bare.tsv"])
def test_several_fields_are_written_in_every_format(parser_model, tmp_path, name, output_format):
    (path := tmp_path / name).write_text(BARE[name]([["Мнпян", "погздил", "."]]), encoding="utf-8")
    written = "".join(mtls_hf.predict(parser_model, path, output_format=output_format))
    assert all(value in written for value in ("VERB", "root", "punct"))


@pytest.mark.parametrize("options", [{}, {"lines": "wrapped"}, {"pretokenized": True}])
def test_markup_is_not_tagged_unless_it_is_said_to_be_text(splitting, tmp_path, options):
    (path := tmp_path / "a.xml").write_text('<?xml version="1.0"?>\n<doc><p>It rained all day.</p></doc>\n')
    tagger = FakeTagger(splitting, ["X"])
    assert "# text = It rained all day.\n" in "".join(mtls_hf.predict(tagger, path, **options))
    assert "xml\tX" in "".join(mtls_hf.predict(tagger, path, format="text", **options))


def test_initials_end_no_sentence_and_an_address_is_one_word(splitting):
    text = "डॉ. एम. के. शर्मा कल आएंगे।\n打开 https://example.com/新闻?页=二 看看"
    first, second = mtls_hf.predict(FakeTagger(splitting, ["X"]), sentence=text)
    assert first.endswith("आएंगे\tX\n।\tX\n\n")
    assert "\nhttps://example.com/新闻?页=二\tX\n" in second


def test_labels_that_replace_checked_ones_are_unchecked(fast_model, tmp_path):
    rows = "# checked = upos lemma\r\n# text = ⲁⲃⲟⲥ\r\n1\tⲁⲃⲟⲥ\tⲁ\t{}\t_\t_\t_\t_\t_\t_\r\n\r\n"
    (tmp_path / "a.conllu").write_bytes(rows.format("X").encode())
    assert "".join(mtls_hf.predict(fast_model, tmp_path / "a.conllu")) == (
        "# text = ⲁⲃⲟⲥ\r\n# checked = lemma\r\n# unchecked = upos\r\n1\tⲁⲃⲟⲥ\tⲁ\tNOUN\t_\t_\t_\t_\t_\t_\r\n\r\n"
    )

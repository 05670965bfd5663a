"""Several fields, lemmas and trees are read from every format, and written into it."""

import json

import pytest

from mtls_hf.data import read_for_tagging, read_labelled
from mtls_hf.errors import MTLSError
from mtls_hf.heads.lemmas import LemmaHead
from mtls_hf.heads.tags import TagHead
from mtls_hf.heads.trees import TreeHead
from mtls_hf.text.fields import Field

UPOS, NER = TagHead(Field("upos", False), ["PROPN", "VERB"]), TagHead(Field("NER", True), ["B-PER", "O"])
LEMMA = LemmaHead(Field("lemma", False))
HEADS = [UPOS, NER, TreeHead(Field("deprel", False), ["nsubj", "root"]), LEMMA]
FIELDS = {
    "upos": ["PROPN", "VERB"],
    "NER": ["B-PER", "O"],
    "deprel": ["nsubj", "root"],
    "head": ["2", "0"],
    "lemma": ["Ada", "run"],
}
RECORD = {
    "text": "Ada ran",
    "tokens": ["Ada", "ran"],
    "lemmas": ["Ada", "run"],
    "pos_tags": ["PROPN", "VERB"],
    "chunk_tags": ["B-NP", "B-VP"],
    "heads": [2, 0],
    "deprels": ["nsubj", "root"],
    "ner_tags": ["B-PER", "O"],
}
TABLE = "id,form,Lemma,POS,head,deprel,tag\n1,Ada,Ada,PROPN,2,nsubj,B-PER\n2,ran,run,VERB,0,root,O\n"


def rewritten(path, heads, fields):
    return "".join(block.with_fields(fields) for block in read_for_tagging(path, heads=heads))


@pytest.mark.parametrize("options", [{"heads": HEADS}, {"fields": "all"}, {"heads": [UPOS], "fields": "all"}])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", json.dumps(RECORD)),
        ("a.csv", TABLE),
        ("a.txt", TABLE.replace(",", " ")),
        ("a.conllu", "1\tAda\tAda\tPROPN\t_\t_\t2\tnsubj\t_\tNER=B-PER\n2\tran\trun\tVERB\t_\t_\t0\troot\t_\tNER=O\n"),
    ],
)
def test_every_format_gives_the_same_fields(saved, name, text, options):
    (sentence,) = read_labelled(saved(name, text), **options)
    assert (sentence.words, sentence.tags, sentence.fields) == (["Ada", "ran"], FIELDS["upos"], FIELDS)


def test_a_field_of_the_model_that_the_file_lacks_is_not_labelled(saved):
    (sentence,) = read_labelled(saved("a.txt", "Ada\tPROPN\tB-PER\nran\tVERB\tO\n"), heads=HEADS)
    assert sentence.fields == FIELDS | dict.fromkeys(["deprel", "head", "lemma"], [""] * 2)


def test_one_head_has_its_column_whatever_the_file_calls_it(saved):
    assert read_labelled(saved("a.csv", TABLE), heads=[NER])[0].fields["NER"] == FIELDS["NER"]
    assert read_labelled(saved("a.csv", TABLE), heads=[LEMMA])[0].tags == FIELDS["lemma"]


@pytest.mark.parametrize("relation", ["_", "root"])
def test_a_sentence_whose_words_all_hang_from_0_has_no_tree(saved, relation):
    records = [RECORD, RECORD | {"heads": [0, 0], "deprels": [relation] * 2}]
    sentences = read_labelled(saved("a.json", json.dumps(records)), fields="all")
    assert [sentence.fields for sentence in sentences] == [FIELDS, FIELDS | {"deprel": ["", ""], "head": ["", ""]}]


def test_null_means_no_features_where_nothing_else_does(saved):
    path = saved("a.jsonl", json.dumps(RECORD | {"feats": [None, "Tense=Past"]}))
    assert read_labelled(path, fields="feats")[0].tags == ["_", "Tense=Past"]


@pytest.mark.parametrize(
    ("name", "text", "written"),
    [
        (
            "a.jsonl",
            '{"tokens":["Ada","ran"],"lemmas":null,"pos_tags":["X", "VERB"]}\r\n',
            '{"tokens":["Ada","ran"],"lemmas":["Ada", "run"],"pos_tags":["PROPN", "VERB"], "NER": ["B-PER", "O"], '
            '"deprel": ["nsubj", "root"], "head": [2, 0]}\r\n',
        ),
        (
            "a.csv",
            'word,lemma,tag,note\nAda,"x",O,hi\nran\n',
            'word,lemma,tag,note,upos,deprel,head\nAda,"Ada",B-PER,hi,PROPN,nsubj,2\nran,run,O,,VERB,root,0\n',
        ),
        (
            "a.txt",
            "word  pos\nAda  NNP \nran  VBD\n",
            "word  pos upos NER deprel head lemma\nAda  NNP PROPN B-PER nsubj 2 Ada \nran  VBD VERB O root 0 run\n",
        ),
        ("a.txt", "Ada\tO\tX\nran\tO\tNOUN\n", "Ada\tB-PER\tPROPN\tnsubj\t2\tAda\nran\tO\tVERB\troot\t0\trun\n"),
        (
            "a.conllu",
            "1\tAda\t_\t_\tNNP\t_\t_\t_\t_\t_\n2\tran\t_\t_\tVBD\t_\t_\t_\t_\tA=b\n",
            "1\tAda\tAda\tPROPN\tNNP\t_\t2\tnsubj\t_\tNER=B-PER\n2\tran\trun\tVERB\tVBD\t_\t0\troot\t_\tA=b|NER=O\n",
        ),
    ],
)
def test_a_file_gains_the_fields_that_it_lacks_and_keeps_all_else(saved, name, text, written):
    assert rewritten(saved(name, text), HEADS, FIELDS) == written


@pytest.mark.parametrize(
    ("record", "options", "message"),
    [
        (RECORD, {"heads": HEADS, "label_column": "ner_tags"}, "this model has several"),
        (RECORD, {"fields": "all", "label_column": "ner_tags"}, "Give only one"),
        (RECORD | {"lemmas": ["Ada"]}, {"fields": "all"}, "line 1: 2 words but 1 tags in 'lemmas'"),
        (RECORD | {"heads": [1, -1]}, {"fields": "all"}, "line 1: the head '1'"),
        (RECORD | {"heads": [2, 1]}, {"fields": "all"}, r"line 1: the heads of the words \[1, 2\] go round in a cycle"),
        (RECORD | {"bio": ["O", "O"]}, {"fields": "all"}, "'ner_tags', 'bio' could each hold NER"),
        (RECORD, {"fields": "feats"}, "has no labels in 'feats'"),
    ],
)
def test_fields_that_cannot_be_read_are_refused(saved, record, options, message):
    with pytest.raises(MTLSError, match=message):
        read_labelled(saved("a.jsonl", json.dumps(record)), **options)

"""Attributes of MISC whose values are no closed set. Their names say nothing here."""

import copy
import json

import pytest
from support import SMALL_CONTEXT
from treebank_support import invented_treebank

import mtls_hf
from mtls_hf import Sentence, Tagger

_LATIN = str.maketrans("бвгдзклмнпрстаыйиья", "bvgdzklmnprstayjiqe")


def with_attributes(conllu):
    """`A` parts a word's morphemes, `B` is a gloss, and `C` one of three classes."""
    rows = [line.split("\t") for line in conllu.split("\n")]
    for row in (row for row in rows if len(row) == 10):
        word, lemma, tag = row[1:4]
        split = f"по-{word[2:-2]}-ил" if tag == "VERB" else f"{word[:3]}-{word[3:]}".strip("-")
        row[9] = f"A={split}|B={'STOP' if word == '.' else lemma.lower().translate(_LATIN)}|C={row[4]}"
    return "\n".join(map("\t".join, rows))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("attributes")
    for name, count, seed in ("train", 60, 0), ("test", 20, 1):
        (folder / f"{name}.conllu").write_text(with_attributes(invented_treebank(count, seed)), encoding="utf-8")
    options = {"fields": "upos,A,B,C", "fast": True, "epochs": 10, "learning_rate": 2e-4, **SMALL_CONTEXT}
    mtls_hf.finetune(train=folder / "train.conllu", output=folder / "model", **options)
    return folder


def answers(folder, name, field, **options):
    """Each word with its value, and with the model's."""
    gold = mtls_hf.read_labelled(folder / name, fields=field)
    found = Tagger.from_pretrained(folder / "model", **options).annotate([one.words for one in gold])
    pairs = zip(gold, found, strict=True)
    return [row for one, own in pairs for row in zip(one.words, one.tags, own.fields[field], strict=True)]


def test_the_values_decide_how_an_attribute_is_learned(folder):
    heads = Tagger.from_pretrained(folder / "model").heads
    assert [head.kind for head in heads] == ["tags", "edits", "glosses", "tags"]


def test_new_words_are_split_into_morphemes(folder):
    rows = answers(folder, "test.conllu", "A")
    assert sum(right == found for _, right, found in rows) > 0.9 * len(rows)


def test_a_word_has_its_gloss_if_training_showed_it_once_and_else_none(folder):
    seen = answers(folder, "train.conllu", "B")
    assert [found for _, _, found in seen] == [right for _, right, _ in seen]
    known = {word.lower() for word, _, _ in seen}
    assert {found for word, _, found in answers(folder, "test.conllu", "B") if word.lower() not in known} == {"_"}
    config = json.dumps(json.loads((folder / "model" / "config.json").read_bytes())["heads"][2]["labels"])
    assert config == '["STOP", "_"]'


def test_a_blank_gloss_is_not_written(cli, folder, tmp_path):
    (tmp_path / "new.txt").write_text("Жжжа.", encoding="utf-8")
    status, output, _ = cli("predict", "--model", folder / "model", tmp_path / "new.txt")
    assert status == 0 and ["B=" in line for line in output.splitlines() if "\t" in line] == [False, True]


def test_corrections_of_glosses_are_learned(folder, tmp_path):
    words = mtls_hf.read_labelled(folder / "train.conllu")[0].words
    (before,) = Tagger.from_pretrained(folder / "model").annotate([words])
    corrected = Sentence(words, before.tags, fields=copy.deepcopy(before.fields))
    corrected.fields["B"][:2] = "3SG.go", "run.PST"
    mtls_hf.finetune(model=folder / "model", train=[corrected], output=tmp_path)
    assert Tagger.from_pretrained(tmp_path).annotate([words])[0].fields == corrected.fields


@pytest.mark.parametrize(("column", "kind"), [("A", "edits"), ("B", "glosses")])
def test_an_attribute_that_is_the_only_column_is_learned_the_same_way(folder, tmp_path, column, kind):
    files = {"train": folder / "train.conllu", "dev": folder / "test.conllu", "output": tmp_path}
    record = mtls_hf.finetune(**files, label_column=column, fast=True, max_steps=1, **SMALL_CONTEXT)
    assert Tagger.from_pretrained(tmp_path).head.kind == kind
    assert mtls_hf.evaluate(tmp_path, files["dev"])["scores"] == record["scores"] == {column: record["score"]}

"""A teacher labels a plain text, and a student learns from that."""

import json
from itertools import chain, repeat

import pytest
from support import SMALL_CONTEXT, invented_sentences, refusal, write_columns
from treebank_support import invented_treebank

import mtls_hf
from mtls_hf import Sentence, Tagger
from mtls_hf.heads.tags import TagHead
from mtls_hf.text.fields import Field
from mtls_hf.training.corpus.model_labels import without_doubts
from mtls_hf.training.planning.budgets import frozen_recipe, gold_recipe
from mtls_hf.training.planning.recipes import COMPACT


def write_text(path, sentences):
    path.write_text("".join(" ".join(sentence.words) + "\n" for sentence in sentences), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    return write_text(tmp_path_factory.mktemp("text") / "text.txt", invented_sentences(200, 7))


def test_a_small_student_learns_a_backbones_tags_and_says_so(cli, pos_model, data, text, tmp_path):
    command = "adapt", "--model", pos_model, "--text", text, "--fast", "--output", tmp_path, "--max-steps", 40
    status, output, _ = cli(*command)
    record = json.loads((tmp_path / "training.json").read_bytes())
    assert (status, f"teacher on held-back text: UPOS {record['agreement']['UPOS']:.2f}" in output) == (0, True)
    assert min(record["agreement"]["UPOS"], mtls_hf.evaluate(tmp_path, data / "test.txt")["score"]) > 90
    assert (record["layers"], record["text"]["sentences"] < 200) == (0, True)
    card = (tmp_path / "README.md").read_text()
    assert "It learned from model-made labels, on this text: text.txt" in card
    assert "Before that, trained on: train.txt (160 sentences" in card
    assert "not calibrated" in card
    assert "already finished" in cli(*command)[2]


def test_a_student_keeps_its_teachers_splitter_fields_and_labels(parser_model, treebank, tmp_path):
    sentences = [one.words for one in mtls_hf.read_labelled(treebank / "test.conllu")]
    (gold := tmp_path / "gold.conllu").write_text(invented_treebank(3, 9), encoding="utf-8")
    record = mtls_hf.adapt(parser_model, sentences, tmp_path / "student", train=gold, fast=True, max_steps=2)
    teacher, student = map(Tagger.from_pretrained, (parser_model, tmp_path / "student"))
    assert [(head.name, head.labels) for head in student.heads] == [(head.name, head.labels) for head in teacher.heads]
    assert student.splitter.to_json() == teacher.splitter.to_json()
    assert (record["train"]["sentences"], {"LAS", "Lemmas"} <= record["agreement"].keys()) == (3, True)


def test_a_student_ends_on_a_large_treebank_for_longer_and_faster_than_on_a_few_sentences():
    for sentences, steps, rate in (10, 0.1, 0.2), (6000, 0.25, 1.0):
        gold = [Sentence(["a"] * 10, ["X"] * 10)] * sentences
        last, usual = gold_recipe(COMPACT, gold, 3), frozen_recipe(COMPACT, gold, None, False, 3)
        shares = last.steps / usual.steps, last.learning_rate / usual.learning_rate
        assert shares == pytest.approx((steps, rate), abs=0.01)


def test_the_tags_of_a_labelled_text_are_not_seen(fast_model, tmp_path):
    right = invented_sentences(40, 3)
    for name, sentences in (("right", right), ("wrong", [Sentence(s.words, s.tags[::-1]) for s in right])):
        mtls_hf.adapt(fast_model, write_columns(tmp_path / f"{name}.txt", sentences), tmp_path / name, max_steps=2)
    weights = [
        (folder / "model.safetensors").read_bytes() for folder in (tmp_path / "right", tmp_path / "wrong", fast_model)
    ]
    assert weights[0] == weights[1] != weights[2]


def test_doubtful_labels_are_left_blank_and_a_word_list_overrules_the_teacher():
    sentence = Sentence(
        list("abcde"), list("NNNNN"), fields={"tag": list("NNNNN")}, scores={"tag": [0.9, 0.5, 1, 1, 1]}
    )
    word_list = {"c": ["V"], "d": ["V", "A"], "e": ["V", "N"]}
    assert without_doubts(sentence, [TagHead(Field("tag", False))], 0.8, word_list).tags == ["N", "", "V", "", "N"]


@pytest.mark.parametrize("gain", [-0.01, 0.01])
def test_with_dev_finetune_keeps_what_a_text_taught_only_if_that_scores_better(data, text, tmp_path, monkeypatch, gain):
    options = {"train": data / "dev.txt", "dev": data / "test.txt", "fast": True, "max_steps": 10, **SMALL_CONTEXT}
    mtls_hf.finetune(output=tmp_path / "without", **options)
    scores = chain([90, 90], repeat(90 + gain))  # of the first run, and of its tagger before and after the text
    monkeypatch.setattr("mtls_hf.training.tagger.run.Run.score", lambda _: next(scores))
    record = mtls_hf.finetune(output=tmp_path / "with", text=text, **options)
    weights = {(tmp_path / name / "model.safetensors").read_bytes() for name in ("without", "with")}
    assert (len(weights), record["train"]["name"], record["text"]["name"]) == (1 + (gain > 0), "dev.txt", "text.txt")
    assert not (tmp_path / "with" / ".unfinished").exists()


def test_what_cannot_teach_is_refused(cli, fast_model, data, text, tmp_path):
    output = "--output", tmp_path / "student"
    (empty := tmp_path / "empty.txt").write_text("\n")
    assert "has no words" in refusal(cli("adapt", "--model", fast_model, "--text", empty, *output))
    assert "--split-like goes" in refusal(cli("adapt", "--text", text, "--split-like", text, *output))
    names = "--train", data / "ner-dev.txt"
    assert "train data" in refusal(cli("adapt", "--model", fast_model, "--text", text, *names, *output))
    mtls_hf.export(fast_model, tmp_path / "export")
    assert "is an export" in refusal(cli("adapt", "--model", tmp_path / "export", "--text", text, *output))
    assert not (tmp_path / "student").exists()


def test_sentences_must_be_lists_of_words(fast_model, tmp_path):
    with pytest.raises(mtls_hf.MTLSError, match="each a list of words"):
        mtls_hf.adapt(fast_model, ["The dog runs.", "A cat sits."], tmp_path / "student")


def test_a_model_that_teaches_itself_keeps_its_baseline(fast_model, data, text, tmp_path):
    mtls_hf.adapt(fast_model, text, tmp_path, max_steps=1)
    before, after = (mtls_hf.evaluate(model, data / "train.txt")["unseen"] for model in (fast_model, tmp_path))
    assert before["count"] == after["count"] == 0

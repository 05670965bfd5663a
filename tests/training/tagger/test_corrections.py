"""Going on from a tagger, its scores' honesty, word lists and curves."""

import json
import random

import pytest
from support import SMALL_CONTEXT, invented_sentences, refusal, write_columns
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import pipeline

import mtls_hf
from mtls_hf import Sentence, Tagger
from mtls_hf.evaluation.metrics import measure


def with_exception(count, tag):
    """One word that ends like a noun has another tag."""
    return [Sentence(["ⲫⲭⲯⲟⲥ", *one.words], [tag, *one.tags]) for one in invented_sentences(count, 9)]


@pytest.mark.parametrize("tag", ["ADJ", "ADV"])
def test_corrections_are_learned_and_nothing_is_forgotten(fast_model, data, tmp_path, tag):
    record = mtls_hf.finetune(model=fast_model, train=with_exception(4, tag), output=tmp_path)
    assert record["corrections"] == {"mistakes": 4, "left": 0}
    assert Tagger.from_pretrained(tmp_path).tag([["ⲇⲉⲧϥ", "ⲫⲭⲯⲟⲥ", "ⲁⲃⲟⲥ", "."]]) == [["VERB", tag, "NOUN", "PUNCT"]]
    before, after = mtls_hf.evaluate([fast_model, tmp_path], data / "test.txt")["models"]
    assert (after["score"], after["baseline"]) == (before["score"], before["baseline"])


def test_a_correction_of_a_tree_is_learned(parser_model, treebank, tmp_path):
    sentences = mtls_hf.read_labelled(treebank / "test.conllu", fields="all")[:3]
    sentences[0].fields["deprel"][0] = "obj"
    mtls_hf.finetune(model=parser_model, train=sentences, output=tmp_path)
    assert Tagger.from_pretrained(tmp_path).annotate([sentences[0].words])[0].fields["deprel"][0] == "obj"


def test_sentences_without_a_mistake_change_nothing(fast_model, tmp_path):
    mtls_hf.finetune(model=fast_model, train=invented_sentences(5, 0), output=tmp_path)
    assert (tmp_path / "model.safetensors").read_bytes() == (fast_model / "model.safetensors").read_bytes()


def test_a_run_that_lowers_the_dev_score_keeps_the_start(fast_model, data, tmp_path, caplog):
    spoilt = [Sentence(one.words, ["VERB"] * len(one.words)) for one in invented_sentences(30, 1)]
    options = {"dev": data / "dev.txt", "epochs": 5, "learning_rate": 1e-3}
    record = mtls_hf.finetune(model=fast_model, train=spoilt, output=tmp_path, **options)
    assert (record["best_step"], record["score"]) == (0, mtls_hf.evaluate(fast_model, data / "dev.txt")["score"])
    assert "saved as it was" in caplog.text
    assert record["dev_in_train"] == 25 and "25 of the 25 dev sentences" in caplog.text


def noisy(count, seed):
    """Three tags in ten are drawn at random, so a fifth of the best answers are wrong."""
    rng, sentences = random.Random(seed), invented_sentences(count, seed)
    for sentence in sentences:
        sentence.tags[:-1] = [
            rng.choice(["NOUN", "VERB", "ADJ"]) if rng.random() < 0.3 else t for t in sentence.tags[:-1]
        ]
    return sentences


@pytest.mark.parametrize("has_dev", [True, False])
def test_scores_match_the_share_of_right_answers(tmp_path, has_dev):
    options = {"dev": noisy(200, 1) if has_dev else None, "epochs": 12, "learning_rate": 3e-4, **SMALL_CONTEXT}
    mtls_hf.finetune(train=noisy(120, 0), output=tmp_path, fast=True, **options)
    tagger, test = Tagger.from_pretrained(tmp_path), noisy(300, 2)
    answers = tagger.annotate([one.words for one in test], with_scores=True)
    scores = [score for answer in answers for score in answer.scores["upos"]]
    accuracy = measure(tagger.head, [one.tags for one in test], [one.tags for one in answers])["accuracy"]
    assert tagger.head.temperature > (0.8 if has_dev else 1.2)  # dev picks a checkpoint that is not too sure yet
    assert sum(scores) / len(scores) == pytest.approx(accuracy, abs=0.04 if has_dev else 0.1)
    (first,) = pipeline("token-classification", model=str(tmp_path))([test[0].words], is_split_into_words=True)
    assert [word["score"] for word in first] == pytest.approx(answers[0].scores["upos"], abs=1e-4)


@pytest.fixture
def word_list(tmp_path, monkeypatch):
    monkeypatch.setattr("mtls_hf.training.corpus.listed_words._FEWEST_WORDS", 500)
    entries = {pair for one in invented_sentences(60, 0) for pair in zip(one.words, one.tags, strict=True)}
    rows = [*sorted(entries), ("ⲫⲭⲯⲟⲥ", "ADV NOUN")]
    (tmp_path / "list.tsv").write_text("".join(f"{word}\t{tags}\n" for word, tags in rows), encoding="utf-8")
    return tmp_path / "list.tsv"


def test_a_word_list_alone_beats_looking_words_up(word_list, data, tmp_path):
    mtls_hf.finetune(lexicon=word_list, output=tmp_path / "model", learning_rate=2e-4, **SMALL_CONTEXT)
    result = mtls_hf.evaluate(tmp_path / "model", data / "test.txt")
    assert result["score"] > 95 > 60 > result["baseline"]
    assert Tagger.from_pretrained(tmp_path / "model").tag([["ⲫⲭⲯⲟⲥ"]]) == [["ADV"]]
    assert "Word list: list.tsv" in (tmp_path / "model" / "README.md").read_text(encoding="utf-8")


def test_a_word_list_joins_sentences_and_text(word_list, data, tmp_path):
    few = [Sentence(["ⲁⲃⲟⲥ", "ⲇⲉⲧϥ", "."], ["NOUN", "VERB", "PUNCT"])]
    options = {"text": data / "dev.txt", "fast": True, "epochs": 8, "learning_rate": 3e-4, **SMALL_CONTEXT}
    record = mtls_hf.finetune(train=few, lexicon=word_list, output=tmp_path / "model", **options)
    assert record["train"]["sentences"] == 1
    assert mtls_hf.evaluate(tmp_path / "model", data / "test.txt")["labels"]["ADJ"]["recall"] > 80


def test_a_word_list_must_suit_the_task(cli, word_list, data, tmp_path):
    command = "finetune", "--fast", "--output", tmp_path / "model"
    assert "--lexicon alone" in refusal(cli(*command))
    assert "parts of speech" in refusal(cli(*command, "--lexicon", word_list, "--train", data / "ner-dev.txt"))
    other = write_columns(tmp_path / "other.txt", [Sentence(["a", "b"], ["NN", "VB"])])
    assert "same tags in both" in refusal(cli(*command, "--lexicon", word_list, "--train", other))


def test_the_curves_are_recorded_and_reach_tensorboard(cli, data, tmp_path):
    command = "finetune", "--fast", "--train", data / "train.txt", "--dev", data / "dev.txt", "--output", tmp_path
    assert "no tracker 'board'" in refusal(cli(*command, "--report-to", "board"))
    assert cli(*command, "--max-steps", 20, "--report-to", "tensorboard")[0] == 0
    curve = json.loads((tmp_path / "training.json").read_bytes())["curve"]
    assert [point["step"] for point in curve] == list(range(1, 21))
    events = EventAccumulator(str(tmp_path / "runs" / "mtls-hf")).Reload()
    for name, steps in ("loss", range(1, 21)), ("dev", (10, 20)):
        logged = {event.step: event.value for event in events.Scalars(name)}
        assert logged == pytest.approx({step: curve[step - 1][name] for step in steps})

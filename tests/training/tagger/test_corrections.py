"""Going on from a tagger, its scores' honesty, word lists and curves."""

import copy
import json
import random
import shutil
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SMALL_CONTEXT, invented_sentences, refusal, write_columns
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import pipeline

import mtls_hf
from mtls_hf import Sentence, Tagger
from mtls_hf.evaluation.metrics import measure
from mtls_hf.training.planning.head_choice import grow_heads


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


def test_a_tagger_that_hardly_heeds_its_spelling_learns_corrections_too(fast_model, tmp_path):
    """One over a backbone that knows the language is like that."""
    start = shutil.copytree(fast_model, tmp_path / "start")
    model = mtls_hf.MTLSForTokenClassification.from_pretrained(start)
    spelling = model.mtls.context.spelling
    spelling.table.data *= 8  # the same answers, but a step in the table does less
    spelling.project.weight.data /= 8
    model.save_pretrained(start)
    record = mtls_hf.finetune(model=start, train=with_exception(4, "ADJ"), output=tmp_path / "new")
    assert record["corrections"] == {"mistakes": 4, "left": 0}


def test_a_correction_of_a_tree_is_learned(parser_model, treebank, tmp_path):
    sentence = next(
        one for one in mtls_hf.read_labelled(treebank / "test.conllu", fields="all") if one.tags[-2] == "ADJ"
    )
    sentence.fields["head"][-2] = "2"
    mtls_hf.finetune(model=parser_model, train=[sentence], output=tmp_path)
    assert Tagger.from_pretrained(tmp_path).annotate([sentence.words])[0].fields == sentence.fields


def test_a_correction_that_cannot_be_learned_spoils_nothing(parser_model, treebank, tmp_path, caplog):
    sentence = mtls_hf.read_labelled(treebank / "test.conllu", fields="all")[0]
    sentence.fields["deprel"][0] = "obj"  # which has never stood before its verb
    mtls_hf.finetune(model=parser_model, train=[sentence], output=tmp_path, max_steps=40)
    assert "not learned" in caplog.text
    assert (tmp_path / "model.safetensors").read_bytes() == (parser_model / "model.safetensors").read_bytes()


def own_output(model, seed, count=3):
    sentences = [one.words for one in invented_sentences(count, seed)] + [["Клмян", "поврсил", "бвгу", "."]]
    answers = Tagger.from_pretrained(model).annotate(sentences)
    return [Sentence(one.words, one.tags, fields=one.fields) for one in answers]


@pytest.mark.parametrize("kind", ["fast_model", "frozen_model", "parser_model"])
def test_a_models_own_output_changes_nothing(request, kind, tmp_path):
    model = request.getfixturevalue(kind)
    mtls_hf.finetune(model=model, train=own_output(model, 0), output=tmp_path)
    assert (tmp_path / "model.safetensors").read_bytes() == (model / "model.safetensors").read_bytes()
    assert Tagger.from_pretrained(tmp_path).model.config.heads == Tagger.from_pretrained(model).model.config.heads


def test_two_sentences_that_a_correction_joins_stay_one(fast_model, tmp_path):
    words = ["ⲁⲃⲟⲥ", "ⲇⲉⲧϥ", ".", "ⲫⲭⲯⲟⲥ", "ⲇⲉⲧϥ", "."]
    text, before = " ".join(words), Tagger.from_pretrained(fast_model)
    assert len(before.annotate(text)) == 2
    mtls_hf.finetune(model=fast_model, train=[Sentence(words, *before.tag([words]))], output=tmp_path)
    assert len(Tagger.from_pretrained(tmp_path).annotate(text)) == 1


NEW_LABELS = {"upos": "INTJ", "NER": "B-ORG", "feats": "Case=Voc", "deprel": "obl:arg", "lemma": "ляля"}


@pytest.mark.parametrize("field", NEW_LABELS)
def test_a_new_label_of_any_head_is_learned_and_does_not_spread(parser_model, treebank, tmp_path, field):
    sentences = [one.words for one in mtls_hf.read_labelled(treebank / "test.conllu")]
    before = Tagger.from_pretrained(parser_model).annotate(sentences)
    corrected = Sentence(before[0].words, list(before[0].tags), fields=copy.deepcopy(before[0].fields))
    corrected.fields[field][0] = NEW_LABELS[field]
    corrected.tags = corrected.fields["upos"]
    mtls_hf.finetune(model=parser_model, train=[corrected], output=tmp_path)
    after = (tagger := Tagger.from_pretrained(tmp_path)).annotate(sentences)
    assert after[0].fields == corrected.fields
    # In so small a table, a few other words have the corrected word's row by chance.
    rows = [tagger.processor.word_tokenizer.spelling(words) % SMALL_CONTEXT["spelling_rows"] for words in sentences]
    apart = [number for number, own in enumerate(rows) if rows[0][0, 0] not in own]
    assert len(apart) > 25
    changed = [
        (place, sentences[number][place][-1])
        for number in apart
        for name, labels in after[number].fields.items()
        for place, label in enumerate(labels)
        if label != before[number].fields[name][place]
    ]
    # On some processors, one word follows: in the same place, and with the same ending.
    assert changed in ([], [(0, sentences[0][0][-1])])


@settings(derandomize=True, deadline=None, max_examples=10)
@given(
    seed=st.integers(0, 99), field=st.sampled_from(list(NEW_LABELS)), place=st.integers(0, 3), size=st.integers(0, 4)
)
def test_a_head_that_gains_a_label_answers_as_before(parser_model, seed, field, place, size):
    tagger, (*_, sentence) = Tagger.from_pretrained(parser_model, onnx=False), own_output(parser_model, seed, 0)
    words = [one.words for one in invented_sentences(5, seed)] + [sentence.words]
    before = [one.fields for one in tagger.annotate(words)]
    sentence.fields[field][place] = (sentence.words[place][:size] if field == "lemma" else "") + NEW_LABELS[field]
    heads = [replace(head, labels=head.with_labels_of([sentence]).labels) for head in tagger.heads]
    assert sum(len(new.labels) - len(old.labels) for new, old in zip(heads, tagger.heads, strict=True)) > 0
    grow_heads(tagger.model, heads, margin=1.0)
    assert [one.fields for one in tagger.annotate(words)] == before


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

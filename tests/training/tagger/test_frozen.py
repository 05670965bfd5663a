"""Training without backbone layers, or over frozen ones."""

import json

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from support import ENGLISH, MIXED, SMALL_CONTEXT, encode, english, invented_sentences, refusal, stop_at
from transformers import XLMRobertaConfig, XLMRobertaModel, XLMRobertaTokenizer

import mtls_hf
from mtls_hf import MTLSModel, Sentence, Tagger
from mtls_hf.backbones.catalogue import LABSE
from mtls_hf.training.engine import loop
from mtls_hf.training.engine.sampler import Schedule, hold_back


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_both_learn_far_more_than_the_lookup(fast_model, frozen_model, data):
    for model, file in (fast_model, "test.txt"), (frozen_model, "ner-test.txt"):
        result = mtls_hf.evaluate(model, data / file)
        assert result["score"] > 90 > result["baseline"] + 20


def test_the_backbone_stays_as_it_was_and_stored_states_score_as_fresh_ones(frozen_model, bert, data):
    trained = Tagger.from_pretrained(frozen_model).model.mtls
    torch.testing.assert_close(trained.encoder.state_dict(), MTLSModel.from_backbone(bert).encoder.state_dict())
    record = json.loads((frozen_model / "training.json").read_bytes())
    assert record["score"] == mtls_hf.evaluate(frozen_model, data / "ner-dev.txt")["score"]
    assert not (frozen_model / ".unfinished").exists()


def test_a_script_that_labse_lacks_needs_no_backbone_and_no_network(cli, data, tmp_path, monkeypatch):
    monkeypatch.setattr("mtls_hf.backbones.loading.Backbone.load_config", lambda _: pytest.fail("it fetched one"))
    status, output, _ = cli("finetune", "--train", data / "dev.txt", "--output", tmp_path, "--dry-run")
    assert (status, "lacks the script" in output) == (0, True)


def test_without_a_network_it_says_how_to_go_on(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("mtls_hf.training.planning.starts.LABSE", LABSE._replace(name="nobody/not-cached"))
    (tmp_path / "a.txt").write_text("old\tADJ\nferry\tNOUN\n")
    result = cli("finetune", "--train", tmp_path / "a.txt", "--output", tmp_path / "model")
    assert "--fast" in refusal(result)
    assert "1.9 GB" in result[2]


def test_a_run_that_has_converged_cools_down_and_resumes_exactly(bert, tmp_path, monkeypatch):
    """It is stopped once while the backbone runs, and once while it cools down."""
    train = [
        Sentence([*s.words, word], [*s.tags, "X"]) for s, word in zip(invented_sentences(49, 0), MIXED * 7, strict=True)
    ]
    options = {"backbone": bert, "preset": "frozen", "train": train, "dev": train[:3], **SMALL_CONTEXT}
    monkeypatch.setattr("mtls_hf.encode.word_encoder.CPU_BATCH_POSITIONS", 100)
    monkeypatch.setattr("mtls_hf.training.planning.budgets._MOST_EPOCHS", 20)
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_SAVED_STATES", 0)
    record = mtls_hf.finetune(output=tmp_path / "unbroken", **options)
    assert record["converged"]
    assert record["steps"] < mtls_hf.finetune(output=tmp_path, dry_run=True, **options)["steps"]

    stop_at(MTLSModel, "frozen_states", 4, output=tmp_path / "broken", **options)
    (states,) = (tmp_path / "broken/.unfinished/scratch").glob("training-*")
    states.write_bytes(states.read_bytes() + b"cut off")
    stop_at(loop, "take_step", record["steps"] - 3, output=tmp_path / "broken", **options)
    monkeypatch.delattr(MTLSModel, "frozen_states")
    assert mtls_hf.finetune(output=tmp_path / "broken", **options)["steps"] == record["steps"]
    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "unbroken"), rtol=0, atol=0)


def test_hiding_rare_spellings_changes_a_run_and_goes_on_after_a_break(tmp_path, monkeypatch):
    options = {"train": invented_sentences(8, 0), "fast": True, "max_steps": 12, **SMALL_CONTEXT}
    mtls_hf.finetune(output=tmp_path / "shown", **options)
    monkeypatch.setattr("mtls_hf.training.planning.frozen._WORDS_TO_TELL_RARE_ONES", 1)
    mtls_hf.finetune(output=tmp_path / "unbroken", **options)
    stop_at(loop, "take_step", 11, output=tmp_path / "broken", **options)
    mtls_hf.finetune(output=tmp_path / "broken", **options)
    shown, unbroken, broken = (
        weights(tmp_path / name)["mtls.context.spelling.table"] for name in ("shown", "unbroken", "broken")
    )
    assert (torch.equal(broken, unbroken), torch.equal(shown, unbroken)) == (True, False)


@pytest.mark.parametrize(("last_score", "kept_step"), [(89, 20), (80, 10)])
def test_the_last_checkpoint_is_kept_unless_it_is_worse_beyond_chance(
    data, tmp_path, monkeypatch, last_score, kept_step
):
    scores = iter([90, last_score, 0])  # on 140 words, the standard error is about 3
    monkeypatch.setattr("mtls_hf.training.tagger.run.Run.score", lambda *_: next(scores))
    files = {"train": data / "dev.txt", "dev": data / "dev.txt", "output": tmp_path}
    assert mtls_hf.finetune(fast=True, max_steps=20, **files, **SMALL_CONTEXT)["best_step"] == kept_step


@pytest.mark.parametrize(
    ("options", "keeps_last"), [({}, True), ({"from_scratch": True}, False), ({"max_steps": 30}, False)]
)
def test_a_start_that_may_remember_the_dev_sentences_does_not_end_the_run(tmp_path, monkeypatch, options, keeps_last):
    scores = iter(range(90, 0, -10))
    monkeypatch.setattr("mtls_hf.training.tagger.run.Run.score", lambda *_: next(scores))
    train = [Sentence(ENGLISH, ["ADP" if len(word) == 2 else "NOUN" for word in ENGLISH])]
    record = mtls_hf.finetune(train=train, dev=train, fast=True, output=tmp_path, **options)
    assert record["best_step"] == (record["stages"][0]["steps"] if keeps_last else 10)


def test_plain_text_teaches_words_that_have_no_labels(tmp_path, monkeypatch):
    """The text shows new words only after the two markers, which is all that tells their tags."""
    monkeypatch.setattr("mtls_hf.training.planning.planner.words_to_join_late", lambda train: 0)  # all must count
    markers, stems = {"NOUN": "ⲡ", "VERB": "ⲁϥ"}, [word[:-2] for s in invented_sentences(9, 0) for word in s.words[:-1]]
    tagged = [(stem, list(markers)[index % 2]) for index, stem in enumerate(dict.fromkeys(stems))]
    train = [Sentence([markers[tag], stem], ["DET", tag]) for stem, tag in tagged[8:]]
    (tmp_path / "text.txt").write_text("".join(f"{markers[tag]} {stem}\n" for stem, tag in tagged[:8]))
    options = {"fast": True, "max_steps": 150, "learning_rate": 2e-4, "batch_size": 8, **SMALL_CONTEXT}

    def margins(name, text):
        """For the right tag of each new word, seen without its marker."""
        mtls_hf.finetune(train=train, text=text, output=tmp_path / name, **options)
        alone = Tagger.from_pretrained(tmp_path / name).logits([[stem] for stem, _ in tagged[:8]])
        return (alone[:, 1] - alone[:, 2]) * [1 if tag == "NOUN" else -1 for _, tag in tagged[:8]]

    # Not all eight, since an early wrong guess is learnt as firmly as a right one.
    assert (margins("with", tmp_path / "text.txt") > margins("without", None) + 0.5).sum() >= 6


def test_a_frozen_tagger_goes_on_learning(fast_model, tmp_path):
    mtls_hf.finetune(model=fast_model, train=[Sentence(["ⲁⲃⲟⲥ", "."], ["VERB", "PUNCT"])], output=tmp_path)
    assert Tagger.from_pretrained(tmp_path).tag([["ⲁⲃⲟⲥ", "."]]) == [["VERB", "PUNCT"]]


def test_held_back_sentences_and_their_repeats_are_not_trained_on():
    rest, held = hold_back(invented_sentences(50, seed=0) * 2, words=30)
    assert 30 <= sum(len(sentence.words) for sentence in held) < 40
    assert {tuple(s.words) for s in rest} == {tuple(s.words) for s in invented_sentences(50, 0) if s not in held}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(lengths=st.lists(st.integers(1, 200), min_size=1, max_size=30), size=st.integers(1, 9))
def test_even_batches_hold_every_sentence_once_and_none_is_empty(lengths, size):
    sentences = [Sentence(["a"] * length, ["X"] * length) for length in lengths]
    schedule = Schedule(sentences, size, seed=0, even_words=True)
    batches = [schedule.batch(step) for step in range(schedule.steps_per_epoch)]
    assert all(batches)
    assert sorted(id(sentence) for batch in batches for sentence in batch) == sorted(map(id, sentences))


def test_a_picked_backbone_is_trimmed_frozen_and_can_be_inspected(tmp_path, monkeypatch):
    pieces, whole = ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁old", "▁ferry", "▁кот", "<mask>"], tmp_path / "whole"
    XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces]).save_pretrained(whole)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    XLMRobertaModel(XLMRobertaConfig(vocab_size=len(pieces), **sizes)).save_pretrained(whole)
    monkeypatch.setattr("mtls_hf.backbones.trimming._LARGE_VOCABULARY", 1)
    monkeypatch.setattr("mtls_hf.training.planning.starts.LABSE", LABSE._replace(name=str(whole)))
    monkeypatch.setattr("mtls_hf.backbones.loading.try_to_load_from_cache", lambda *_: whole)
    train = [Sentence(ENGLISH[:4], ["A", "B", "A", "B"])]
    mtls_hf.finetune(train=train, output=tmp_path / "model", max_steps=2, **SMALL_CONTEXT)
    tagger = Tagger.from_pretrained(tmp_path / "model")
    assert tagger.model.config.freeze_backbone
    assert tagger.processor.get_vocab().keys() == {*pieces} - {"▁кот"}
    assert len(tagger.tag([MIXED])[0]) == len(MIXED)
    rows = XLMRobertaModel.from_pretrained(whole).get_input_embeddings().weight[[0, 1, 2, 3, 4, 5, 6, 8]]
    assert torch.equal(tagger.model.get_input_embeddings().weight, rows.half().float())
    (tmp_path / "a.txt").write_text("old ferry")
    assert mtls_hf.inspect(tmp_path / "a.txt", model=tmp_path / "model", backbone=whole, picture=None)["words"] == 2


def test_a_full_folder_is_refused_before_any_download(cli, data, monkeypatch):
    monkeypatch.setattr("mtls_hf.training.planning.starts.choose_backbone", lambda *_: pytest.fail("it went on"))
    assert "already holds" in refusal(cli("finetune", "--train", data / "dev.txt", "--output", data))


def test_trainer_may_ask_for_gradient_checkpointing_without_layers(fast_model):
    model = Tagger.from_pretrained(fast_model).model
    model.gradient_checkpointing_enable()
    assert model.is_gradient_checkpointing


def test_a_new_label_keeps_the_taggers_field(tmp_path):
    first = [Sentence(MIXED[:3], ["N", "V", "N"], tags_field="xpos")]
    mtls_hf.finetune(train=first, output=tmp_path / "old", fast=True, max_steps=1, **SMALL_CONTEXT)
    more = [Sentence(MIXED[:3], ["N", "V", "NEW"])]
    plan = mtls_hf.finetune(model=tmp_path / "old", train=more, output=tmp_path / "new", dry_run=True)
    assert (plan["field"]["name"], plan["labels"]) == ("xpos", ["N", "NEW", "V"])
    assert Tagger.from_pretrained(tmp_path / "old").model.config.strict_entities is None


def test_sentences_from_python_leave_words_unlabelled_as_files_do(tmp_path):
    train = [Sentence(MIXED[:4], ["N", "_", "-100", "V"])]
    assert mtls_hf.finetune(train=train, output=tmp_path, fast=True, dry_run=True)["labels"] == ["N", "V"]
    assert train[0].tags == ["N", "_", "-100", "V"]


def test_a_large_training_set_is_run_in_int8_and_the_saved_model_is_exact(bert, data, tmp_path, monkeypatch):
    options = {"backbone": bert, "preset": "frozen", "train": english(30), "dev": english(40)[30:], "max_steps": 9}
    mtls_hf.finetune(output=tmp_path / "exact", **options, **SMALL_CONTEXT)
    monkeypatch.setattr("mtls_hf.training.tagger.stored_states.FEWEST_ROUNDED_WORDS", 1)
    mtls_hf.finetune(output=tmp_path / "rounded", **options, **SMALL_CONTEXT)
    exact, rounded = (Tagger.from_pretrained(tmp_path / name) for name in ("exact", "rounded"))
    torch.testing.assert_close(*(one.model.mtls.encoder.state_dict() for one in (exact, rounded)), rtol=0, atol=0)
    assert 0 < abs(exact.logits([MIXED]) - rounded.logits([MIXED])).max() < 0.1


def test_a_trained_backbone_joins_a_context_that_stays_if_it_was_better_and_both_stages_resume(
    bert, data, tmp_path, monkeypatch
):
    files = {"backbone": bert, "train": data / "dev.txt", "dev": data / "dev.txt", "max_steps": 20, **SMALL_CONTEXT}
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_SAVED_STATES", 0)
    mtls_hf.finetune(output=tmp_path / "unbroken", **files)
    for steps in 5, 15, 8:  # in the first stage, between the two, and in the second
        stop_at(loop, "take_step", steps, output=tmp_path / "broken", **files)
    mtls_hf.finetune(output=tmp_path / "broken", **files)
    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "unbroken"), rtol=0, atol=0)

    scores = iter([90, 80, 80])
    monkeypatch.setattr("mtls_hf.training.tagger.run.Run.score", lambda *_: next(scores))
    assert mtls_hf.finetune(output=tmp_path / "first", **files)["best_step"] == 0
    model = Tagger.from_pretrained(tmp_path / "first").model
    batch = encode(Tagger.from_pretrained(tmp_path / "first").processor, MIXED)
    torch.testing.assert_close(model(**batch).logits, model(**batch, spelling_only=True).logits)


def test_training_goes_on_exactly_if_the_int8_pass_fails(bert, tmp_path, monkeypatch):
    options = {"backbone": bert, "preset": "frozen", "train": english(9), "max_steps": 3, **SMALL_CONTEXT}
    mtls_hf.finetune(output=tmp_path / "exact", **options)
    monkeypatch.setattr("mtls_hf.training.tagger.stored_states.FEWEST_ROUNDED_WORDS", 1)
    monkeypatch.setattr("mtls_hf.onnx.exporting.state_reader", lambda *_: 1 / 0)
    mtls_hf.finetune(output=tmp_path / "failed", **options)
    torch.testing.assert_close(weights(tmp_path / "failed"), weights(tmp_path / "exact"), rtol=0, atol=0)

"""The stock token-classification recipe, on the real `Trainer`, `datasets` and PEFT."""

import json
import re
from functools import partial

import pytest
import torch
from accelerate.state import AcceleratorState
from datasets import Dataset
from peft import LoraConfig, PeftModel, get_peft_model
from support import MIXED, SMALL_CONTEXT, encode, invented_sentences, write_columns
from torch.testing import assert_close
from transformers import (
    AutoModelForTokenClassification,
    AutoProcessor,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
)

import mtls_hf
from mtls_hf import MTLSForSequenceClassification, MTLSForTokenClassification, MTLSTokenizer, compute_metrics

LABELS = ["ADJ", "NOUN", "PUNCT", "VERB"]


@pytest.fixture(autouse=True)
def _own_accelerate_state():
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture(scope="module")
def processor(bert):
    return MTLSTokenizer.from_backbone(bert)


@pytest.fixture(scope="module")
def dataset(processor):
    def encode_batch(examples):
        encoded = processor(examples["tokens"], is_split_into_words=True, truncation=True)
        encoded["labels"] = [
            [-100 if word is None else LABELS.index(tags[word]) for word in encoded.word_ids(row)]
            for row, tags in enumerate(examples["tags"])
        ]
        return encoded

    rows = [{"tokens": sentence.words, "tags": sentence.tags} for sentence in invented_sentences(200, seed=0)]
    return Dataset.from_list(rows).map(encode_batch, batched=True, num_proc=2).train_test_split(40, seed=0)


@pytest.fixture
def make_trainer(bert, processor, dataset, tmp_path):
    def make(model=None, name="run", **arguments):
        torch.manual_seed(0)
        return Trainer(
            model or MTLSForTokenClassification.from_backbone(bert, id2label=dict(enumerate(LABELS))),
            TrainingArguments(
                tmp_path / name, **{"save_strategy": "no", "disable_tqdm": True, "use_cpu": True} | arguments
            ),
            data_collator=DataCollatorForTokenClassification(processor),
            train_dataset=dataset["train"],
            eval_dataset=dataset["test"],
            processing_class=processor,
            compute_metrics=partial(compute_metrics, id2label=dict(enumerate(LABELS))),
        )

    return make


def test_mapped_patches_are_bytes(dataset):
    assert dataset["train"].features["patches"].feature.feature.dtype == "uint8"


def test_the_recipe_learns_with_every_usual_option(make_trainer, tmp_path):
    trainer = make_trainer(
        max_steps=90,
        learning_rate=3e-4,
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        gradient_checkpointing=True,
        bf16=True,
        dataloader_num_workers=2,
        dataloader_persistent_workers=True,
        eval_strategy="steps",
        eval_steps=30,
        save_strategy="steps",
        save_steps=30,
        load_best_model_at_end=True,
        metric_for_best_model="accuracy",
    )
    trainer.train()
    assert trainer.model.mtls.encoder.layer[0].gradient_checkpointing
    assert trainer.evaluate()["eval_accuracy"] == trainer.state.best_metric > 0.9

    trainer.save_model()
    best = AutoModelForTokenClassification.from_pretrained(trainer.state.best_model_checkpoint)
    assert_close(AutoModelForTokenClassification.from_pretrained(tmp_path / "run").state_dict(), best.state_dict())
    assert isinstance(AutoProcessor.from_pretrained(tmp_path / "run"), MTLSTokenizer)


def test_resuming_from_a_checkpoint_ends_with_the_same_weights(make_trainer, tmp_path):
    unbroken, resumed = (
        make_trainer(max_steps=8, save_strategy="steps", save_steps=4),
        make_trainer(name="b", max_steps=8),
    )
    unbroken.train()
    resumed.train(resume_from_checkpoint=str(tmp_path / "run/checkpoint-4"))
    assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0)


def test_accumulated_gradients_equal_those_of_one_large_batch(bert, make_trainer):
    def weights_after_a_step(batch_size):
        torch.manual_seed(0)
        no_dropout = dict.fromkeys(["hidden_dropout_prob", "attention_probs_dropout_prob", "reader_dropout"], 0.0)
        model = MTLSForTokenClassification.from_backbone(bert, num_labels=4, **no_dropout)
        sizes = {"per_device_train_batch_size": batch_size, "gradient_accumulation_steps": 8 // batch_size}
        make_trainer(model, max_steps=1, optim="sgd", learning_rate=0.1, max_grad_norm=0, **sizes).train()
        return model.state_dict()

    assert_close(weights_after_a_step(2), weights_after_a_step(8))


def with_lora(model, task_type="TOKEN_CLS", **options):
    return get_peft_model(model, LoraConfig(task_type=task_type, target_modules=["query", "value"], **options))


def train(model, processor, examples, folder, **arguments):
    arguments = TrainingArguments(folder, save_strategy="no", disable_tqdm=True, use_cpu=True, **arguments)
    Trainer(model, arguments, DataCollatorForTokenClassification(processor), examples).train()


@pytest.mark.parametrize(("checkpointing", "listed"), [(False, ["reader"]), (True, None)])
def test_lora_trains_at_its_usual_rate_and_saves_the_reader(
    bert, processor, make_trainer, tmp_path, checkpointing, listed
):
    model = with_lora(MTLSForTokenClassification.from_backbone(bert, num_labels=4), modules_to_save=listed)
    trainer = make_trainer(model, max_steps=80, learning_rate=5e-4, gradient_checkpointing=checkpointing)
    trainer.train()
    assert trainer.evaluate()["eval_accuracy"] > 0.9

    model.save_pretrained(tmp_path / "adapter")
    loaded = PeftModel.from_pretrained(
        MTLSForTokenClassification.from_backbone(bert, num_labels=4), tmp_path / "adapter"
    )
    batch = encode(processor, MIXED)
    expected = model.eval()(**batch).logits
    assert_close(loaded(**batch).logits, expected)
    assert_close(loaded.merge_and_unload()(**batch).logits, expected)


@pytest.mark.parametrize("preset", ["tuned", "frozen"])
def test_lora_trains_and_saves_every_added_part_of_a_parser(bert, treebank, tmp_path, preset):
    sentences = mtls_hf.read_labelled(treebank / "test.conllu", fields="all")
    settings = {"context_layers": 1, "use_spelling": True, **SMALL_CONTEXT}
    build = partial(MTLSForTokenClassification.from_backbone, bert, preset, **mtls_hf.field_settings(sentences))
    processor, base = MTLSTokenizer.from_backbone(bert, preset, **settings), build(**settings)
    before = {name: weight.clone() for name, weight in base.state_dict().items()}
    model = with_lora(base)
    train(model, processor, mtls_hf.training_examples(sentences, processor, base.config), tmp_path, max_steps=2)
    model.save_pretrained(tmp_path)

    loaded = PeftModel.from_pretrained(build(**settings), tmp_path).merge_and_unload().state_dict()
    assert_close(loaded, model.merge_and_unload().state_dict())
    for part in "mtls.embeddings.reader.", "mtls.context.", "classifier.", "other_heads.":
        assert any(not torch.equal(loaded[name], before[name]) for name in before if name.startswith(part)), part


@pytest.mark.parametrize("entities", [False, True])
def test_a_file_of_two_columns_gives_the_same_examples_however_it_is_read(bert, processor, tmp_path, entities):
    file, made = write_columns(tmp_path / "train.txt", invented_sentences(5, 0, entities=entities)), []
    for sentences in mtls_hf.read_labelled(file), mtls_hf.read_labelled(file, fields="all"):
        config = mtls_hf.MTLSConfig.from_backbone(bert, **mtls_hf.field_settings(sentences))
        rows = mtls_hf.training_examples(sentences, processor, config)
        made.append([[config.id2label[label] for label in row["labels"] if label >= 0] for row in rows])
    assert made[0] == made[1] == [one.tags for one in sentences]
    with pytest.raises(mtls_hf.MTLSError, match="no word has a label"):
        mtls_hf.field_settings([])


def test_a_reader_that_an_adapter_leaves_frozen_is_reported(bert, processor, caplog):
    with_lora(MTLSForSequenceClassification.from_backbone(bert), "SEQ_CLS").train()(**encode(processor, MIXED))
    assert 'add "reader" to modules_to_save' in caplog.text


@pytest.mark.parametrize("is_trainable", [False, True])
def test_an_adapter_that_was_saved_without_the_context_still_loads(bert, tmp_path, is_trainable):
    build = partial(
        MTLSForTokenClassification.from_backbone, bert, context_layers=1, reader_rate_scale=25.0, **SMALL_CONTEXT
    )
    model = with_lora(build(), modules_to_save=["reader", "classifier", "score", "pre_classifier"])
    model.save_pretrained(tmp_path)
    assert "context" not in json.loads((tmp_path / "adapter_config.json").read_text())["modules_to_save"]
    loaded = PeftModel.from_pretrained(build(), tmp_path, is_trainable=is_trainable)
    assert torch.equal(loaded.classifier.weight, model.classifier.weight)


@pytest.mark.parametrize("is_noted", [False, True])
@pytest.mark.parametrize("is_trainable", [False, True])
def test_an_adapter_is_refused_by_a_reader_of_another_scale(bert, processor, tmp_path, is_noted, is_trainable):
    build = partial(MTLSForTokenClassification.from_backbone, bert)
    model = with_lora(build(reader_rate_scale=25.0)).eval()
    model.save_pretrained(tmp_path)
    if not is_noted:
        file = tmp_path / "adapter_config.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"auto_mapping": None}))
    with pytest.raises(mtls_hf.MTLSError, match="reader_rate_scale=25"):
        PeftModel.from_pretrained(build(), tmp_path, is_trainable=is_trainable)
    loaded = PeftModel.from_pretrained(build(reader_rate_scale=25.0), tmp_path, is_trainable=is_trainable).eval()
    assert_close(loaded(**encode(processor, MIXED)).logits, model(**encode(processor, MIXED)).logits)


def test_a_second_adapter_notes_its_readers_scale_too(bert, processor, tmp_path):
    build, batch = partial(MTLSForTokenClassification.from_backbone, bert), encode(processor, MIXED)
    model = with_lora(build())
    model.add_adapter("b", LoraConfig(task_type="TOKEN_CLS", target_modules=["query"], modules_to_save=["reader"]))
    model.set_adapter("b")
    expected = model.eval()(**batch).logits
    model.save_pretrained(tmp_path)
    assert_close(PeftModel.from_pretrained(build(), tmp_path / "b")(**batch).logits, expected)

    other = with_lora(build(reader_rate_scale=25.0))
    other.load_adapter(tmp_path / "b", "b")
    with pytest.raises(mtls_hf.MTLSError, match="reader_rate_scale=5"):
        other(**batch)


@pytest.mark.parametrize("opening", ["B-LOC", "I-LOC"])
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_an_adapter_keeps_the_scheme_even_if_trainer_hides_the_labels(bert, processor, tmp_path, opening, smoothing):
    labels, words = ["O", "B-LOC", "I-LOC"], ["ⲁⲃⲟⲥ", "ⲛⲟⲩⲧⲉ", "."]
    build = partial(MTLSForTokenClassification.from_backbone, bert, id2label=dict(enumerate(labels)))
    example = {**processor(words, is_split_into_words=True), "labels": [-100, labels.index(opening), 2, 0, -100]}
    model = with_lora(build())
    train(model, processor, [example], tmp_path, max_steps=20, learning_rate=1e-3, label_smoothing_factor=smoothing)
    model.save_pretrained(tmp_path)

    loaded = PeftModel.from_pretrained(build(), tmp_path).merge_and_unload()
    assert mtls_hf.Tagger(loaded, processor).tag([words]) == [[opening, "I-LOC", "O"]]
    assert loaded.config.strict_entities is (opening == "B-LOC")


@pytest.mark.parametrize("is_reloaded", [False, True])
def test_a_frozen_backbone_stays_as_it_is_and_has_no_dropout(bert, tmp_path, is_reloaded):
    processor = MTLSTokenizer.from_backbone(bert, "frozen")
    model = MTLSForTokenClassification.from_backbone(bert, "frozen", **SMALL_CONTEXT)
    if is_reloaded:
        model.save_pretrained(tmp_path)
        model = AutoModelForTokenClassification.from_pretrained(tmp_path)
    before = {name: weight.clone() for name, weight in model.named_parameters()}
    example = processor(MIXED, is_split_into_words=True)
    train(model, processor, [{**example, "labels": example["attention_mask"]}], tmp_path, max_steps=2)
    changed = [(name, weight) for name, weight in model.named_parameters() if not torch.equal(weight, before[name])]
    assert {name for name, _ in changed} == {n for n in before if re.search(r"\.reader\.|\.context\.|^classifier", n)}
    assert {weight for _, weight in changed} == set(model.learning_parameters())

    first, second = (model.train()(**encode(processor, MIXED), output_hidden_states=True) for _ in range(2))
    assert torch.equal(first.hidden_states[-1], second.hidden_states[-1])
    assert not torch.equal(first.logits, second.logits)


def test_any_other_backbone_learns_whole(bert):
    model = MTLSForTokenClassification.from_backbone(bert)
    assert {weight for weight in model.learning_parameters() if weight.requires_grad} == set(model.parameters())


def test_training_makes_a_calibrated_tagger_uncalibrated(pos_model, processor):
    model, batch = AutoModelForTokenClassification.from_pretrained(pos_model), encode(processor, MIXED)
    model.config.heads[0]["temperature"] = 2.0
    model(**batch, labels=batch["attention_mask"])
    assert model.config.head.temperature == 2
    model.train()(**batch, labels=batch["attention_mask"])
    assert model.config.head.temperature == 1


def test_sequence_classification_trains_on_raw_text(bert, processor, tmp_path):
    words = [(w, t) for s in invented_sentences(80, seed=0) for w, t in zip(s.words, s.tags, strict=True)]
    rows = Dataset.from_list([{"text": f"the {word} .", "label": int(tag == "NOUN")} for word, tag in words])
    split = rows.map(lambda batch: processor(batch["text"]), batched=True).train_test_split(60, seed=0)
    trainer = Trainer(
        MTLSForSequenceClassification.from_backbone(bert, num_labels=2),
        TrainingArguments(tmp_path, max_steps=200, learning_rate=1e-3, save_strategy="no", use_cpu=True),
        train_dataset=split["train"],
        processing_class=processor,
        compute_metrics=compute_metrics,
    )
    trainer.train()
    assert trainer.evaluate(split["test"])["eval_accuracy"] > 0.9

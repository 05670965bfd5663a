import copy
import json
import logging
import pickle
import shutil
from itertools import permutations

import pytest
import torch
from support import COPTIC, ENGLISH, MIXED, encode
from torch.testing import assert_close
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    GPT2Config,
)

from mtls_hf import (
    MTLSConfig,
    MTLSError,
    MTLSForSequenceClassification,
    MTLSForTokenClassification,
    MTLSModel,
    MTLSTokenizer,
)
from mtls_hf.model.reader_parts import SelectiveEmbedding
from mtls_hf.model.scaled import reset_own_weights


@pytest.fixture
def tagger(backbone):
    model = MTLSForTokenClassification.from_backbone(backbone, num_labels=3)
    torch.nn.init.normal_(model.mtls.embeddings.reader.blend.weight, std=0.01)  # as after fine-tuning
    return model


@pytest.mark.parametrize("preset", ["tuned", "plain"])
def test_before_fine_tuning_english_gets_the_backbones_own_states(backbone, preset):
    texts = [" ".join(ENGLISH[:12]), "Harbours, 12 of them!"]
    outputs = {"output_hidden_states": True, "output_attentions": True}
    stock_batch = AutoTokenizer.from_pretrained(backbone)(texts, padding=True, return_tensors="pt")
    theirs = AutoModel.from_pretrained(backbone, attn_implementation="eager")(**stock_batch, **outputs)
    batch = MTLSTokenizer.from_backbone(backbone, preset)(texts, padding=True, return_tensors="pt")
    ours = MTLSModel.from_backbone(backbone, preset, attn_implementation="eager")(**batch, **outputs)

    real = stock_batch["attention_mask"].bool()
    assert len(ours.hidden_states) == 3
    assert_close([states[real] for states in ours.hidden_states], [states[real] for states in theirs.hidden_states])
    assert_close(*([weights.transpose(1, 2)[real] for weights in output.attentions] for output in (ours, theirs)))
    assert_close(ours.pooler_output, theirs.pooler_output)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_sentence_scores_the_same_alone_and_in_a_batch(tagger, processor, side):
    # The shortest sentence has the most patches, so positions and patches are padded in different rows.
    sentences = [MIXED, ["ⲛⲟⲩⲧⲉ" * 4] * 3, COPTIC]
    batch = encode(processor, *sentences, padding_side=side)
    for words, logits, mask in zip(sentences, tagger(**batch).logits, batch["attention_mask"], strict=True):
        assert_close(logits[mask.bool()], tagger(**encode(processor, words)).logits[0])


def test_a_words_vector_depends_on_the_word_alone(tagger, processor):
    def vector(words, position):
        batch = encode(processor, words)
        return tagger.mtls.embeddings.embed_words(batch["input_ids"], batch["patches"], batch["patch_counts"])[
            0, position
        ]

    assert_close(vector(COPTIC, 2), vector(["ⲛⲟⲩⲧⲉ"], 1))
    assert not torch.allclose(vector(["ⲁⲃ"], 1), vector(["ⲃⲁ"], 1), atol=1e-4)


@pytest.mark.parametrize("expert", range(8))
def test_every_expert_and_their_gate_get_gradient_from_an_uncovered_word(backbone, processor, expert):
    model = MTLSForTokenClassification.from_backbone(backbone, num_labels=3)
    selective = model.mtls.embeddings.reader.selective
    with torch.no_grad():
        selective.gate.bias[expert] = 2 / selective.rate_scale  # a patch uses two experts, so make this one of them
    model(**encode(processor, ["ⲛⲟⲩⲧⲉ"]), labels=torch.tensor([[-100, 1, -100]])).loss.backward()
    assert selective.experts.grad[expert].any()
    assert selective.gate.weight.grad.any(1).all()


def test_the_selective_embedding_adds_its_two_best_experts_without_renormalising():
    selective = SelectiveEmbedding(MTLSConfig(reader_width=2, num_experts=3, reader_rate_scale=1.0))
    reset_own_weights(selective)
    with torch.no_grad():
        selective.gate.weight.copy_(torch.tensor([[5.0, 1], [2, 3], [3, 6]]).log())
        selective.experts.copy_(torch.tensor([[[1.0, 2], [0, 0]], [[7, 7], [10, 0]], [[10, 0], [0, 5]]]))
    # The gates are (.5, .2, .3) and (.1, .3, .6).
    expected = [[1 + 0.5 * 1 + 0.3 * 10, 0.5 * 2], [0.3 * 10, 1 + 0.6 * 5]]
    assert_close(selective(torch.eye(2)), torch.tensor(expected))


def test_the_blend_gets_gradient_from_a_covered_word(backbone, processor):
    model = MTLSForTokenClassification.from_backbone(backbone, num_labels=3)
    model(**encode(processor, ["ferry"]), labels=torch.tensor([[-100, 1, -100]])).loss.backward()
    assert model.mtls.embeddings.reader.blend.weight.grad.all()


def test_a_batch_without_labels_has_a_loss_of_zero(tagger, processor):
    batch = encode(processor, COPTIC)
    assert tagger(**batch, labels=torch.full_like(batch["input_ids"], -100)).loss == 0


@pytest.mark.parametrize("preset", ["tuned", "glyph", "paper", "plain"])
@pytest.mark.parametrize(
    ("model_class", "auto_class"),
    [
        (MTLSModel, AutoModel),
        (MTLSForTokenClassification, AutoModelForTokenClassification),
        (MTLSForSequenceClassification, AutoModelForSequenceClassification),
    ],
)
def test_a_saved_model_reloads_with_the_same_outputs_without_its_backbone(
    backbone, tmp_path, preset, model_class, auto_class
):
    moved = shutil.copytree(backbone, tmp_path / "backbone")
    model, batch = model_class.from_backbone(moved, preset), encode(MTLSTokenizer.from_backbone(moved, preset), MIXED)
    model.save_pretrained(tmp_path / "saved")
    shutil.rmtree(moved)

    loaded = auto_class.from_pretrained(tmp_path / "saved", local_files_only=True)
    assert type(loaded) is model_class
    assert type(AutoConfig.from_pretrained(tmp_path / "saved")) is MTLSConfig
    assert_close(loaded(**batch)[0], model(**batch)[0], rtol=0, atol=1e-7)
    assert (tmp_path / "saved/model.safetensors").exists()
    assert str(tmp_path) not in (tmp_path / "saved/config.json").read_text()


def test_a_pretrained_embedding_loads_into_a_tagger_with_new_labels(backbone, processor, tmp_path):
    base = MTLSModel.from_backbone(backbone)
    base.save_pretrained(tmp_path)
    names = {0: "NOUN", 1: "VERB", 2: "ADJ"}
    model = AutoModelForTokenClassification.from_pretrained(tmp_path, num_labels=3, id2label=names)
    batch = encode(processor, MIXED)
    assert model.config.id2label == names
    assert torch.equal(model.mtls(**batch).last_hidden_state, base(**batch).last_hidden_state)
    assert (model.classifier.weight * model.classifier.rate_scale).std().item() == pytest.approx(0.02, rel=0.3)


def test_sequence_classification_reads_the_first_token_on_either_padding_side(backbone, processor):
    model = MTLSForSequenceClassification.from_backbone(backbone, num_labels=3)
    left, right = (
        model(**encode(processor, COPTIC[:1], MIXED, padding_side=side)).logits for side in ("left", "right")
    )
    assert_close(left, right)


def test_layers_keeps_the_bottom_ones(backbone, processor):
    batch = encode(processor, ENGLISH[:5])
    whole = MTLSModel.from_backbone(backbone)(**batch, output_hidden_states=True)
    assert_close(MTLSModel.from_backbone(backbone, layers=1)(**batch).last_hidden_state, whole.hidden_states[1])


def test_the_backbones_settings_can_be_set_as_on_a_bert(bert, tmp_path):
    model = MTLSModel.from_backbone(bert, hidden_dropout_prob=0.3)
    model.save_pretrained(tmp_path)
    assert model.embeddings.dropout.p == 0.3
    assert AutoModel.from_pretrained(tmp_path, hidden_dropout_prob=0.4).embeddings.dropout.p == 0.4


def test_without_a_ready_reader_a_warning_names_pretrain(bert, caplog):
    with caplog.at_level(logging.WARNING, "mtls_hf"):
        MTLSModel.from_backbone(bert, reader_width=8)
    assert "mtls-hf pretrain" in caplog.text


def test_the_longest_input_fits_and_a_longer_one_is_refused(tagger, processor):
    assert tagger(**encode(processor, ["ⲡ"] * 62)).logits.shape == (1, 64, 3)
    with pytest.raises(MTLSError, match="the backbone takes 64"):
        tagger(**encode(processor, ["ⲡ"] * 63))


def test_input_without_its_patches_is_refused(tagger, processor):
    batch = encode(processor, COPTIC)
    with pytest.raises(MTLSError, match="needs `patches`"):
        tagger(batch["input_ids"], batch["attention_mask"])
    with pytest.raises(MTLSError, match="do not match"):
        tagger(**{**batch, "patches": batch["patches"][:, 1:]})


@pytest.mark.parametrize(
    ("model_preset", "processor_preset"), list(permutations(["tuned", "glyph", "paper", "plain"], 2))
)
def test_a_processor_of_another_preset_is_refused(bert, model_preset, processor_preset):
    with pytest.raises(MTLSError, match="does not fit"):
        MTLSModel.from_backbone(bert, model_preset)(
            **encode(MTLSTokenizer.from_backbone(bert, processor_preset), MIXED)
        )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"max_word_pieces": 3}, "max_word_pieces=3"), ({"max_word_patches": 9}, "max_word_patches=9")],
)
def test_a_processor_with_other_settings_is_refused_by_the_setting(bert, settings, cause):
    with pytest.raises(MTLSError, match=cause):
        MTLSModel.from_backbone(bert)(**encode(MTLSTokenizer.from_backbone(bert, **settings), ["ⲡ"]))


def test_another_backbones_processor_is_refused(bert, uncased_bert):
    with pytest.raises(MTLSError, match="another backbone's vocabulary"):
        MTLSModel.from_backbone(bert)(**encode(MTLSTokenizer.from_backbone(uncased_bert), ["ⲡ"]))


def test_saved_files_get_the_users_usual_permissions(pos_model, tmp_path):
    (tmp_path / "usual").touch()
    assert {file.stat().st_mode for file in pos_model.iterdir()} == {(tmp_path / "usual").stat().st_mode}


def test_a_copy_of_a_model_has_a_backbone_of_its_own(tagger, processor):
    batch = encode(processor, MIXED)
    before, twins = tagger(**batch).logits, [copy.deepcopy(tagger), pickle.loads(pickle.dumps(tagger))]
    tagger.mtls.encoder.layer[0].output.dense.weight.data.normal_()
    assert not torch.allclose(tagger(**batch).logits, before)
    assert all(torch.equal(twin(**batch).logits, before) for twin in twins)


def test_a_replica_for_another_gpu_runs_its_own_layers(tagger, processor):
    """As `DataParallel` makes one."""
    batch, replica = encode(processor, MIXED), tagger.mtls._replicate_for_data_parallel()
    before = tagger.mtls(**batch).last_hidden_state
    replica.encoder = copy.deepcopy(replica.encoder)
    del replica.encoder.layer[1]
    assert not torch.allclose(replica(**batch).last_hidden_state, before)
    assert torch.equal(tagger.mtls(**batch).last_hidden_state, before)


def test_from_backbone_takes_what_recipes_pass_to_from_pretrained(bert):
    config = MTLSConfig.from_backbone(bert, num_labels=5, finetuning_task="ner", trust_remote_code=False)
    model = MTLSForTokenClassification.from_backbone(
        bert, config=config, torch_dtype=torch.bfloat16, device_map="cpu", ignore_mismatched_sizes=False
    )
    logits = model(**encode(MTLSTokenizer.from_backbone(bert, use_fast=True, add_prefix_space=True), COPTIC)).logits
    assert (logits.shape, logits.dtype) == ((1, 7, 5), torch.bfloat16)
    with pytest.raises(MTLSError, match="all other settings"):
        MTLSModel.from_backbone(bert, config=config, layers=1)


def test_an_added_token_is_covered_whatever_its_script(backbone):
    model, processor = MTLSModel.from_backbone(backbone), MTLSTokenizer.from_backbone(backbone)
    assert encode(processor, ["ⲛⲟⲩⲧⲉ"])["input_ids"][0, 1] == processor.unk_token_id
    processor.add_tokens(["ⲛⲟⲩⲧⲉ"])
    model.resize_token_embeddings(len(processor))
    batch = encode(processor, ["ⲛⲟⲩⲧⲉ"])
    assert batch["input_ids"][0, -2] == len(processor) - 1 == model.config.vocab_size - 1
    assert model(**batch).last_hidden_state.isfinite().all()


def test_a_plain_checkpoint_is_refused_and_from_backbone_named(bert):
    for loader in (MTLSModel, MTLSForTokenClassification, MTLSTokenizer):
        with pytest.raises(MTLSError, match="from_backbone"):
            loader.from_pretrained(bert)


def test_a_newer_format_is_refused(tmp_path):
    MTLSConfig().save_pretrained(tmp_path)
    values = json.loads((tmp_path / "config.json").read_text())
    assert values["format_version"] == 5
    (tmp_path / "config.json").write_text(json.dumps(values | {"format_version": 6}))
    with pytest.raises(MTLSError, match=r"format version 6.*Upgrade"):
        AutoModel.from_pretrained(tmp_path)


def test_an_unsupported_architecture_is_refused_by_name(tmp_path):
    GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(MTLSError, match="'gpt2'"):
        MTLSModel.from_backbone(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"), [({"preset": "big"}, "preset"), ({"layers": 3}, "has 2"), ({"x": 1}, "'x'")]
)
def test_wrong_settings_are_refused(bert, options, message):
    with pytest.raises(MTLSError, match=message):
        MTLSModel.from_backbone(bert, **options)


@pytest.mark.parametrize(("options", "expected"), [({}, False), ({"use_kernels": True}, True)])
def test_a_loaded_model_takes_kernels_from_the_hub_only_when_asked(pos_model, options, expected):
    assert AutoModel.from_pretrained(pos_model, **options).use_kernels is expected

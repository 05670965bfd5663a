"""Every supported architecture, as a tiny random model, and the kinds of tokenizer that come with them."""

import shutil

import pytest
import sentencepiece
import torch
from support import COPTIC, ENGLISH, MIXED, TINY, encode, invented_sentences, save_backbone, save_other_backbone
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel, AutoModelForTokenClassification, AutoTokenizer, PhobertTokenizer

import mtls_hf
from mtls_hf import MTLSError, MTLSForSequenceClassification, MTLSForTokenClassification, MTLSModel, MTLSTokenizer
from mtls_hf.backbones import loading as backbones
from mtls_hf.backbones.architectures import ARCHITECTURES


@pytest.fixture(scope="module", params=ARCHITECTURES)
def encoder(request, bert, tmp_path_factory):
    return save_other_backbone(tmp_path_factory.mktemp(request.param), bert, request.param)


def test_before_fine_tuning_it_gives_the_backbones_own_hidden_states(encoder):
    texts = [" ".join(ENGLISH[:12]), "Harbours, 12 of them!"]
    stock_batch = AutoTokenizer.from_pretrained(encoder)(texts, padding=True, return_tensors="pt")
    stock_batch.pop("token_type_ids", None)  # DistilBERT and ModernBERT have none
    theirs = AutoModel.from_pretrained(encoder)(**stock_batch, output_hidden_states=True)
    batch = MTLSTokenizer.from_backbone(encoder)(texts, padding=True, return_tensors="pt")
    ours = MTLSModel.from_backbone(encoder)(**batch, output_hidden_states=True)
    real = stock_batch["attention_mask"].bool()
    assert len(ours.hidden_states) == 3
    assert_close(*([states[real] for states in output.hidden_states] for output in (ours, theirs)))
    assert_close(ours.pooler_output, theirs.get("pooler_output"))


@pytest.mark.parametrize("preset", ["default", "glyph", "paper"])
def test_a_tagger_of_one_layer_learns_saves_and_ignores_left_padding(encoder, tmp_path, preset):
    model = MTLSForTokenClassification.from_backbone(encoder, preset, layers=1, num_labels=3, spatial_layers=1)
    processor = MTLSTokenizer.from_backbone(encoder, preset)
    alone = encode(processor, COPTIC)
    output = model(**alone, labels=alone["attention_mask"])
    output.loss.backward()
    assert model.mtls.embeddings.reader.symbolic.weight.grad.any()
    model.save_pretrained(tmp_path)
    loaded = AutoModelForTokenClassification.from_pretrained(tmp_path)
    assert_close(loaded(**encode(processor, COPTIC, MIXED * 2, padding_side="left")).logits[0, -7:], output.logits[0])


def test_sequence_classification_reads_the_first_position(encoder):
    model, processor = MTLSForSequenceClassification.from_backbone(encoder), MTLSTokenizer.from_backbone(encoder)
    batched = model(**encode(processor, COPTIC, MIXED * 2, padding_side="left")).logits
    assert_close(batched[:1], model(**encode(processor, COPTIC)).logits)


def test_finetune_pretrains_a_reader_for_embeddings_that_are_narrower_than_the_layers(bert, tmp_path):
    albert = save_other_backbone(tmp_path / "albert", bert, "albert")
    train = invented_sentences(100, seed=0)
    mtls_hf.finetune(backbone=albert, train=train, output=tmp_path / "tagger", max_steps=100, learning_rate=3e-4)
    assert mtls_hf.Tagger.from_pretrained(tmp_path / "tagger").tag([["ⲁⲃⲟⲥ", "ⲇⲉⲧϥ"]]) == [["NOUN", "VERB"]]


def test_a_pair_takes_its_special_tokens_from_the_tokenizer_and_not_from_the_architecture(roberta, tmp_path):
    stock = AutoTokenizer.from_pretrained(roberta)
    processor = MTLSTokenizer.from_backbone(save_backbone(tmp_path, stock, "bert"))
    assert processor("old", "milk")["input_ids"] == stock("old", "milk")["input_ids"]


def test_a_backbone_with_only_a_sentencepiece_file_loads(tmp_path):
    with (tmp_path / "sentencepiece.bpe.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(ENGLISH), model_writer=file, vocab_size=120, model_type="bpe", minloglevel=2
        )
    AutoModel.from_config(AutoConfig.for_model("xlm-roberta", vocab_size=130, **TINY)).save_pretrained(tmp_path)
    batch = encode(MTLSTokenizer.from_backbone(tmp_path), ["the", "ⲡ"])
    assert "".join(batch.tokens(0)) == "<s>▁the<unk></s>"
    assert MTLSModel.from_backbone(tmp_path)(**batch).last_hidden_state.isfinite().all()


def test_a_tokenizer_that_exists_only_in_python_is_refused_by_name(tmp_path):
    (tmp_path / "vocab.txt").write_text("học 1\nsinh 1\n")
    (tmp_path / "bpe.codes").write_text("h ọ 1\n")
    save_backbone(tmp_path / "model", PhobertTokenizer(f"{tmp_path}/vocab.txt", f"{tmp_path}/bpe.codes"), "roberta")
    with pytest.raises(MTLSError, match="PhobertTokenizer"):
        MTLSModel.from_backbone(tmp_path / "model")


def test_use_safetensors_refuses_pickled_weights(bert, tmp_path):
    pickled = shutil.copytree(bert, tmp_path / "pickled", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(AutoModel.from_pretrained(bert).state_dict(), pickled / "pytorch_model.bin")
    assert MTLSModel.from_backbone(pickled).config.num_hidden_layers == 2
    with pytest.raises(MTLSError, match="safetensors weights"):
        MTLSModel.from_backbone(pickled, use_safetensors=True)


@pytest.mark.parametrize("command", ["pretrain", "finetune"])
def test_every_load_of_a_run_gets_the_revision_and_token_and_none_is_saved(bert, tmp_path, monkeypatch, command):
    seen = []

    def watch(owner, method):
        load = getattr(owner, method)

        def watched(path, **options):
            seen.append((owner.__name__, options.get("revision"), options.get("token")))
            return load(path, **options)

        monkeypatch.setattr(backbones, owner.__name__, type(owner.__name__, (), {method: staticmethod(watched)}))

    for owner, method in (
        (AutoModel, "from_pretrained"),
        (AutoTokenizer, "from_pretrained"),
        (backbones.PreTrainedConfig, "get_config_dict"),
    ):
        watch(owner, method)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    train = {"train": invented_sentences(2, 0)} if command == "finetune" else {}
    getattr(mtls_hf, command)(backbone=bert, output=tmp_path / "a", max_steps=1, revision="v2", token="hf_key", **train)
    assert set(seen) == {(name, "v2", "hf_key") for name in ("AutoModel", "AutoTokenizer", "PreTrainedConfig")}
    assert not any(b"hf_key" in file.read_bytes() for file in (tmp_path / "a").iterdir())

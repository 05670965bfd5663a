import pytest
import torch
from multilingual_support import KINDS, save_multilingual
from safetensors.torch import load_file
from support import SMALL_CONTEXT, encode

from mtls_hf import MTLSError, MTLSForTokenClassification, MTLSTokenizer, Tagger, finetune
from mtls_hf.backbones.catalogue import XLM_R, full_name, look_up
from mtls_hf.backbones.loading import Backbone
from mtls_hf.backbones.trimming import TrimmedBackbone, in_8_bits, trimmed_for
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.planning.vocabulary_growth import restore_scripts

OLD, NEW = ["ⲁⲃⲟⲥ", "faced", "12", "."], ["где", "жаба", "спит"]


@pytest.fixture(scope="module", params=KINDS)
def whole(request, tmp_path_factory):
    return Backbone(save_multilingual(tmp_path_factory.mktemp(request.param), request.param))


def built_on(backbone):
    kinds = MTLSForTokenClassification, MTLSTokenizer
    return [kind.from_backbone(backbone, "frozen", **SMALL_CONTEXT) for kind in kinds]


def reloaded(model, processor, folder):
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return MTLSForTokenClassification.from_pretrained(folder), MTLSTokenizer.from_pretrained(folder)


def states(model, processor, words):
    return model(**encode(processor, words), output_hidden_states=True).hidden_states[-1]


def test_a_picked_backbone_is_pinned_and_its_old_short_name_is_still_known():
    picked = Backbone.pinned(XLM_R, token="secret")
    assert (picked.path, len(picked.hub_options["revision"])) == ("FacebookAI/xlm-roberta-base", 40)
    assert look_up("xlm-roberta-base") is look_up(picked.path) is XLM_R
    assert [full_name(name) for name in ("roberta-base", "someone/roberta-base", None)] == [
        "FacebookAI/roberta-base",
        "someone/roberta-base",
        None,
    ]


def test_the_scripts_that_stay_keep_their_pieces_and_states(whole, monkeypatch):
    monkeypatch.setattr("mtls_hf.backbones.trimming._LARGE_VOCABULARY", 100)
    trimmed = trimmed_for(whole, [["ⲁⲃⲟⲥ"] * 300, ["жаба"]])
    assert len(whole.tokenizer) - len(trimmed.tokenizer) == 2 * (18 + 8 * 8)  # Cyrillic letters and pairs, in two forms
    pieces = [own.convert_ids_to_tokens(own(" ".join(OLD)).input_ids) for own in (whole.tokenizer, trimmed.tokenizer)]
    assert pieces[0] == pieces[1]
    assert trimmed.load_config().pad_token_id == trimmed.tokenizer.pad_token_id
    torch.testing.assert_close(states(*built_on(trimmed), OLD), states(*built_on(whole), OLD), rtol=0, atol=0.01)


def test_a_large_table_is_saved_and_exported_in_eight_bits_without_further_loss(whole, tmp_path, monkeypatch):
    monkeypatch.setattr("mtls_hf.backbones.trimming._MOST_PIECES_IN_HALF", 100)
    model, processor = built_on(TrimmedBackbone(whole, {"Latn", "Copt"}))
    again = reloaded(model, processor, tmp_path)[0]
    assert load_file(tmp_path / "model.safetensors")["mtls.embeddings.word_embeddings.weight"].itemsize == 1
    torch.testing.assert_close(again.state_dict(), model.state_dict(), rtol=0, atol=0)
    logits = [Tagger.from_pretrained(tmp_path, onnx=onnx).logits([OLD]) for onnx in (False, True)]
    torch.testing.assert_close(*logits, rtol=0, atol=1e-4)


def test_a_small_vocabulary_and_bpe_stay_whole(bert, roberta, monkeypatch):
    small, merged = Backbone(bert), Backbone(roberta)
    assert trimmed_for(small, [OLD]) is small
    monkeypatch.setattr("mtls_hf.backbones.trimming._LARGE_VOCABULARY", 100)
    assert trimmed_for(merged, [OLD]) is merged


def test_another_script_gets_its_pieces_back_and_old_answers_stay(whole, tmp_path):
    model, processor = reloaded(*built_on(TrimmedBackbone(whole, {"Latn", "Copt"})), tmp_path / "old")
    before = model(**encode(processor, OLD)).logits
    for sentences in [OLD], [["தமிழ்"]], [[*OLD, "жаба"]]:  # its own scripts, one that the whole lacks, a quoted word
        assert restore_scripts(model, processor, sentences) is processor
    with pytest.raises(MTLSError, match=r"\(Cyrl\)\. That backbone was a folder"):
        restore_scripts(model, processor, [NEW])
    model.config.backbone_name = str(tmp_path)
    with pytest.raises(MTLSError, match="could not be downloaded"):
        restore_scripts(model, processor, [NEW])

    model.config.backbone_name = str(whole.path)
    model, processor = reloaded(model, restore_scripts(model, processor, [NEW]), tmp_path / "new")
    assert torch.equal(model(**encode(processor, OLD)).logits, before)
    torch.testing.assert_close(states(model, processor, NEW), states(*built_on(whole), NEW), rtol=0, atol=0.01)


def test_a_tagger_goes_on_in_another_script_with_fewer_layers(whole, tmp_path):
    model, processor = built_on(TrimmedBackbone(whole, {"Latn", "Copt"}))
    model.config.backbone_name = str(whole.path)
    reloaded(model, processor, tmp_path / "old")
    train = [Sentence(NEW, ["ADV", "NOUN", "VERB"])]
    finetune(model=tmp_path / "old", train=train, layers=1, max_steps=1, output=tmp_path / "new")
    new, (full, full_processor) = Tagger.from_pretrained(tmp_path / "new"), built_on(whole)
    expected = full(**encode(full_processor, NEW), output_hidden_states=True).hidden_states[1]
    torch.testing.assert_close(states(new.model, new.processor, NEW), expected, rtol=0, atol=0.01)


def test_the_quick_rounding_to_8_bits_is_that_of_torch():
    values = torch.cat([torch.randn(50_000) * scale for scale in (1e-3, 0.05, 30)] + [torch.arange(-64, 64) / 1024])
    assert torch.equal(in_8_bits(values), values.to(torch.float8_e4m3fn).float())

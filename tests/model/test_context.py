"""The way round the backbone: spelling, the context, and a backbone that is frozen or absent."""

import pytest
import torch
from support import COPTIC, MIXED, SMALL_CONTEXT, encode
from torch import nn
from torch.testing import assert_close
from transformers import AutoModelForTokenClassification, DataCollatorWithPadding, pipeline

from mtls_hf import (
    MTLSConfig,
    MTLSError,
    MTLSForSequenceClassification,
    MTLSForTokenClassification,
    MTLSTokenizer,
    Tagger,
)
from mtls_hf.model.context import OneWayLSTM
from mtls_hf.model.word_layout import WordLayout
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.text.spelling import spelling_hashes

SHAPES = {
    "fast": (False, "fast", {}),
    "frozen": (True, "frozen", {"use_word_pairs": True}),
    "tuned": (True, "tuned", {"use_spelling": True, "context_layers": 1}),
    "no glyphs": (True, "frozen", {"ablation": "no-glyphs"}),
    "no spelling": (False, "frozen", {"ablation": "no-spelling"}),
}


@pytest.fixture(scope="module", params=SHAPES)
def build(request, roberta):
    has_backbone, preset, settings = SHAPES[request.param]
    return lambda kind: kind.from_backbone(roberta if has_backbone else None, preset, **SMALL_CONTEXT, **settings)


@pytest.fixture(scope="module")
def processor(build):
    return build(MTLSTokenizer)


@pytest.mark.parametrize("kind", [MTLSForTokenClassification, MTLSForSequenceClassification])
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_sentence_scores_the_same_alone_and_in_a_batch(build, processor, kind, side):
    model, sentences = build(kind), [MIXED, [], ["ⲛⲟⲩⲧⲉ" * 4] * 3, COPTIC]
    examples = [processor(words, is_split_into_words=True) for words in sentences]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(processor, "padding_side", side)
        batch = DataCollatorWithPadding(processor)(examples)
    for words, logits, mask in zip(sentences, model(**batch).logits, batch["attention_mask"], strict=True):
        alone = model(**processor(words, is_split_into_words=True, return_tensors="pt")).logits[0]
        assert_close(logits[mask.bool()] if logits.ndim > 1 else logits, alone)


def test_every_new_weight_learns_and_is_saved(build, processor, tmp_path):
    model, batch = build(MTLSForTokenClassification), encode(processor, MIXED, COPTIC)
    output = model(**batch, labels=batch["attention_mask"])
    output.loss.backward()
    assert all(weight.grad.any() for weight in model.mtls.context.parameters())
    model.save_pretrained(tmp_path)
    assert torch.equal(AutoModelForTokenClassification.from_pretrained(tmp_path)(**batch).logits, output.logits)


def test_raw_text_and_long_sentences_get_an_answer_for_every_word(build, processor):
    model = build(MTLSForTokenClassification)
    assert model(**processor("The  ferry,\n ⲡ.", return_tensors="pt")).logits.isfinite().all()
    results = pipeline("ner", model=model, tokenizer=processor, batch_size=4)("ⲡ harbours " * 300)
    assert [[result["entity"] for result in results]] == Tagger(model, processor).tag([["ⲡ", "harbours"] * 300])


def test_a_words_states_are_the_mean_of_its_pieces_and_its_vector_is_at_each():
    layout = WordLayout(torch.tensor([[0, 2, 0, 1, 0], [0, 0, 0, 1, 0]]))
    words = layout.pool(torch.arange(10.0).view(2, 5, 1))
    assert words.flatten().tolist() == [1.5, 3, 8]
    assert layout.spread(words).flatten(1).tolist() == [[2.25, 1.5, 1.5, 3, 2.25], [8] * 5]


def test_the_two_directions_are_torchs_own_lstm():
    config, stock = MTLSConfig(context_width=3), nn.LSTM(4, 3, bidirectional=True)
    words, layout, outputs = torch.randn(5, 4), WordLayout(torch.ones(1, 5, dtype=torch.long)), []
    for weights, order in zip(stock.all_weights, (layout.from_start, layout.from_end), strict=True):
        ours, values = OneWayLSTM(4, config), (*weights[:2], weights[2] + weights[3])
        ours.load_state_dict({name: v / ours.rate_scale for name, v in zip(ours.state_dict(), values, strict=True)})
        outputs.append(ours(words, layout, order))
    assert_close(torch.cat(outputs, dim=-1), stock(words)[0])


def test_a_frozen_backbone_gets_nothing_from_the_reader(bert):
    model, processor = (kind.from_backbone(bert, "frozen") for kind in (MTLSForTokenClassification, MTLSTokenizer))
    batch = encode(processor, MIXED)
    before = model(**batch, output_hidden_states=True)
    model.mtls.embeddings.reader.project.bias.data.normal_()
    after = model(**batch, output_hidden_states=True)
    assert torch.equal(before.hidden_states[-1], after.hidden_states[-1])
    assert not torch.allclose(before.logits, after.logits)


def test_spelling_hashes_are_those_that_saved_models_learned():
    def hashes(word):
        return spelling_hashes([word], bundled_fonts().characters)[0].tolist()

    assert hashes("Ab")[0] == 1 + (0x9E83486D >> 2)  # the CRC-32 of "ab"
    assert (hashes("ID-493817"), hashes("desk@example.org")) == (hashes("ID-000000"), hashes("a@b.c"))
    assert sum(hashes("한국어")) == 4736200423
    assert [a == b for a, b in zip(hashes("Walked"), hashes("talked"), strict=True)] == [0, 0, 0, 0, 1, 1, 1, 1, 1, 0]


@pytest.mark.parametrize(("has_backbone", "preset", "cause"), [(False, "tuned", "needs a"), (True, "fast", "takes no")])
def test_a_preset_that_does_not_suit_the_backbone_is_refused(bert, has_backbone, preset, cause):
    with pytest.raises(MTLSError, match=cause):
        MTLSConfig.from_backbone(bert if has_backbone else None, preset)


@pytest.mark.parametrize("has_pairs", [False, True])
def test_in_training_a_word_loses_its_rare_rows_together_and_keeps_its_common_ones(has_pairs):
    settings = SMALL_CONTEXT | {"use_word_pairs": has_pairs, "context_dropout": 0.0}
    spelling = MTLSForTokenClassification.from_backbone(None, "fast", **settings).mtls.context.spelling
    spelling.project = nn.Identity()
    rare, common = torch.arange(1, 11), torch.arange(6, 16)  # they share five rows
    spelling.hide_rare_rows(torch.stack([rare, common]), torch.tensor([1, 10**9]))
    words, layout = torch.stack([rare, common] * 1000), WordLayout(torch.ones(1, 2000))

    def shown():
        return spelling(words, layout).unflatten(1, (-1, spelling.table.shape[1])).any(-1)

    assert shown().all()
    spelling.train()
    torch.manual_seed(0)
    of_rare, of_common = shown().unflatten(0, (-1, 2)).unbind(1)
    assert of_rare[:, 0].float().mean() == pytest.approx(0.25, abs=0.04)
    assert (of_rare[:, :5] == of_rare[:, :1]).all()
    assert of_rare[:, 5:10].all()
    assert of_common[:, :10].all()
    if has_pairs:  # which would give the hidden word away
        assert (of_rare[:, 10:] == of_rare[:, :1]).all()
        assert torch.equal(of_common[:, 10], of_rare[:, 0])

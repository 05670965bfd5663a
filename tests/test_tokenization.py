import pickle
import unicodedata

import numpy as np
import pytest
import torch
from support import COPTIC, MIXED, encode
from transformers import AutoProcessor, AutoTokenizer, DataCollatorWithPadding, default_data_collator

from mtls_hf import MTLSError, MTLSTokenizer


def positions_of_words(processor, words):
    word_ids = processor(words, is_split_into_words=True).word_ids()
    return [word_ids.count(index) for index in range(len(words))]


def test_an_uncovered_word_is_one_position_with_a_patch_for_each_cluster(processor):
    batch = encode(processor, ["ⲡ", "ⲛⲟⲩⲧⲉ"])
    assert batch.word_ids(0) == [None, 0, 1, None]
    assert batch["input_ids"][0, 1:3].tolist() == [processor.unk_token_id] * 2
    assert batch["patch_counts"].tolist() == [[0, 1, 5, 0]]
    assert (batch["patches"].shape, batch["patches"].dtype) == ((1, 6, 256), torch.uint8)


def test_covered_words_keep_the_backbones_pieces(backbone, processor):
    stock = AutoTokenizer.from_pretrained(backbone, add_prefix_space=True)
    words = ["The", "harbours", "1,234", "l'eau", "New Delhi"]
    ours, theirs = processor(words, is_split_into_words=True), stock(words, is_split_into_words=True)
    assert (ours["input_ids"], ours.word_ids()) == (theirs["input_ids"], theirs.word_ids())


@pytest.mark.parametrize("text", ["The ferry's left, (they say).", "  two  spaces\nand a line ", ""])
def test_covered_raw_text_gets_the_backbones_pieces_and_offsets(backbone, processor, text):
    ours, theirs = (
        each(text, return_offsets_mapping=True) for each in (processor, AutoTokenizer.from_pretrained(backbone))
    )
    assert (ours["input_ids"], ours["offset_mapping"]) == (theirs["input_ids"], theirs["offset_mapping"])


def test_a_pair_gets_the_backbones_special_tokens_and_types(backbone, processor):
    ours, theirs = (
        processor("old ferry", "warm milk"),
        AutoTokenizer.from_pretrained(backbone)("old ferry", "warm milk"),
    )
    assert {key: ours[key] for key in theirs} == dict(theirs)
    assert ours.sequence_ids() == theirs.sequence_ids()
    assert sum(ours["patch_counts"]) == len(ours["patches"]) == len("oldferrywarmmilk")


def test_a_stray_letter_in_the_vocabulary_does_not_make_its_script_known(processor):
    assert processor("α", add_special_tokens=False)["input_ids"] == [processor.unk_token_id]


def test_offsets_point_into_the_text_as_given(processor):
    text = unicodedata.normalize("NFD", "Café ἀρχή 한국 ferry")
    batch = processor(text, add_special_tokens=False)
    spans = [batch.word_to_chars(word) for word in sorted(set(batch.word_ids()))]
    assert [text[start:end] for start, end in spans] == text.split()
    assert batch["input_ids"] == processor(unicodedata.normalize("NFC", text), add_special_tokens=False)["input_ids"]


def test_empty_and_invisible_words_keep_their_place(processor):
    assert positions_of_words(processor, ["", " ", "\t"]) == [1, 1, 1]
    assert all(positions_of_words(processor, ["\u200b", "\u00ad", "\ufe0f", "\x00"]))


def test_the_text_of_a_special_token_is_text(processor):
    words = [processor.sep_token, processor.cls_token, processor.pad_token, processor.unk_token]
    ids = processor(words, is_split_into_words=True, add_special_tokens=False)["input_ids"]
    assert not set(ids) & set(processor.all_special_ids)


def test_a_word_of_very_many_pieces_becomes_one_position(processor):
    assert positions_of_words(processor, ["q-" * 200]) == [1]


def test_an_uncased_backbone_still_sees_case_and_voicing(uncased_bert):
    processor = MTLSTokenizer.from_backbone(uncased_bert)
    for pair in (["パン"], ["ハン"]), (["Café"], ["cafe"]):
        batch = encode(processor, *pair)
        assert torch.equal(batch["input_ids"][0], batch["input_ids"][1])
        assert not torch.equal(batch["patches"][0], batch["patches"][1])


def test_truncation_and_overflow_keep_patches_with_their_words(processor):
    batch = processor(
        COPTIC, is_split_into_words=True, truncation=True, max_length=5, stride=1, return_overflowing_tokens=True
    )
    assert batch["patch_counts"] == [[0, 1, 5, 1, 0], [0, 1, 1, 4, 0]]
    assert batch["overflow_to_sample_mapping"] == [0, 0]
    assert np.array_equal(batch["patches"][1], processor(COPTIC[2:], is_split_into_words=True)["patches"])


@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_afterwards_equals_padding_at_once(backbone, side):
    processor = MTLSTokenizer.from_backbone(backbone, padding_side=side)
    examples = [processor(words, is_split_into_words=True) for words in (COPTIC[:2], MIXED)]
    as_lists = [{key: np.asarray(value).tolist() for key, value in example.items()} for example in examples]
    padded, expected = DataCollatorWithPadding(processor)(as_lists), encode(processor, COPTIC[:2], MIXED)
    assert padded.keys() == expected.keys()
    for key in expected:
        torch.testing.assert_close(padded[key], expected[key])


def test_fixed_length_padding_gives_one_shape_for_the_default_collator(processor):
    examples = [processor(text, padding="max_length", max_length=8) for text in ("ⲡ", "ⲛⲟⲩⲧⲉ ⲥⲱⲧⲙ")]
    assert default_data_collator(examples)["patches"].shape == (2, 8 * 20, 256)


@pytest.mark.parametrize("auto_class", [AutoProcessor, AutoTokenizer])
@pytest.mark.parametrize("preset", ["tuned", "glyph"])
def test_a_saved_processor_encodes_the_same(backbone, tmp_path, auto_class, preset):
    processor = MTLSTokenizer.from_backbone(backbone, preset)
    processor.save_pretrained(tmp_path)
    loaded = auto_class.from_pretrained(tmp_path, trust_remote_code=False)
    assert type(loaded) is MTLSTokenizer
    for key, value in encode(processor, [*MIXED, "[SEP]"]).items():
        assert torch.equal(encode(loaded, [*MIXED, "[SEP]"])[key], value)


def test_use_does_not_change_the_pickle_that_datasets_fingerprints(backbone):
    processor = MTLSTokenizer.from_backbone(backbone)
    before = pickle.dumps(processor)
    processor(" ".join(MIXED), truncation=True, max_length=6)
    assert len(pickle.dumps(processor)) == len(before)


def test_the_glyph_preset_stores_no_vocabulary(backbone):
    processor = MTLSTokenizer.from_backbone(backbone, "glyph")
    assert len(processor) == 5
    assert positions_of_words(processor, MIXED) == [1] * len(MIXED)


@pytest.mark.parametrize(
    ("word", "message"),
    [("a" + "\u0301\u0323" * 2000, "combining marks"), ("a" * 10_001, "10,000"), ("\ud83d", "UTF-16")],
)
def test_a_word_past_the_limits_is_refused(processor, word, message):
    with pytest.raises(MTLSError, match=message):
        processor([word], is_split_into_words=True)
    with pytest.raises(MTLSError, match=message):
        processor(word)


def test_words_without_is_split_into_words_are_refused(processor):
    with pytest.raises(MTLSError, match="is_split_into_words"):
        processor([COPTIC])

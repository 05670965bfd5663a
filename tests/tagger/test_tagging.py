"""No word is lost and no label shifts, on any way in."""

import copy
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import torch
from accelerate import Accelerator
from hypothesis import given, settings
from hypothesis import strategies as st
from support import MIXED, encode, invented_sentences
from transformers import pipeline

import mtls_hf
from mtls_hf import MTLSError, MTLSForTokenClassification, Tagger, tokenization_mtls
from mtls_hf.encode.windows import cut_windows
from mtls_hf.training.engine.sampler import Schedule, as_examples
from mtls_hf.training.tagger.batches import labelled_batches

SEEDED = settings(derandomize=True, deadline=None, max_examples=40)
WORDS = st.lists(
    st.text(max_size=6) | st.sampled_from([*MIXED, "[SEP]", "</s>", "qzqzqzqzqzqz", "Ẩệ", "한국"]), max_size=30
)


@pytest.fixture(scope="module")
def tagger(backbone, processor):
    """With many labels and a live blend, so that any change in a word's input changes its tag."""
    torch.manual_seed(0)
    model = MTLSForTokenClassification.from_backbone(backbone, num_labels=50)
    torch.nn.init.normal_(model.mtls.embeddings.reader.blend.weight, std=0.01)
    return Tagger(model, processor)


@SEEDED
@given(words=WORDS)
def test_any_list_of_words_gets_one_tag_a_word_on_every_way_in(tagger, words):
    (tags,) = tagger.tag([words])
    (results,) = pipeline("ner", model=tagger.model, tokenizer=tagger.processor)([words], is_split_into_words=True)
    assert len(tags) == len(words)
    assert [(result["word"], result["entity"]) for result in results] == list(zip(words, tags, strict=True))
    assert set(tagger.processor(words, is_split_into_words=True).word_ids()) == {None, *range(len(words))}


@SEEDED
@given(words=WORDS)
def test_nfc_and_nfd_get_the_same_tags(tagger, words):
    composed, decomposed = ([unicodedata.normalize(form, word) for word in words] for form in ("NFC", "NFD"))
    assert tagger.tag([composed]) == tagger.tag([decomposed])


@SEEDED
@given(text=WORDS.map(" ".join))
def test_raw_text_loses_no_character_and_is_tagged_the_same_in_nfd(tagger, text):
    tag = pipeline("ner", model=tagger.model, tokenizer=tagger.processor)
    results, decomposed = tag(text), unicodedata.normalize("NFD", text)
    assert "".join(text[result["start"] : result["end"]] for result in results) == "".join(text.split())
    assert [result["entity"] for result in tag(decomposed)] == [result["entity"] for result in results]
    assert tagger.processor(decomposed)["input_ids"] == tagger.processor(text)["input_ids"]


@SEEDED
@given(sentences=st.lists(WORDS, max_size=4), budget=st.integers(1, 300), side=st.sampled_from(["left", "right"]))
def test_batch_order_batch_size_and_padding_side_change_no_tag(tagger, sentences, budget, side):
    alone = [tagger.tag([words])[0] for words in sentences]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tagger.processor, "padding_side", side)
        with mock.patch("mtls_hf.encode.word_encoder.CPU_BATCH_POSITIONS", budget):
            assert tagger.tag(sentences[::-1]) == alone[::-1]


@SEEDED
@given(sizes=st.lists(st.integers(1, 16), max_size=80))
def test_windows_fit_and_answer_for_each_word_once(processor, sizes):
    words = ["q" * size for size in sizes]
    windows = list(cut_windows(processor.word_tokenizer, words, 64))
    assert [window.words[index] for window in windows for index in window.own] == words
    for window in windows:
        assert window.positions == len(processor(window.words, is_split_into_words=True)["input_ids"]) <= 64


def test_windows_overlap_so_that_every_word_has_context(processor):
    windows = list(cut_windows(processor.word_tokenizer, ["ⲡ"] * 200, 64))
    assert {window.own.start for window in windows[1:]} == {10}
    assert {len(window.words) - window.own.stop for window in windows[:-1]} == {10}


def test_a_sentence_that_fits_is_tagged_in_one_pass(tagger):
    words = [word for sentence in invented_sentences(20, seed=0) for word in sentence.words[:-1]][:62]
    best = tagger.model(**encode(tagger.processor, words)).logits[0, 1:-1].argmax(-1)
    assert tagger.tag([words]) == [[f"LABEL_{label}" for label in best]]


def test_training_labels_every_word_of_a_long_sentence_once(tagger):
    sentence = mtls_hf.Sentence(MIXED * 100, [f"LABEL_{index % 50}" for index in range(700)])
    batches = labelled_batches(tagger, as_examples([sentence]), Accelerator())
    labels = torch.cat([batch["targets"][..., 1].flatten() for batch in batches])  # each is 1 higher, and 0 is none
    assert labels.bincount().tolist()[1:] == [14] * 50


def test_an_epoch_holds_every_sentence_once():
    sentences = invented_sentences(301, seed=0)
    schedule = Schedule(sentences, batch_size=8, seed=0)
    assert sorted(id(sentence) for step in range(38, 76) for sentence in schedule.batch(step)) == sorted(
        map(id, sentences)
    )


def test_a_string_is_not_taken_for_a_list_of_words(tagger):
    with pytest.raises(MTLSError, match="list of words"):
        tagger.tag(["ⲡ", "ⲛⲟⲩⲧⲉ"])


def test_unlabelled_words_are_context_with_no_loss(tagger):
    (batch,) = labelled_batches(tagger, [mtls_hf.Sentence(["ⲁ", "ⲃ", "ⲅ"], ["LABEL_7", "", "LABEL_2"])], Accelerator())
    assert batch["num_items_in_batch"] == 2
    inputs = {name: values for name, values in batch.items() if name != "targets"}
    expected = tagger.model(**inputs, labels=torch.tensor([[-100, 7, -100, 2, -100]])).loss
    torch.testing.assert_close(tagger.model(**batch).loss, expected)


@pytest.mark.parametrize("layer", [0, 1, -1, None])
def test_the_word_encoder_gives_each_words_first_position_at_any_layer(tagger, layer):
    sentences, expected = [MIXED, [], ["ferry"]], []
    for words in filter(None, sentences):
        batch = encode(tagger.processor, words)
        states = tagger.model(**batch, output_hidden_states=True).hidden_states[-1 if layer is None else layer]
        expected += [states[0, batch.word_to_tokens(word).start] for word in range(len(words))]
    torch.testing.assert_close(tagger.encoder.encode(sentences, layer), torch.stack(expected))
    assert tagger.encoder.encode([MIXED * 50], layer).shape == (350, 32)
    with pytest.raises(MTLSError, match="no layer 3"):
        tagger.encoder.encode(sentences, 3)


def test_sentences_are_tagged_the_same_in_several_groups(tagger, monkeypatch):
    sentences = [sentence.words for sentence in invented_sentences(9, seed=0)]
    together = tagger.tag(sentences)
    monkeypatch.setattr("mtls_hf.tagger.tagging.GROUP_WORDS", 8)
    assert tagger.tag(sentences) == together


def test_truncating_in_another_thread_changes_no_tag(tagger, monkeypatch):
    """The two calls meet where the fault was: after the truncation is set up, and before it is done."""
    words, as_encoding = ["ⲡ", "xqzxqzxq", "ⲁ"] * 5, tokenization_mtls.as_encoding
    expected, meanwhile = Tagger(tagger.model, copy.deepcopy(tagger.processor)).tag([words]), []

    def tag_meanwhile(encoded):
        monkeypatch.setattr(tokenization_mtls, "as_encoding", as_encoding)
        with ThreadPoolExecutor() as pool:
            meanwhile.extend(pool.submit(tagger.tag, [words]).result())
        return as_encoding(encoded)

    monkeypatch.setattr(tokenization_mtls, "as_encoding", tag_meanwhile)
    truncated = tagger.processor(["ⲡ"] * 9, is_split_into_words=True, truncation=True, max_length=5)
    assert (meanwhile, len(truncated["input_ids"])) == (expected, 5)

"""What makes tagging fast must not change a tag. Speed itself is measured by benchmarks/experiments/speed.py."""

import copy

import pytest
import torch
from support import COPTIC, encode
from torch.testing import assert_close

from mtls_hf import MTLSModel
from mtls_hf.encode.windows import Window, group_by_length
from mtls_hf.model import word_vectors


@pytest.fixture
def model(backbone):
    return MTLSModel.from_backbone(backbone)


@pytest.fixture
def words_read(model):
    """How many words each pass through the reader has."""
    counts = []
    model.embeddings.reader.project.register_forward_hook(lambda _, inputs, output: counts.append(len(output)))
    return counts


def cached_and_fresh(model, batch):
    with torch.no_grad():
        cached = model(**batch).last_hidden_state
    return cached, model(**batch).last_hidden_state


def test_a_word_is_read_once_a_batch_in_training(model, processor, words_read):
    for _ in range(2):
        model.train()(**encode(processor, COPTIC * 3, COPTIC))
    assert words_read == [5, 5]


def test_a_word_is_read_once_in_inference(model, processor, words_read):
    with torch.inference_mode():
        model(**encode(processor, COPTIC[:3]))
    assert_close(*cached_and_fresh(model, encode(processor, COPTIC[::-1])))
    assert words_read == [3, 2, 5]


@pytest.mark.parametrize(
    "change",
    [
        lambda reader: reader.selective.experts.data.mul_(30),
        lambda reader: reader.load_state_dict({name: -weight for name, weight in reader.state_dict().items()}),
    ],
)
def test_a_change_of_weights_empties_the_cache(model, processor, change):
    before, _ = cached_and_fresh(model, encode(processor, COPTIC))
    change(model.embeddings.reader)
    cached, fresh = cached_and_fresh(model, encode(processor, COPTIC))
    assert_close(cached, fresh)
    assert not torch.allclose(cached, before, atol=1e-3)


def test_the_spread_applies_to_cached_vectors_too(model, processor, words_read):
    batch = encode(processor, COPTIC)
    inputs = batch["input_ids"], batch["patches"], batch["patch_counts"]
    with torch.no_grad():
        before = model.embeddings.embed_words(*inputs)
        model.embeddings.reader.spread.mul_(3)
        assert_close(model.embeddings.embed_words(*inputs)[0, 1:-1], 3 * before[0, 1:-1])
    assert words_read == [5]


def test_vectors_from_mixed_precision_are_not_reused_in_full_precision(model, processor):
    with torch.autocast("cpu", torch.bfloat16):
        cached_and_fresh(model, encode(processor, COPTIC))
    assert_close(*cached_and_fresh(model, encode(processor, COPTIC)))


def test_the_cache_is_bounded_and_not_copied(model, processor, words_read, monkeypatch):
    monkeypatch.setattr(word_vectors, "CACHED_WORDS", 4)
    with torch.no_grad():
        for words in COPTIC, COPTIC[:2], COPTIC[:2]:
            model(**encode(processor, words))
        copy.deepcopy(model)(**encode(processor, COPTIC[:2]))
    assert words_read == [5, 2, 2]


def test_batches_keep_to_the_budget_and_to_like_lengths():
    windows = [Window([], range(0), positions) for positions in (50, 10, 11, 50, 10, 50, 200)]
    assert list(group_by_length(windows, 120)) == [[1, 4, 2], [0, 3], [5], [6]]

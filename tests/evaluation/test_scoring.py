import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities
from transformers import EvalPrediction

from mtls_hf import MTLSConfig, Sentence, compute_metrics
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.evaluation.metrics import measure
from mtls_hf.text.entity_tags import find_entities


def head(labels):
    return MTLSConfig(id2label=dict(enumerate(labels.split()))).head


@pytest.mark.parametrize(
    ("labels", "metric"),
    [("NOUN VERB", "accuracy"), ("O S B D", "accuracy"), ("B-LOC NN", "accuracy"), ("O I-LOC", "f1"), ("O B I", "f1")],
)
def test_the_metric_follows_from_the_labels(labels, metric):
    assert head(labels).metric == metric


@pytest.mark.parametrize(
    "gold",
    [
        "I-LOC B-LOC O I-PER I-PER",  # IOB1
        "B-LOC B-LOC O B-PER I-PER",  # IOB2
        "S-LOC S-LOC O B-PER E-PER",  # BIOES
        "U-LOC U-LOC O B-PER L-PER",  # BILOU
    ],
)
def test_every_scheme_scores_by_its_entities(gold):
    scores = measure(head("O B-LOC"), [gold.split()], ["B-LOC O O I-PER I-PER".split()])
    assert (scores["precision"], scores["recall"], scores["f1"]) == pytest.approx((1, 2 / 3, 0.8))


def test_bmes_is_read_like_bioes():
    assert measure(head("O B-LOC"), [["B-LOC", "M-LOC", "E-LOC"]], [["B-LOC", "I-LOC", "I-LOC"]])["f1"] == 1
    assert find_entities(["B-LOC", "M-LOC", "E-LOC"]) == [("LOC", 0, 3)]


def test_an_entity_ends_with_its_sentence():
    assert measure(head("O B-LOC"), [["B-LOC"], ["I-LOC"]], [["B-LOC"], ["B-LOC"]])["f1"] == 1


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from("O B-X I-X E-X S-X B-Y I-Y E-Y S-Y".split()), max_size=8))
def test_the_pipeline_finds_the_entities_that_seqeval_scores(tags):
    assert [(kind, start, stop - 1) for kind, start, stop in find_entities(tags)] == get_entities(tags)


def test_compute_metrics_skips_unlabelled_positions():
    logits = np.eye(2)[[[1, 1, 0, 0], [0, 1, 1, 0]]]
    prediction = EvalPrediction(logits, np.array([[-100, 1, 0, -100], [-100, 1, 0, 1]]))
    assert compute_metrics(prediction) == {"accuracy": 0.6}
    assert compute_metrics(prediction, {0: "O", 1: "B-LOC"})["f1"] == pytest.approx(2 / 3)


def test_the_lookup_gives_a_word_its_most_frequent_tag_without_storing_it():
    lookup = Lookup.learn([Sentence("café café café x y z".split(), "VERB NOUN VERB NOUN NOUN NOUN".split())])
    assert "caf" not in lookup.to_json()
    assert Lookup.from_json(lookup.to_json().encode()).tag(["cafe\u0301", "new"]) == ["VERB", "NOUN"]

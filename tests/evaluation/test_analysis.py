import json

import numpy as np
import pytest
from support import invented_sentences, refusal, write_columns

import mtls_hf
from mtls_hf import Sentence
from mtls_hf.evaluation import analysis
from mtls_hf.heads.comparison import Comparison
from mtls_hf.heads.kinds import tag_head
from mtls_hf.text.fields import Field


def compared(gold, predicted, is_entities=False):
    sides = ([Sentence(tags.split(), tags.split())] for tags in (gold, predicted))
    return Comparison([tag_head(Field("tag", is_entities))], *sides).main


def test_each_label_gets_its_precision_and_recall():
    outcomes = compared("N N N V", "N V V V")
    assert analysis.by_label(outcomes) == {
        "N": {"precision": 100, "recall": 33.33, "f1": 50, "count": 3},
        "V": {"precision": 33.33, "recall": 100, "f1": 50, "count": 1},
    }
    assert analysis.confusions(outcomes) == [{"gold": "N", "predicted": "V", "count": 2}]


def test_entities_are_confused_as_wholes():
    outcomes = compared("B-A I-A B-A O B-B O B-B", "B-A O B-B B-A O O B-B", is_entities=True)
    found = {(row["gold"], row["predicted"]) for row in analysis.confusions(outcomes)}
    assert found == {("A", "A"), ("A", "B"), (None, "A"), ("B", None)}
    assert analysis.by_label(outcomes)["B"] == {"precision": 50, "recall": 50, "f1": 50, "count": 2}


def totals(right, wrong):
    return np.array([[200, 2]] * right + [[0, 2]] * wrong, float)


def test_the_interval_is_the_binomial_one_for_sentences_of_one_word():
    assert analysis.interval(totals(900, 100)) == pytest.approx([90 - 1.86, 90 + 1.86], abs=0.2)


@pytest.mark.parametrize(("gained", "p_value"), [(0, 1), (3, 2 / 2**3), (7, 2 / 2**7)])
def test_the_chance_of_a_lead_is_that_of_the_sign_test(gained, p_value):
    lead = analysis.difference(totals(50, 50), totals(50 + gained, 50 - gained))
    assert (lead["difference"], lead["is_significant"]) == (gained, gained == 7)
    assert lead["p_value"] == pytest.approx(p_value, rel=0.4)


@pytest.mark.parametrize("lost", [1, 2, 9])
def test_a_lead_is_beyond_chance_exactly_where_its_interval_excludes_zero(lost):
    first = np.concatenate([totals(lost, 0), totals(40, 40)])
    leads = [analysis.difference(first, np.concatenate([totals(0, lost), totals(40 + n, 40 - n)])) for n in range(24)]
    verdicts = [lead["is_significant"] for lead in leads]
    assert verdicts == [not low <= 0 <= high for low, high in (lead["interval"] for lead in leads)]
    assert set(verdicts) == {False, True}


def test_the_interval_of_a_lead_is_the_normal_one_on_many_sentences():
    lead = analysis.difference(totals(500, 500), totals(600, 400))
    assert lead["interval"] == pytest.approx([10 - 1.86, 10 + 1.86], abs=0.2)


def test_calibration_error_weighs_each_bin_by_its_words():
    assert analysis.calibration_error([0.95, 0.95, 0.95, 1.0, 0.5], [True, True, False, True, True]) == 27


def test_evaluate_tells_seen_words_from_unseen_ones(cli, fast_model, tmp_path):
    seen = invented_sentences(1, 0)[0]
    file = write_columns(tmp_path / "a.txt", [seen, Sentence(["ⲫⲫⲟⲥ", "ⲫⲫⲧϥ"], ["NOUN", "ADJ"])])
    result = json.loads(cli("evaluate", "--model", fast_model, "--data", file, "--json")[1])
    assert (result["seen"], result["unseen"]) == ({"score": 100, "count": len(seen.words)}, {"score": 50, "count": 2})
    output = cli("evaluate", "--model", fast_model, "--data", file)[1]
    assert "unseen 50.00 (2)" in output and "1  ADJ → VERB" in output


def test_two_models_are_compared(cli, fast_model, ner_model, parser_model, treebank, data):
    output = cli("evaluate", "--model", fast_model, "--model", fast_model, "--data", data / "test.txt")[1]
    assert output.endswith("+0.00 (95% interval 0.00 to 0.00), within chance: p = 1\n")
    for from_text in False, True:
        result = mtls_hf.evaluate([fast_model, parser_model], treebank / "test.conllu", from_text=from_text)
        first, second = (own["score"] for own in result["models"])
        assert result["is_significant"] and result["difference"] == pytest.approx(second - first, abs=0.02)
    models = "--model", parser_model, ner_model
    assert "cannot be compared" in refusal(cli("evaluate", *models, "--data", treebank / "test.conllu"))

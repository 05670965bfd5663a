"""A tagger's scores on labelled sentences, beside the lookup baseline."""

from collections.abc import Sequence
from typing import Any

from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.heads.comparison import Comparison, score_of
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import UNLABELLED, Sentence


def compare(tagger: Tagger, gold: Sequence[Sentence]) -> Comparison:
    return Comparison(tagger.heads, gold, tagger.annotate([sentence.words for sentence in gold]))


def field_scores(tagger: Tagger, gold: Sequence[Sentence]) -> dict[str, float]:
    """Each figure of the fields that `gold` has, or else the first field's score."""
    result = scores_of(compare(tagger, gold))
    return result["scores"] or {tagger.head.name: result["score"]}


def scores_of(comparison: Comparison, lookup: Lookup | None = None) -> dict[str, Any]:
    """The first field's `score` and `baseline`, and the `scores` of all fields."""
    heads, gold, baseline = comparison.heads[:1], comparison.gold, None
    if lookup:
        looked_up = [Sentence(sentence.words, lookup.tag(sentence.words)) for sentence in comparison.predicted]
        baseline = score_of(Comparison(heads, gold, looked_up, comparison.pairs).main)
    return {
        "metric": heads[0].metric,
        "score": score_of(comparison.main),
        "words": sum(tag != UNLABELLED for sentence in gold for tag in sentence.tags),
        "baseline": baseline,
        "scores": {name: score_of(own) for name, own in comparison.outcomes.items()},
    }

"""The heads' scores, for `Trainer` and for the `evaluate` library."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mtls_hf.heads.base import IGNORED_LABEL, Head
from mtls_hf.heads.comparison import Comparison, totals
from mtls_hf.heads.kinds import tag_head
from mtls_hf.text.fields import decide_field
from mtls_hf.text.sentence import Sentence

Tags = Sequence[Sequence[str]]  # for each sentence, for each word


def measure(head: Head, gold: Tags, predicted: Tags) -> dict[str, float]:
    """Figures from 0 to 1, over the words that have a gold tag."""
    labelled, tagged = ([Sentence(list(own), list(own)) for own in side] for side in (gold, predicted))
    comparison = Comparison([head], labelled, tagged)
    right, words, _ = totals(comparison.paired(*comparison.column(head.columns[0])))
    figures = {"accuracy": right / max(1, words)}
    if head.metric == "f1":
        right, wanted, found = totals(comparison.main)
        figures |= {"precision": right / max(1, found), "recall": right / max(1, wanted)}
        figures["f1"] = 2 * right / max(1, wanted + found)
    return figures


def _head_for(counts: Mapping[str, int]) -> Head:
    return tag_head(decide_field(counts), list(counts))


def compute_metrics(prediction: Any, id2label: Mapping[int, str] | None = None) -> dict[str, float]:
    """The accuracy of a `Trainer`'s `prediction`. With the names in `id2label` bound, entity tags also get their F1:

    `compute_metrics=functools.partial(mtls_hf.compute_metrics, id2label=model.config.id2label)`
    """
    outputs, label_ids = prediction.predictions, np.asarray(prediction.label_ids)
    outputs = np.asarray(outputs[0] if isinstance(outputs, tuple) else outputs)
    predicted_ids = outputs.argmax(-1) if outputs.ndim > label_ids.ndim else outputs

    def names(ids: Any) -> Tags:
        rows = zip(ids.reshape(len(ids), -1), label_ids.reshape(len(ids), -1) != IGNORED_LABEL, strict=True)
        return [[id2label[i] if id2label else str(i) for i in row[is_labelled].tolist()] for row, is_labelled in rows]

    gold = names(label_ids)
    counts = Counter(tag for tags in gold for tag in tags)
    return measure(_head_for(dict.fromkeys((id2label or {}).values(), 0) | counts), gold, names(predicted_ids))


def tagging_metric() -> Any:
    """The same scores as an `evaluate` metric, for its evaluators. Unlike `evaluate.load`, it needs no network."""
    import datasets
    import evaluate

    class Tagging(evaluate.Metric):
        def _info(self) -> Any:
            tags = datasets.List(datasets.Value("string"))
            features = datasets.Features({"predictions": tags, "references": tags})
            return evaluate.MetricInfo(description="Tag accuracy and entity F1.", citation="", features=features)

        def _compute(self, predictions: Tags, references: Tags) -> dict[str, float]:
            counts = Counter(tag for tags in (*predictions, *references) for tag in tags)
            return measure(_head_for(counts), references, predictions)

    return Tagging(keep_in_memory=True)

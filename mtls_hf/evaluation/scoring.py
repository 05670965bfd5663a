"""Accuracy for parts of speech, and entity F1 for IOB tags."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from mtls_hf.text.entities import are_entity_tags

Tags = Sequence[Sequence[str]]  # for each sentence, for each word

_AS_BIOES = {"L": "E", "U": "S", "M": "I"}


def metric_for(labels: Collection[str]) -> str:
    return "f1" if are_entity_tags(labels) else "accuracy"


def measure(gold: Tags, predicted: Tags, metric: str) -> dict[str, float]:
    """Accuracy, and for entities also precision, recall and F1, each from 0 to 1."""
    matches = [a == b for tags in zip(gold, predicted, strict=True) for a, b in zip(*tags, strict=True)]
    scores = {"accuracy": sum(matches) / max(1, len(matches))}
    if metric == "f1":
        from seqeval.metrics.sequence_labeling import precision_recall_fscore_support  # slow to import

        values = precision_recall_fscore_support(_bioes(gold), _bioes(predicted), average="micro", zero_division=0)
        scores |= dict(zip(("precision", "recall", "f1"), map(float, values[:3]), strict=True))
    return scores


def percent(gold: Tags, predicted: Tags, metric: str) -> float:
    return round(100 * measure(gold, predicted, metric)[metric], 2)


def _bioes(sentences: Tags) -> list[list[str]]:
    """seqeval's CoNLL mode does not know the letters of BILOU and BMES."""
    return [[_AS_BIOES.get(tag[0], tag[0]) + tag[1:] for tag in tags] for tags in sentences]


def compute_metrics(prediction: Any, id2label: Mapping[int, str] | None = None) -> dict[str, float]:
    """For `Trainer`. Alone it gives accuracy; with the label names bound, entity tags also get their F1:

    `compute_metrics=functools.partial(mtls_hf.compute_metrics, id2label=model.config.id2label)`
    """
    outputs, label_ids = prediction.predictions, np.asarray(prediction.label_ids)
    outputs = np.asarray(outputs[0] if isinstance(outputs, tuple) else outputs)
    predicted_ids = outputs.argmax(-1) if outputs.ndim > label_ids.ndim else outputs

    def names(ids: Any) -> Tags:
        rows = zip(ids.reshape(len(ids), -1), label_ids.reshape(len(ids), -1) != -100, strict=True)
        return [[id2label[i] if id2label else str(i) for i in row[is_labelled].tolist()] for row, is_labelled in rows]

    return measure(names(label_ids), names(predicted_ids), metric_for(id2label.values()) if id2label else "accuracy")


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
            labels = {tag for tags in (*predictions, *references) for tag in tags}
            return measure(references, predictions, metric_for(labels))

    return Tagging(keep_in_memory=True)

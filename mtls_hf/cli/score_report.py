"""Words the result of `evaluate` for a terminal. Labels end their lines, since they may run right to left."""

from collections.abc import Iterator, Sequence
from typing import Any

METRIC_NAMES = {"accuracy": "accuracy", "f1": "entity F1"}
_MOST_LABELS = 50


def score_line(name: str, result: dict[str, Any]) -> str:
    baseline = "unknown without --train" if result["baseline"] is None else f"{result['baseline']:.2f}"
    return f"{name} {result['score']:.2f} (most-frequent-tag baseline {baseline})"


def field_lines(result: dict[str, Any]) -> Iterator[str]:
    """None where they would only repeat the score."""
    scores = result["scores"]
    for name, score in scores.items() if [*scores.values()] != [result["score"]] else ():
        yield f"  {name:<8}{score:6.2f}" + (
            f"  ({_between(result['intervals'][name])})" if "intervals" in result else ""
        )


def report(result: dict[str, Any], models: Sequence[str]) -> Iterator[str]:
    if "models" not in result:
        yield from _one_model(result)
        return
    for name, own in zip(models, result["models"], strict=True):
        yield from (f"{name}:", *_one_model(own), "")
    yield f"The second model against the first: {_lead(result)}"
    if len(result["differences"]) > 1:
        yield from (f"  {name:<8}{_lead(own)}" for name, own in result["differences"].items())


def _between(interval: Sequence[float]) -> str:
    return f"{interval[0]:.2f} to {interval[1]:.2f}"


def _lead(lead: dict[str, Any]) -> str:
    verdict = "more than chance" if lead["is_significant"] else "within chance"
    return f"{lead['difference']:+.2f} (95% interval {_between(lead['interval'])}), {verdict}: p = {lead['p_value']}"


def _one_model(result: dict[str, Any]) -> Iterator[str]:
    name = METRIC_NAMES[result["metric"]]
    if "word_f1" in result:
        name = f"From text: word F1 {result['word_f1']:.2f}, sentence F1 {result['sentence_f1']:.2f}, F1"
    yield f"{score_line(name, result)} on {result['words']:,} words"
    yield from field_lines(result)
    yield f"95% interval: {_between(result['interval'])}"
    if result["seen"]:
        parts = ((kind, result[kind]) for kind in ("seen", "unseen") if result[kind]["score"] is not None)
        yield "In training: " + ", ".join(f"{kind} {own['score']:.2f} ({own['count']:,})" for kind, own in parts)
    else:
        yield "For the scores on seen and unseen words, give --train."
    if result["calibration_error"] is not None:
        yield f"Calibration error: {result['calibration_error']:.2f}%" + (
            "" if result["is_calibrated"] else " (this model's scores were not calibrated in training)"
        )
    if labels := result["labels"]:
        yield "\nprecision  recall      F1    count  label"
        for label, row in list(labels.items())[:_MOST_LABELS]:
            yield f"{row['precision']:>9.2f}{row['recall']:>8.2f}{row['f1']:>8.2f}{row['count']:>9,}  {label}"
        if len(labels) > _MOST_LABELS:
            yield f"and {len(labels) - _MOST_LABELS:,} rarer labels, which --json lists"
    if result["confusions"]:
        yield "\nCommonest confusions, gold → predicted:"
    for row in result["confusions"]:
        gold, found = (row[side] or "(none)" for side in ("gold", "predicted"))
        yield f"{row['count']:>9,}  {gold} → {found}" + " with a wrong span or head" * (gold == found)

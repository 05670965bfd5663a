"""`evaluate`: scores one tagger or two on labelled data, and describes their errors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.data.lines import as_list
from mtls_hf.data.reading import read_labelled
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.evaluation import analysis
from mtls_hf.evaluation.label_checks import check_labels_fit
from mtls_hf.evaluation.lookup import Lookup, load_lookup
from mtls_hf.evaluation.report.page import Section, check_report_path, write_report
from mtls_hf.evaluation.running_text import split_anew
from mtls_hf.evaluation.scoring import scores_of
from mtls_hf.files import PathLike
from mtls_hf.heads.comparison import Comparison, score_of
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.tagger.tagging import Tagger


class _Run(NamedTuple):
    section: Section
    tallies: dict[str, np.ndarray]  # for "score" and each of the `scores`


def evaluate(
    model: PathLike | Sequence[PathLike],
    data: PathLike,
    *,
    format: str | None = None,
    label_column: LabelColumn = None,
    train: PathLike | None = None,
    from_text: bool = False,
    int8: bool = False,
    report: PathLike | None = None,
) -> dict[str, Any]:
    """Scores the tagger `model` on the labelled file or dataset `data`. docs/commands.md lists the result's keys.

    Given two models, it returns their results as `models`, and the second's lead with its `p_value`.
    `format` and `label_column` say how to read the data, and `int8` runs the tagger in 8-bit integers.
    `train` is the training data, for the baseline and the unseen words of a tagger that has no table of them.
    `from_text` splits the running text anew. `report` is an HTML file to show the errors in.
    """
    models = as_list(model)
    if len(models) not in (1, 2):
        raise MTLSError(f"evaluate scores one model or compares two, and got {len(models)}.")
    if report is not None:
        check_report_path(report)
    runs = [_run(one, data, train, from_text, int8, {"format": format, "label_column": label_column}) for one in models]
    result = runs[0].section.result if len(runs) == 1 else _compare(*runs)
    if report is not None:
        write_report(report, data, [run.section for run in runs], result)
    return result


def _run(
    model: PathLike, data: PathLike, train: PathLike | None, from_text: bool, int8: bool, options: dict[str, Any]
) -> _Run:
    tagger = Tagger.from_pretrained(saved := SavedModel(model), int8)
    options = options | {"heads": tagger.heads, "splitter": tagger.splitter}
    gold = read_labelled(data, split="test", **options)
    lookup = Lookup.learn(read_labelled(train, **options)) if train else load_lookup(saved)
    check_labels_fit(tagger.head, gold, quoted(str(data), 200))
    split = split_anew(tagger.splitter, gold) if from_text else None
    answers = tagger.annotate(split.sentences if split else [sentence.words for sentence in gold], with_scores=True)
    comparison = Comparison(tagger.heads, gold, answers, split and split.pairs)
    result = scores_of(comparison, lookup)
    if split:
        tag_f1 = score_of(comparison.paired(*comparison.column(tagger.heads[0].columns[0])))
        result |= {"metric": "f1", "word_f1": split.word_f1, "sentence_f1": split.sentence_f1, "tag_f1": tag_f1}
    sentence_of_word = np.repeat(range(len(gold)), [len(sentence.words) for sentence in gold])
    figures = {"score": comparison.main, **comparison.outcomes}
    tallies = {name: analysis.tally(own, sentence_of_word) for name, own in figures.items()}
    intervals = {name: analysis.interval(own) for name, own in tallies.items()}
    result |= {"interval": intervals.pop("score"), "intervals": intervals, **_describe_errors(comparison, lookup)}
    return _Run(Section(model, comparison, result), tallies)


def _describe_errors(comparison: Comparison, lookup: Lookup | None) -> dict[str, Any]:
    head, outcomes = comparison.heads[0], comparison.main
    words = [word for sentence in comparison.gold for word in sentence.words]
    described: dict[str, Any] = {
        "labels": analysis.by_label(outcomes) if head.writes_labels else {},
        "confusions": analysis.confusions(outcomes),
        "seen": None,
        "unseen": None,
    }
    if lookup:
        is_seen = list(map(lookup.knows, words))
        described |= analysis.seen_and_unseen(outcomes, lambda one: all(is_seen[word] for word in one.words))
    scores, is_right = comparison.verdicts(head)
    error = analysis.calibration_error(scores, is_right) if scores else None
    return described | {"calibration_error": error, "is_calibrated": head.is_calibrated}


def _compare(first: _Run, second: _Run) -> dict[str, Any]:
    one, other = (run.section.comparison.gold for run in (first, second))
    if len(one) != len(other) or any(a.words == b.words and a.tags != b.tags for a, b in zip(one, other, strict=True)):
        raise MTLSError("the two models read different tags or sentences in this data, so they cannot be compared.")
    shared = [name for name in first.tallies if name in second.tallies]
    leads = {name: analysis.difference(first.tallies[name], second.tallies[name]) for name in shared}
    return {"models": [first.section.result, second.section.result], **leads.pop("score"), "differences": leads}

"""`evaluate`: scores one tagger or two on labelled data, and describes their errors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.data.lines import as_list
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.evaluation import analysis
from mtls_hf.evaluation.comparison import Comparison, Outcome
from mtls_hf.evaluation.gold import read_gold
from mtls_hf.evaluation.lookup import Lookup, load_lookup
from mtls_hf.evaluation.report.page import Section, check_report_path, write_report
from mtls_hf.evaluation.running_text import split_anew
from mtls_hf.evaluation.taggers import check_labels_fit, score_answers, score_split_text
from mtls_hf.files import PathLike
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
    tagger = Tagger.from_pretrained(model, int8)
    gold = read_gold(tagger, data, split="test", **options)
    lookup = Lookup.learn(read_gold(tagger, train, **options)) if train else load_lookup(model)
    check_labels_fit(tagger.head, gold, quoted(str(data), 200))
    split = split_anew(tagger.splitter, gold) if from_text else None
    answers = tagger.annotate(split.sentences if split else [sentence.words for sentence in gold], with_scores=True)
    comparison = Comparison(gold, answers, split and split.pairs)
    if split:
        result = score_split_text(tagger, comparison, split, lookup)
    else:
        result = score_answers(tagger, gold, answers, lookup)

    main = comparison.entities() if tagger.field.is_entities else comparison.tags()
    by_field = comparison.outcomes(tagger.heads) if tagger.has_fields else {}
    sentence_of_word = np.repeat(range(len(gold)), [len(sentence.words) for sentence in gold])
    tallies = {name: analysis.tally(own, sentence_of_word) for name, own in {"score": main, **by_field}.items()}
    result |= {"interval": analysis.interval(tallies["score"]), **_describe_errors(tagger, comparison, main, lookup)}
    if by_field:
        result["intervals"] = {name: analysis.interval(tallies[name]) for name in by_field}
    return _Run(Section(model, tagger.heads, comparison, by_field or {tagger.head.name: main}, result), tallies)


def _describe_errors(
    tagger: Tagger, comparison: Comparison, outcomes: list[Outcome], lookup: Lookup | None
) -> dict[str, Any]:
    words = [word for sentence in comparison.gold for word in sentence.words]
    described: dict[str, Any] = {
        "labels": {} if tagger.head.kind == "lemmas" else analysis.by_label(outcomes),
        "confusions": analysis.confusions(outcomes),
        "seen": None,
        "unseen": None,
    }
    if lookup:
        is_seen = list(map(lookup.knows, words))
        described |= analysis.seen_and_unseen(outcomes, lambda one: all(is_seen[word] for word in one.words))
    scores, is_right = comparison.verdicts(tagger.head)
    return described | {"calibration_error": analysis.calibration_error(scores, is_right) if scores else None}


def _compare(first: _Run, second: _Run) -> dict[str, Any]:
    one, other = (run.section.comparison.gold for run in (first, second))
    if len(one) != len(other) or any(a.words == b.words and a.tags != b.tags for a, b in zip(one, other, strict=True)):
        raise MTLSError("the two models read different tags or sentences in this data, so they cannot be compared.")
    shared = [name for name in first.tallies if name in second.tallies]
    leads = {name: analysis.difference(first.tallies[name], second.tallies[name]) for name in shared}
    result = {"models": [first.section.result, second.section.result], **leads.pop("score")}
    return result | ({"differences": leads} if leads else {})

"""`evaluate`: scores one tagger or two on labelled data, and describes their errors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.data.lines import as_list, check_can_be_read_twice
from mtls_hf.data.reading import read_labelled
from mtls_hf.data.surface import surface_text
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.evaluation import analysis
from mtls_hf.evaluation.label_checks import check_labels_fit
from mtls_hf.evaluation.lookup import Lookup, load_lookup
from mtls_hf.evaluation.report.page import Section, check_report_path, write_report
from mtls_hf.evaluation.running_text import split_anew
from mtls_hf.evaluation.scoring import scores_of
from mtls_hf.files import PathLike, display_name
from mtls_hf.heads.base import Head
from mtls_hf.heads.comparison import Comparison, score_of
from mtls_hf.tagger.choosing import open_taggers
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.text.document import Document
from mtls_hf.text.sentence import Sentence

_SENTENCES_TO_TELL_LANGUAGE = 300


class _Run(NamedTuple):
    section: Section
    tallies: dict[str, np.ndarray]  # for "score" and each of the `scores`


def evaluate(
    model: PathLike | Sequence[PathLike] | None = None,
    data: PathLike | None = None,
    *,
    language: str | None = None,
    fast: bool = False,
    format: str | None = None,
    label_column: LabelColumn = None,
    train: PathLike | None = None,
    from_text: bool = False,
    int8: bool | None = None,
    report: PathLike | None = None,
) -> dict[str, Any]:
    """Scores the tagger `model` on the labelled file or dataset `data`. docs/commands.md lists the result's keys.

    Without a `model` it scores the ready model. `language` and `fast` are as in `predict`.
    Given two models, it returns their results as `models`, and the second's lead with its `p_value`.
    `format` and `label_column` say how to read the data, and `int8` is as in `predict`.
    `train` is the training data, for the baseline and the unseen words of a tagger that has no table of them.
    `from_text` splits the running text anew. `report` is an HTML file to show the errors in.
    """
    if data is None:
        raise MTLSError("evaluate needs labelled data. Give it with --data.")
    models = [None] if model is None else as_list(model)
    if len(models) not in (1, 2):
        raise MTLSError(f"evaluate scores one model or compares two, and got {len(models)}.")
    if report is not None:
        check_report_path(report)
    options = {"format": format, "label_column": label_column}
    runs = [
        _run(one, {"language": language, "fast": fast, "int8": int8}, data, train, from_text, options) for one in models
    ]
    result = runs[0].section.result if len(runs) == 1 else _compare(*runs)
    if report is not None:
        write_report(report, data, [run.section for run in runs], result)
    return result


def _run(
    model: PathLike | None,
    choice: dict[str, Any],
    data: PathLike,
    train: PathLike | None,
    from_text: bool,
    options: dict[str, Any],
) -> _Run:
    saved = None if model is None else SavedModel(model)
    has_languages = saved is None or saved.packs is not None
    taggers = open_taggers(saved, **choice, guess=has_languages)

    first_reading: list[Sentence] = []

    def opening() -> str:
        check_can_be_read_twice(data)
        first_reading.extend(read_labelled(data, split="test", heads=taggers.heads, **options))
        return "\n".join(surface_text(one, taggers.characters) for one in first_reading[:_SENTENCES_TO_TELL_LANGUAGE])

    tagger = taggers.for_text(opening, display_name(data))
    options = options | {"heads": tagger.heads, "splitter": tagger.splitter}
    is_treebank = first_reading and first_reading[0].surface  # whose words and fields no model changes
    gold = first_reading if is_treebank else read_labelled(data, split="test", **options)
    heads = [head for head in tagger.heads if any(any(one.fields[head.columns[-1]]) for one in gold)] or tagger.heads
    gold = _led_by(heads[0], gold)
    lookup = Lookup.learn(_led_by(heads[0], read_labelled(train, **options))) if train else None
    lookup = lookup or (load_lookup(saved) if saved and heads[0].name == tagger.head.name else None)
    check_labels_fit(heads[0], gold, quoted(str(data), 200))
    split = split_anew(tagger.splitter, gold) if from_text else None
    words = Document.of_words(split.sentences if split else (sentence.words for sentence in gold))
    (answers,) = tagger.fill([words], with_scores=heads[:1])
    comparison = Comparison(heads, gold, _led_by(heads[0], answers), split and split.pairs)
    result = scores_of(comparison, lookup) | ({"language": tagger.language} if has_languages else {})
    if split:
        tag_f1 = score_of(comparison.paired(*comparison.column(heads[0].columns[0])))
        result |= {"metric": "f1", "word_f1": split.word_f1, "sentence_f1": split.sentence_f1, "tag_f1": tag_f1}
    sentence_of_word = np.repeat(range(len(gold)), [len(sentence.words) for sentence in gold])
    figures = {"score": comparison.main, **comparison.outcomes}
    tallies = {name: analysis.tally(own, sentence_of_word) for name, own in figures.items()}
    intervals = {name: analysis.interval(own) for name, own in tallies.items()}
    result |= {"interval": intervals.pop("score"), "intervals": intervals, **_describe_errors(comparison, lookup)}
    return _Run(Section(model or tagger.origin, comparison, result), tallies)


def _led_by(head: Head, sentences: Sequence[Sentence]) -> list[Sentence]:
    """With that head's labels as their tags. A file of names has none of a parser's first field."""
    for sentence in sentences:
        sentence.tags = sentence.fields.get(head.columns[0], sentence.tags)
    return list(sentences)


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

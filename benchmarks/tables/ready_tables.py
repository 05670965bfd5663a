"""The tables on the ready models, from their own lists of languages and from ready.py."""

import json
from collections.abc import Iterable, Iterator
from statistics import mean
from typing import Any

import mtls_hf
from benchmarks.experiments.ready import FEW_SENTENCE_LANGUAGES, TUNING_LANGUAGES, TUNING_NAMES
from benchmarks.grid import DEFAULT, FAST, READY_RECORDS, Table, read_folder, title

MODELS = {DEFAULT: False, FAST: True}
_POOR, _GOOD = 45, 70  # parts of speech that are of no use, and that are worth having
_WORST = 5


def _mean(scores: Iterable[dict[str, Any]], name: str) -> float | None:
    return mean(found) if (found := [own[name] for own in scores if name in own]) else None


def _record(part: str, model: str) -> dict[str, Any]:
    return json.loads((READY_RECORDS / f"{part}_{model}.json").read_bytes())["languages"]


def own_scores(model: str, key: str = "test") -> list[dict[str, float]]:
    return [one["scores"][key] for one in mtls_hf.languages(fast=MODELS[model])]


def _own_languages() -> Table:
    crf = _record("crf", "upos")
    names, rows = ["Words", "Sentences", "UPOS", "UFeats", "Lemmas", "LAS", "NER"], []
    for model, fast in MODELS.items():
        for key, given in {"test": "given words", "test_from_text": "running text"}.items():
            languages = sorted(mtls_hf.languages(fast=fast), key=lambda one: one["scores"][key]["LAS"])
            worst = ", ".join(f"{one['name']} {one['scores'][key]['LAS']:.0f}" for one in languages[:_WORST])
            behind = sum(one["scores"][key]["UPOS"] < crf[one["code"]] for one in languages) if key == "test" else None
            means = (_mean(own_scores(model, key), name) for name in names)
            rows.append([title(model), given, *means, behind, worst])
    rows.append(["a CRF for each", "given words", None, None, mean(crf.values()), *[None] * 6])
    rows.append(["lookup", "given words", None, None, _mean(own_scores("fast"), "Lookup"), *[None] * 6])
    return "own languages", ["76 languages, all seen", "from", *names, "languages behind the CRF", "lowest LAS"], rows


def _other_languages() -> Iterator[Table]:
    rows, runs = [], {model: _record("guesses", model) for model in MODELS}
    for model, run in runs.items():
        others = run.keys() - {*TUNING_LANGUAGES}
        for group, codes in {"all": run.keys(), "not tuned on": others}.items():
            own = [run[code] for code in codes]
            poor, good = [one for one in own if one["UPOS"] < _POOR], [one for one in own if one["UPOS"] > _GOOD]
            refused = f"{sum(one['refused'] for one in poor)} of {len(poor)}"
            tagged = f"{sum(not one['refused'] for one in good)} of {len(good)}"
            figures = (_mean(own, name) for name in ("UPOS", "LAS", "Nouns"))
            rows.append([title(model), f"{group} ({len(own)})", *figures, refused, tagged])
    header = ["unseen, no labels", "languages", "UPOS", "LAS", "UPOS, all nouns"]
    yield "other languages", [*header, f"refused, under {_POOR}", f"tagged, over {_GOOD}"], rows
    names = {model: _record("names", model) for model in MODELS}
    rows = [
        [code + " (tuned on)" * (code in TUNING_NAMES), "seen" if own["has_treebank"] else "unseen"]
        + [names[model][code].get("NER") for model in MODELS]
        for code, own in names["default"].items()
    ]
    yield "unlabelled names", ["F1", "its treebank", *map(title, MODELS)], rows


def _few_sentences() -> Table:
    runs = {(run["language"], run["sentences"]): run for run in read_folder(READY_RECORDS, "few_*")}
    rows = [
        [code, ", ".join("yes" if runs[code, count]["training"]["layers"] else "no" for count in (10, 50))]
        + [runs[code, count]["scores"][name] for count in (10, 50) for name in ("UPOS", "LAS", "Lookup")]
        + [", ".join(str(runs[code, count]["training"]["processor_seconds"]) for count in (10, 50))]
        for code in FEW_SENTENCE_LANGUAGES
    ]
    figures = [f"{count}: {name}" for count in (10, 50) for name in ("UPOS", "LAS", "lookup's UPOS")]
    return "parsers from a few sentences", ["unseen", "over LaBSE", *figures, "seconds of one core"], rows


def ready_tables() -> Iterator[Table]:
    yield _own_languages()
    yield from _other_languages()
    yield _few_sentences()

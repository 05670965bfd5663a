"""The tables on whole treebanks, on splitting, and on students of their parsers."""

from collections.abc import Iterator
from statistics import mean
from typing import Any

import mtls_hf
from benchmarks.grid import (
    DEFAULT,
    FAST,
    SPLITTING_RECORDS,
    TEXT_RECORDS,
    TREEBANK_RECORDS,
    Table,
    minutes,
    read_folder,
    title,
)
from benchmarks.tables.speed_tables import rounded


def mean_attachment(system: str, given: str = "running text") -> float:
    """LAS over all treebanks, of one of our systems or of a published one."""
    scores = {
        run["language"]: (run["scores"][given] if run["system"] == system else run["published"][given][system])["LAS"]
        for run in read_folder(TREEBANK_RECORDS, "*")
        if run["system"] == system or system in run["published"][given]
    }
    return mean(scores.values())


def _marked(run: dict[str, Any]) -> str:
    is_seen = run["training"]["earlier"] and run["language"] in {one["code"] for one in mtls_hf.languages()}
    return f"**{title(run['system'])}**" + " §" * bool(is_seen)


def treebank_tables() -> Iterator[Table]:
    runs = read_folder(TREEBANK_RECORDS, "*")
    for given in ("given words", "running text"):
        names = [*["Words", "Sentences"] * (given == "running text"), "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS"]
        rows = []
        for language in sorted({run["language"] for run in runs}):
            own = [run for run in runs if run["language"] == language]
            for run in own:
                cost = f"{minutes(run['training']):.1f}, {run['training']['epochs']:.0f}"
                rows.append([language, _marked(run), *map(run["scores"][given].get, names), cost])
            rows += [[language, peer, *map(its.get, names), None] for peer, its in own[0]["published"][given].items()]
        yield f"treebanks from {given}", ["", "", *names, "minutes of one core, epochs"], rows

    keys = "language", "untrained", "score", "seconds"
    rows = [
        [*map(run.get, keys), rounded(run["per_second"]), run["kilobytes"]]
        for run in read_folder(SPLITTING_RECORDS, "*")
    ]
    yield "splitting", ["word F1", "untrained", "trained", "seconds of training", "words a second", "kB"], rows


def plain_text_table() -> Table:
    names, rows = ("UPOS", "UFeats", "Lemmas", "LAS"), []
    for run in read_folder(TEXT_RECORDS, "*"):
        language = run["language"]
        for name, system in ("default, the teacher", DEFAULT), ("`--fast` alone", FAST):
            (parser,) = read_folder(TREEBANK_RECORDS, f"{system}_{language}")
            rows.append([language, name, *map(parser["scores"]["given words"].get, names), None])
        rows.append([language, "**student**", *map(run["scores"].get, names), minutes(run["training"])])
    return "students", ["", "", *names, "minutes of one core"], rows


def precision_table() -> Table:
    names = "UPOS", "Lemmas", "LAS"
    rows = [
        [
            run["language"],
            title(run["system"]),
            *(f"{run['scores']['given words'][n]:.2f} / {exact[n]:.2f}" if n in exact else None for n in names),
        ]
        for run in read_folder(TREEBANK_RECORDS, "*")
        if (exact := run["scores"].get("given words, exact"))
    ]
    return "8 bits", ["8 bits / exact", "", *names], rows

"""The tables of docs/results.md on whole treebanks and on splitting, from treebanks.py and splitting.py."""

from collections.abc import Iterator
from statistics import mean

from benchmarks.grid import SPLITTING_RECORDS, TREEBANK_RECORDS, Table, minutes, read_folder
from benchmarks.tables.speed_tables import rounded


def mean_attachment(system: str, given: str = "running text") -> float:
    """LAS over all treebanks, of one of our systems or of a published one."""
    scores = {
        run["language"]: (run["scores"][given] if run["system"] == system else run["published"][given][system])["LAS"]
        for run in read_folder(TREEBANK_RECORDS, "*")
        if run["system"] == system or system in run["published"][given]
    }
    return mean(scores.values())


def treebank_tables() -> Iterator[Table]:
    runs = read_folder(TREEBANK_RECORDS, "*")
    for given in ("given words", "running text"):
        names = [*["Words", "Sentences"] * (given == "running text"), "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS"]
        rows = []
        for language in sorted({run["language"] for run in runs}):
            own = [run for run in runs if run["language"] == language]
            for run in own:
                cost = f"{minutes(run['training']):.1f}, {run['training']['epochs']:.0f}"
                rows.append([language, f"**{run['system']}**", *map(run["scores"][given].get, names), cost])
            rows += [[language, peer, *map(its.get, names), None] for peer, its in own[0]["published"][given].items()]
        yield f"Treebanks, from {given}", ["", "system", *names, "minutes of one core, epochs"], rows

    keys = "language", "untrained", "score", "seconds"
    rows = [
        [*map(run.get, keys), rounded(run["per_second"]), run["kilobytes"]]
        for run in read_folder(SPLITTING_RECORDS, "*")
    ]
    yield "Splitting words", ["word F1", "untrained", "trained", "seconds of training", "words a second", "kB"], rows

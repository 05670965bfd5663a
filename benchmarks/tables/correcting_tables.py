"""The tables on building a corpus, from the records of correcting.py."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from benchmarks.grid import CORRECTING_RECORDS, Table, by_seed, read_folder, title


def _rows(step: str, *keys: str) -> list[list[Any]]:
    runs = read_folder(CORRECTING_RECORDS, f"{step}_*")
    return [[run["language"], title(run["system"]), *map(run.get, keys)] for run in runs]


def correcting_tables() -> Iterator[Table]:
    header = ["", "", "accuracy", "calibration error, %"]
    yield "calibration", header, _rows("calibration", "score", "calibration_error")

    header = ["", "", "before", "after random ones", "after suggested ones"]
    rows = [
        [*row, *(f"{run['score']:.1f}, learned {run['mistakes'] - run['left']} of {run['mistakes']}" for run in runs)]
        for *row, runs in _rows("corrections", "score", "runs")
    ]
    yield "corrections", header, rows

    rows = []
    for case, group in groupby(_rows("suggest", "score", "random"), lambda row: row[:2]):
        runs = [[score, *by_chance.values()] for *_, score, by_chance in group]
        rows.append([*case, *(by_seed(list(scores)) for scores in zip(*runs, strict=True))])
    yield "suggestions", ["mean (each seed)", "", "3,000 suggested words", "3,000 random", "4,000 random"], rows

    yield "doubts", ["", "", "% of the top 50 that are swaps", "swaps"], _rows("doubts", "score", "swapped")
    header = ["", "", "lookup in it", "list alone", "50 sentences alone", "both"]
    yield "word list", header, _rows("lexicon", "lookup", "score", "few", "both")

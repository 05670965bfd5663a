"""The rows of the speed tables, from the records of speed.py, calls.py and training_speed.py."""

import json
from collections.abc import Iterator
from statistics import median
from typing import Any

from benchmarks.grid import CALLS_RECORD, ON_BERT, PLAIN_BERT, PLAIN_XLM_R, SPEED_RECORD, Table, title

_RACES = "tags", "treebank", "default", "backbone", "paper"
_RIVALS = {"XLM-R": PLAIN_XLM_R, "BERT": PLAIN_BERT, "backbone": ON_BERT}  # as the races name them


def read_speeds() -> dict[str, dict[str, dict[str, list[dict[str, Any]]]]]:
    """By race, language and contestant, its runs."""
    return json.loads(SPEED_RECORD.read_bytes())


def typical(runs: list[dict[str, Any]], measure: str = "per_second") -> float:
    return median(run[measure] for run in runs)


def rounded(speed: float) -> str:
    return f"{float(f'{speed:.3g}'):,.0f}"


def _speed(runs: list[dict[str, Any]]) -> str:
    speeds = [run["per_second"] for run in runs]
    spread = f" ({rounded(min(speeds))}–{rounded(max(speeds))})" * (len(runs) > 1)
    return rounded(typical(runs)) + spread


def _named(contestant: str) -> str:
    system, *variant = contestant.partition(",")
    return title(_RIVALS.get(system, system)) + "".join(variant)


def speed_tables() -> Iterator[Table]:
    record = read_speeds()
    for race in _RACES:
        languages, rows = record[race], []
        for name in dict.fromkeys(name for own in languages.values() for name in own):
            megabytes = max(run["megabytes"] for own in languages.values() for run in own.get(name, ()))
            speeds = (_speed(own[name]) if name in own else "" for own in languages.values())
            rows.append([_named(name), *speeds, megabytes])
        yield f"speed of {race}", ["words a second", *languages, "peak MB"], rows

    rows = []
    for race, what in {"tags": "`--fast`, tags", "treebank": "`--fast`, all fields", "default": "default"}.items():
        pairs = [
            (runs, record[race][language][name])
            for language, own in record[f"{race}, two cores"].items()
            for name, runs in own.items()
        ]
        rows.append([what, *(f"{_speed(two)}, {typical(two) / typical(one):.2f} ×" for two, one in pairs)])
    yield "two cores", ["words a second, and against one core", *record["tags"]], rows

    run = json.loads(SPEED_RECORD.with_name("training_speed.json").read_bytes())
    rows = [
        [title(system), rounded(run["training"][name]["words_per_second"]["median"]), run["peak_megabytes"][name]]
        for name, system in (("MTLS", ON_BERT), ("XLM-R", PLAIN_XLM_R))
    ]
    yield "speed of training", [run["hardware"], "words a second", "peak MB"], rows


def calls_table() -> Table:
    rows = [
        [f"`{name.partition(',')[0]}`{''.join(name.partition(',')[1:])}", *(f"{one:.2f}" for one in seconds.values())]
        for name, seconds in json.loads(CALLS_RECORD.read_bytes()).items()
    ]
    return "calls", ["Seconds on two cores", "10 sentences", "1,000 sentences"], rows

"""The tables on translations, from the records of translations.py and word_order.py."""

from collections.abc import Iterator
from statistics import mean
from typing import Any

from benchmarks.grid import TRANSLATION_RECORDS, Table, minutes, read_folder

_METHODS = ("combined", "encoder", "statistical", "fast_align's method")
_FIELDS = ("UPOS", "UFeats", "LAS")
_PEERS = ("fast_align", "eflomal", "awesome-align (w/o fine-tuning, softmax)")


def _runs(task: str) -> list[dict[str, Any]]:
    return read_folder(TRANSLATION_RECORDS, f"{task}_*")


def _student_tables() -> Iterator[Table]:
    rows = []
    for task, bible, alone in (
        ("parsing", "a Bible", "the ready model alone"),
        ("gold", "a Bible and 10 sentences", "the 10 alone"),
    ):
        for run in _runs(task):
            rows.append([run["language"], f"**{bible}**", *map(run["score"].get, _FIELDS), minutes(run["training"])])
            rows.append([run["language"], alone, *map(run["alone"].get, _FIELDS), None])
            rows += [[run["language"], "rule", run["rule"], None, None, None]] if "rule" in run else []
    yield "from a Bible", ["unseen", "from", *_FIELDS, "minutes of one core"], sorted(rows, key=lambda row: row[0])
    rows = [[run["language"], run["score"], run["alone"], minutes(run["training"])] for run in _runs("ner")]
    yield "names from a Bible", ["names: F1", "a Bible", "the ready model alone", "minutes of one core"], rows


def translation_tables() -> Iterator[Table]:
    yield from _student_tables()

    rows = [
        [run["language"], run["method"], *map(run["scores"].get, _METHODS), *map(run["published"].get, _PEERS)]
        for run in _runs("alignment")
    ]
    yield "word links", ["AER; lower is better", "default", *_METHODS, *(f"published: {name}" for name in _PEERS)], rows

    rows = [
        [
            run["language"],
            *(one[key] for key in ("from_english", "score") for one in (run, ridge)),
            minutes(run["training"]),
        ]
        for run, ridge in zip(_runs("search"), _runs("ridge"), strict=True)
    ]
    header = ["% first", "from English", "ridge", "into English", "ridge", "minutes of one core"]
    yield "search", header, rows

    peers = sorted({name for run in _runs("tatoeba") for name in run["published"]})
    rows = [[run["language"], run["score"], *map(run["published"].get, peers)] for run in _runs("tatoeba")]
    yield "Tatoeba", ["% first", "`search` with no model", *(f"published: {name}" for name in peers)], rows

    for run in read_folder(TRANSLATION_RECORDS, "word_order"):
        rows = [["counted in trees", *run["counted"].values(), run["score"]]]
        rows += ([f"probe: {name}", *own.values(), mean(own.values())] for name, own in run["probes"].items())
        yield "word order", ["% of languages as in WALS", *run["counted"], "all"], rows

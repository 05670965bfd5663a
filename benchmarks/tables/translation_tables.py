"""The tables of docs/results.md on translations, from the records of translations.py and word_order.py."""

from collections.abc import Iterator
from statistics import mean
from typing import Any

from benchmarks.grid import OURS, TRANSLATION_RECORDS, Cell, Records, Table, minutes, read_folder

_METHODS = ("combined", "encoder", "statistical", "fast_align's method")
_PEERS = ("fast_align", "eflomal", "awesome-align (w/o fine-tuning, softmax)")


def _runs(task: str) -> list[dict[str, Any]]:
    return read_folder(TRANSLATION_RECORDS, f"{task}_*")


def _tagging(records: Records, task: str, title: str | None, name: str) -> Table:
    rows, systems = [], ("xlm-r", OURS) if task == "pos" else (OURS,)
    for run in _runs(task):
        training, language = run["training"], run["language"]
        way = (
            "XLM-R" if training["transfer"] else "split like its treebank" if training["split_like"] else "links alone"
        )
        way += ", split like its treebank" * (training["transfer"] and training["split_like"])
        others = [records.get(Cell(task, "zero-shot", system, language), {}).get("score") for system in systems]
        rows.append([language, run["score"], *others, *[run["rule"]] * (task == "pos"), way, minutes(run["training"])])
    header = [name, "`adapt --bitext`", *(f"{system} from English" for system in systems), *["rule"] * (task == "pos")]
    if unsplit := [row[1] for row in rows if "split" not in row[-2]]:
        rows.append([f"average of the {len(unsplit)} that need no splitter", mean(unsplit), *[None] * len(header)])
    return title, [*header, "with", "minutes of one core"], rows


def translation_tables(records: Records) -> Iterator[Table]:
    yield _tagging(records, "pos", "From a translation", "parts of speech")
    yield _tagging(records, "ner", None, "entities")

    rows = [
        [run["language"], run["method"], *map(run["scores"].get, _METHODS), *map(run["published"].get, _PEERS)]
        for run in _runs("alignment")
    ]
    yield "Word links", ["AER; lower is better", "default", *_METHODS, *(f"published: {name}" for name in _PEERS)], rows

    ridge = {run["language"]: run["score"] for run in _runs("ridge")}
    rows = [
        [run["language"], run["score"], ridge.get(run["language"]), run["from_english"], minutes(run["training"])]
        for run in _runs("search")
    ]
    yield "Search", ["% first", "ours", "ridge", "ours, from English", "minutes of one core"], rows

    peers = sorted({name for run in _runs("tatoeba") for name in run["published"]})
    rows = [[run["language"], run["own"], run["score"], *map(run["published"].get, peers)] for run in _runs("tatoeba")]
    yield "Tatoeba", ["% first", "ours, from a Bible", "multilingual MiniLM", *(f"published: {n}" for n in peers)], rows

    for run in read_folder(TRANSLATION_RECORDS, "word_order"):
        rows = [["counted in trees", *run["counted"].values(), run["score"]]]
        rows += ([f"probe: {name}", *own.values(), mean(own.values())] for name, own in run["probes"].items())
        yield "Word order", ["% of languages as in WALS", *run["counted"], "all"], rows

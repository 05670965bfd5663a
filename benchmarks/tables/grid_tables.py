"""The tables of docs/results.md that have a row for each language of a task, from the records of accuracy.py."""

from collections.abc import Iterator
from statistics import mean
from string import ascii_uppercase
from typing import Any

from benchmarks.grid import (
    BACKBONE,
    CRF,
    DEFAULT,
    FAST,
    LANGUAGES,
    LOOKUP,
    OURS,
    PUBLISHED,
    TUNE,
    Cell,
    Records,
    Table,
    by_seed,
    mean_score,
    minutes,
    scored_languages,
    seed_scores,
    steps_by_sentences,
)

TASKS = {"pos": "Parts of speech", "ner": "Named entities"}
# Languages whose train or test split is not the paper's: see docs/accuracy.md.
OTHER_SPLITS = {
    ("pos", "fine-tune"): "ara eus zho est hin jpn fas tur".split(),
    ("pos", "zero-shot"): "ara hin".split(),
    **{("ner", s): sorted({*LANGUAGES["ner"]} - {"ara", "fas", "urd"}) for s in ("fine-tune", "zero-shot")},
}
_RIVALS = {"bert": OURS, "xlm-r": DEFAULT}  # the system whose steps each plain backbone's are compared with
_NEW, _RULE = ", new sentences", "rule"
_PAPERS = "paper's "


def _column(records: Records, task: str, setting: str, name: str) -> list[float | None]:
    languages = scored_languages(task, setting)
    if published := PUBLISHED.get(f"{task} {setting} {name.removeprefix(_PAPERS)}"):
        return [published[language] for language in languages]
    system, key = (OURS, _RULE) if name == _RULE else (name.removesuffix(_NEW), "score" + "_on_new" * (_NEW in name))
    return [mean_score(records, Cell(task, setting, system, language), key) for language in languages]


def _had_fewer_steps(records: Records, cell: Cell) -> bool:
    rival = "mtls-x" if cell[1:3] == ("zero-shot", "xlm-r") else _RIVALS.get(cell.system)
    runs = [records.get(one, {}).get("training") for one in (cell, cell._replace(system=rival or ""))]
    return all(runs) and runs[0]["steps"] < runs[1]["steps"]


def grid_table(records: Records, title: str | None, task: str, setting: str, names: list[str]) -> Table:
    columns = {name: _column(records, task, setting, name) for name in names}
    rows: list[list[Any]] = []
    for index, language in enumerate(scored_languages(task, setting)):
        cells: list[Any] = [
            f"{values[index]:.1f}‡" if _had_fewer_steps(records, Cell(task, setting, name, language)) else values[index]
            for name, values in columns.items()
        ]
        rows.append([language + "†" * (language in OTHER_SPLITS[task, setting]), *cells])
    rows.append(["average", *(None if None in values else mean(values) for values in columns.values())])
    return title, [TASKS[task], *names], rows


def main_tables(records: Records) -> Iterator[Table]:
    ours, papers = [DEFAULT, FAST, CRF, LOOKUP], [f"{_PAPERS}MTLS-B", f"{_PAPERS}XLM-R"]
    yield grid_table(records, TASKS["pos"], "pos", "fine-tune", [*ours, "xlm-r", "UDPipe 2", *papers])
    small = sorted({cell for cell in records if cell.seed == 1 and cell[1:3] == ("fine-tune", DEFAULT)})
    rows = [
        [cell.language, *(by_seed(seed_scores(records, cell._replace(system=own))) for own in (DEFAULT, FAST))]
        for cell in small
    ]
    yield None, ["mean (each seed)", DEFAULT, FAST], rows
    names = [DEFAULT, TUNE, *ours[1:], DEFAULT + _NEW, CRF + _NEW, *papers, f"{_PAPERS}mBERT"]
    yield grid_table(records, TASKS["ner"], "ner", "fine-tune", names)


def backbone_tables(records: Records) -> Iterator[Table]:
    papers = [f"{_PAPERS}MTLS-B", f"{_PAPERS}BERT"]
    names = [BACKBONE, OURS, "mtls-r", "bert", CRF, *papers]
    yield grid_table(records, "With the reader in a backbone", "pos", "fine-tune", names)
    yield grid_table(records, None, "ner", "fine-tune", [BACKBONE, OURS, "bert", CRF, *papers])
    papers.append(f"{_PAPERS}XLM-R")
    yield grid_table(
        records, "From English alone", "pos", "zero-shot", ["mtls-x", "xlm-r", OURS, "bert", _RULE, *papers]
    )
    yield grid_table(records, None, "ner", "zero-shot", [OURS, *papers])


def budget_tables(records: Records) -> Iterator[Table]:
    runs = {cell: record["training"] for cell, record in records.items() if cell.setting == "fine-tune"}
    machines = sorted({run["hardware"] for cell, run in runs.items() if cell.system not in (CRF, LOOKUP)})
    letters = dict(zip(machines, ascii_uppercase, strict=False))

    def budget(cell: Cell) -> str | None:
        if (run := runs.get(cell)) and cell.system == CRF:
            return f"{minutes(run):.1f}"
        return run and f"{steps_by_sentences(run)}, {minutes(run):.0f}{letters[run['hardware']]}"

    yield "Budgets", ["letter", "hardware"], [[letter, machine] for machine, letter in letters.items()]
    for task, languages in LANGUAGES.items():
        systems = [DEFAULT, TUNE, FAST, CRF, BACKBONE, OURS, "mtls-r", "mtls-x", "bert", "xlm-r"]
        systems = [own for own in systems if any((cell.task, cell.system) == (task, own) for cell in runs)]
        rows = [[name, *(budget(Cell(task, "fine-tune", own, name)) for own in systems)] for name in languages]
        yield None, [f"{TASKS[task]}: steps × sentences, minutes", *systems], rows

    rows = []
    for system in DEFAULT, TUNE, FAST, BACKBONE:
        own = [record for cell, record in records.items() if cell[1:3] == ("fine-tune", system)]
        peaks, sizes = [one["training"]["peak_megabytes"] / 1000 for one in own], [one["megabytes"] for one in own]
        rows.append([system, f"{min(peaks):.1f} to {max(peaks):.1f}", f"{min(sizes)} to {max(sizes)}"])
    yield None, ["", "GB of memory in training", "MB saved"], rows

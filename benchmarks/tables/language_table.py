"""A table with a row for each language of a task and a column for each system, from the records of accuracy.py."""

from collections.abc import Mapping, Sequence
from statistics import mean
from typing import Any

from benchmarks.grid import (
    DEFAULT,
    LANGUAGES,
    ON_BERT,
    ON_XLM_R,
    PLAIN_BERT,
    PLAIN_XLM_R,
    PUBLISHED,
    Cell,
    Records,
    Table,
    mean_score,
    scored_languages,
    title,
)

TASKS = {"pos": "Parts of speech", "ner": "Names"}
NEW, RULE, PAPERS = ", new sentences", "rule", "paper's "
# Languages whose train or test split is not the paper's: see docs/accuracy.md.
_OTHER_SPLITS = {
    ("pos", "fine-tune"): "ara eus zho est hin jpn fas tur".split(),
    ("pos", "zero-shot"): "ara hin".split(),
    **{("ner", s): sorted({*LANGUAGES["ner"]} - {"ara", "fas", "urd"}) for s in ("fine-tune", "zero-shot")},
}
_RIVALS = {PLAIN_BERT: ON_BERT, PLAIN_XLM_R: DEFAULT}  # whose steps each plain backbone's are compared with


def score_of(records: Records, cell: Cell) -> float | None:
    """Ours, or the published one."""
    if published := PUBLISHED.get(f"{cell.task} {cell.setting} {cell.system.removeprefix(PAPERS)}"):
        return published[cell.language]
    if cell.system == RULE:
        return mean_score(records, cell._replace(system=ON_BERT), RULE)
    key = "score_on_new" if NEW in cell.system else "score"
    return mean_score(records, cell._replace(system=cell.system.removesuffix(NEW)), key)


def _had_fewer_steps(records: Records, cell: Cell) -> bool:
    rival = ON_XLM_R if cell[1:3] == ("zero-shot", PLAIN_XLM_R) else _RIVALS.get(cell.system)
    runs = [records.get(one, {}).get("training") for one in (cell, cell._replace(system=rival or ""))]
    return all(runs) and runs[0]["steps"] < runs[1]["steps"]


def language_table(
    records: Records,
    name: str,
    task: str,
    setting: str,
    systems: Sequence[str],
    groups: Mapping[str, Sequence[str]] | None = None,
) -> Table:
    """It ends with the average over each of the `groups` of languages, and over all."""
    languages = scored_languages(task, setting)

    def shown(cell: Cell) -> Any:
        return f"{score_of(records, cell):.1f}‡" if _had_fewer_steps(records, cell) else score_of(records, cell)

    def average(system: str, group: Sequence[str]) -> float | None:
        scores = [score_of(records, Cell(task, setting, system, language)) for language in group]
        return None if None in scores else mean(scores)

    rows = [
        [own + "†" * (own in _OTHER_SPLITS[task, setting]), *(shown(Cell(task, setting, one, own)) for one in systems)]
        for own in languages
    ]
    for label, group in {**(groups or {}), "average": languages}.items():
        rows.append([f"**{label}**", *(average(system, group) for system in systems)])
    return name, [TASKS[task], *(title(one.removesuffix(NEW)) + NEW * (NEW in one) for one in systems)], rows

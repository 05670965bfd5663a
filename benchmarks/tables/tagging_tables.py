"""The tables on parts of speech and names, and on what their training cost, from the records of accuracy.py."""

from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any

from benchmarks.grid import (
    BASELINES,
    CRF,
    DEFAULT,
    FAST,
    FEW_SENTENCES,
    INPUT_ABLATIONS,
    LANGUAGES,
    NO_CONTEXT,
    ON_BERT,
    ON_ROBERTA,
    ON_XLM_R,
    PLAIN_BERT,
    PLAIN_XLM_R,
    TUNE,
    Cell,
    Records,
    Table,
    mean_score,
    minutes,
    steps_by_sentences,
    title,
)
from benchmarks.tables.language_table import NEW, PAPERS, TASKS, language_table

FEW_SENTENCE_SYSTEMS = DEFAULT, FAST, PLAIN_XLM_R, *BASELINES
_INPUT_SYSTEMS = "from-scratch", *INPUT_ABLATIONS
_TIMED = DEFAULT, TUNE, FAST, CRF, ON_BERT, ON_ROBERTA, ON_XLM_R, NO_CONTEXT, PLAIN_BERT, PLAIN_XLM_R


def few_sentence_languages(records: Records) -> list[str]:
    return sorted({cell.language for cell in records if cell.setting in FEW_SENTENCES and cell.system == DEFAULT})


def _few_sentences(records: Records) -> Table:
    rows = []
    for language in few_sentence_languages(records):
        for system in FEW_SENTENCE_SYSTEMS:
            scores = [mean_score(records, Cell("pos", setting, system, language)) for setting in FEW_SENTENCES]
            rows += [[language, title(system), *scores]] * any(scores)
    return "few sentences", ["sentences", "", *FEW_SENTENCES.values()], rows


def _inputs(records: Records) -> Iterator[Table]:
    cases = sorted(cell for cell in records if cell.system == INPUT_ABLATIONS[0] and cell.setting != "varied")
    rows: list[list[Any]] = [
        [case.language, FEW_SENTENCES.get(case.setting, "all")]
        + [mean_score(records, case._replace(system=system)) for system in _INPUT_SYSTEMS]
        for case in cases
    ]
    yield "drawings and spelling", ["", "sentences", *map(title, _INPUT_SYSTEMS)], rows

    systems, rows = (*_INPUT_SYSTEMS, CRF), []
    for case in sorted(cell for cell in records if (cell.setting, cell.system) == ("varied", CRF)):
        found = [records[case._replace(system=system)] for system in systems]
        rows += ([case.language, name, *(record["varied"][name] for record in found)] for name in found[0]["varied"])
    yield "untidy text", ["", "a third of the words have", *map(title, systems)], rows


def _budgets(records: Records) -> Iterator[Table]:
    cells = (cell for cell in records if cell.setting == "fine-tune" and cell.system in _TIMED)
    runs = {cell: records[cell]["training"] for cell in cells}
    machines = sorted({run["hardware"] for cell, run in runs.items() if cell.system != CRF})
    letters = dict(zip(machines, ascii_uppercase, strict=False))

    def budget(cell: Cell) -> str | None:
        if (run := runs.get(cell)) and cell.system == CRF:
            return f"{minutes(run):.1f}"
        return run and f"{steps_by_sentences(run)}, {max(1, minutes(run)):.0f}{letters[run['hardware']]}"

    yield "hardware", ["letter", "hardware"], [[letter, machine] for machine, letter in letters.items()]
    for task, languages in LANGUAGES.items():
        systems = [own for own in _TIMED if any((cell.task, cell.system) == (task, own) for cell in runs)]
        rows = [[name, *(budget(Cell(task, "fine-tune", own, name)) for own in systems)] for name in languages]
        yield f"budgets of {task}", [TASKS[task], *map(title, systems)], rows

    rows = []
    for system in DEFAULT, TUNE, FAST, ON_BERT:
        own = [record for cell, record in records.items() if cell[1:3] == ("fine-tune", system)]
        peaks, sizes = [one["training"]["peak_megabytes"] / 1000 for one in own], [one["megabytes"] for one in own]
        rows.append([title(system), f"{min(peaks):.1f} to {max(peaks):.1f}", f"{min(sizes)} to {max(sizes)}"])
    yield "memory", ["", "GB of memory in training", "MB saved"], rows


def tagging_tables(records: Records) -> Iterator[Table]:
    systems = [DEFAULT, FAST, *BASELINES, PLAIN_XLM_R, "UDPipe 2", f"{PAPERS}XLM-R"]
    yield language_table(records, "parts of speech", "pos", "fine-tune", systems)
    systems = [DEFAULT, TUNE, FAST, *BASELINES, DEFAULT + NEW, CRF + NEW, f"{PAPERS}XLM-R", f"{PAPERS}mBERT"]
    yield language_table(records, "names", "ner", "fine-tune", systems)
    yield _few_sentences(records)
    yield from _inputs(records)
    yield from _budgets(records)

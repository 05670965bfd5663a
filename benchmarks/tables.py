"""Writes docs/results.md from the records in benchmarks/results."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from string import ascii_uppercase
from typing import Any

from correcting_tables import correcting_tables
from grid import (
    BACKBONE,
    BASELINES,
    CRF,
    DEFAULT,
    FAST,
    FEW_SENTENCES,
    INPUT_ABLATIONS,
    LANGUAGES,
    OURS,
    READER_ABLATIONS,
    RECORDS,
    SYSTEMS,
    TREEBANK_RECORDS,
    Cell,
    few_sentences_cells,
    read_records,
    scored_languages,
)
from speed_tables import speed_tables
from translation_tables import translation_tables

PAGE = Path(__file__).parent.parent / "docs" / "results.md"
PAPER = json.loads((RECORDS.parent / "paper.json").read_bytes())
TASKS = {"pos": "Parts of speech", "ner": "Named entities"}
TRAININGS = {"fine-tune": "fine-tuned", "zero-shot": "trained on English only"}
LAYER_SYSTEMS = (OURS, "mtls-b-6-layers", "mtls-b-12-layers")
ABLATION_SYSTEMS = ("no-ablation", *READER_ABLATIONS)
PRESET_SYSTEMS = (OURS, "glyph", "paper")
INPUT_SYSTEMS = (FAST, *(f"{FAST}-{ablation}" for ablation in INPUT_ABLATIONS))
VARIANTS = (*INPUT_SYSTEMS[1:], *LAYER_SYSTEMS[1:], *PRESET_SYSTEMS[1:], *ABLATION_SYSTEMS)
GRID_SYSTEMS = [system for system in SYSTEMS if system not in VARIANTS]
HEADLINE_LANGUAGES = {  # those of the paper's tables 1 and 2
    "pos": "ara zho cop eng kor tam vie".split(),
    "ner": "ara bul eng kor rus urd vie zho".split(),
}
# Languages whose train or test split is not the paper's: see docs/accuracy.md.
OTHER_SPLITS = {
    ("pos", "fine-tune"): "ara eus zho est hin jpn fas tur".split(),
    ("pos", "zero-shot"): "ara hin".split(),
    **{("ner", s): sorted({*LANGUAGES["ner"]} - {"ara", "fas", "urd"}) for s in ("fine-tune", "zero-shot")},
}

Records = dict[Cell, dict[str, Any]]


def table(title: str | None, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> Iterator[str]:
    def text(value: Any) -> str:
        return "" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)

    if rows:
        yield f"\n## {title}\n" if title else ""
        for row in (header, ["---"] * len(header), *rows):
            yield f"| {' | '.join(map(text, row))} |"


def marked_languages(task: str, setting: str) -> list[str]:
    return [language + "†" * (language in OTHER_SPLITS[task, setting]) for language in scored_languages(task, setting)]


def grid_table(records: Records, task: str, setting: str) -> Iterator[str]:
    languages = scored_languages(task, setting)

    def column(system: str, key: str) -> list[float | None]:
        return [records.get(Cell(task, setting, system, language), {}).get(key) for language in languages]

    columns = {system: column(system, "score") for system in (*GRID_SYSTEMS, *BASELINES)}
    columns |= {f"{system}, new sentences": column(system, "score_on_new") for system in (DEFAULT, FAST, OURS, CRF)}
    columns |= {"rule": column(OURS, "rule")}
    columns = {name: values for name, values in columns.items() if any(value is not None for value in values)}
    if not columns:
        return
    for model in ("MTLS-B", *["MTLS-R"] * ("mtls-r" in columns), "BERT", "mBERT", "XLM-R"):
        columns[f"paper's {model}"] = [PAPER[f"{task} {setting} {model}"][language] for language in languages]
    names = marked_languages(task, setting)
    rows = list(zip(names, *columns.values(), strict=True))
    groups = {"average": languages}
    if setting == "fine-tune":
        groups[f"average of {', '.join(HEADLINE_LANGUAGES[task])}"] = HEADLINE_LANGUAGES[task]
    for name, group in groups.items():
        chosen = [[values[languages.index(language)] for language in group] for values in columns.values()]
        rows.append((name, *(None if None in values else mean(values) for values in chosen)))
    yield from table(f"{TASKS[task]}, {TRAININGS[setting]}", ["", *columns], rows)


def adapted_table(records: Records) -> Iterator[str]:
    rows = [
        [cell.language, before["score"], record["score"], record["rule"], record["training"]["train"]["words"]]
        for cell, record in records.items()
        if (cell.setting, cell.system) == ("adapted", OURS)
        and (before := records.get(cell._replace(setting="zero-shot")))
    ]
    rows += [["average", *map(mean, list(zip(*rows, strict=True))[1:4]), None]] if rows else []
    yield from table("Adapted on unlabelled text", ["", "before", "after", "rule", "words of text"], rows)


def layers_table(records: Records) -> Iterator[str]:
    languages = {cell.language for cell in records if cell.system in LAYER_SYSTEMS[1:]}
    rows = [
        [cell.language, record["training"]["layers"], f"{record['training']['score']:.2f}", f"{record['score']:.2f}"]
        for cell, record in records.items()
        if cell[:2] == ("pos", "fine-tune") and cell.system in LAYER_SYSTEMS and cell.language in languages
    ]
    yield from table("Layers", ["", "layers", "dev", "test"], sorted(rows))


def int8_table(records: Records) -> Iterator[str]:
    rows = [
        [f"{cell.task} {cell.language}", cell.system, f"{record['exact']:.2f}", f"{record['score']:.2f}"]
        for cell, record in records.items()
        if cell.setting == "int8"
    ]
    yield from table("In 8-bit integers", ["", "system", "fp32", "`--int8`"], rows)


def from_text_table(records: Records) -> Iterator[str]:
    rows = [
        [cell.language, cell.system, record["word_f1"], record["tag_f1"]]
        for cell, record in records.items()
        if cell.setting == "from-text"
    ]
    yield from table("From raw text", ["", "system", "word F1", "tag F1"], rows)


def few_sentences_table(records: Records) -> Iterator[str]:
    pairs = sorted(
        {(cell.language, cell.system) for cell in records if cell.setting in FEW_SENTENCES and cell.task == "pos"}
    )
    rows = []
    for language, system in pairs:
        found = [records.get(cell, {}) for cell in few_sentences_cells(system, language)]
        rows.append([language, system, *(record.get("score") for record in found)])
    yield from table("A few labelled sentences", ["", "system", 0, *FEW_SENTENCES.values()], rows)


def presets_table(records: Records) -> Iterator[str]:
    languages = sorted({cell.language for cell in records if cell.system in PRESET_SYSTEMS[1:]})
    rows, losses = [], []
    for system in PRESET_SYSTEMS if languages else ():
        found = [records.get(Cell("pos", "fine-tune", system, language), {}) for language in languages]
        rows.append([system, *(record.get("score") for record in found)])
        if run := found[0].get("training", {}).get("pretraining"):
            by_eighth = ", ".join(f"{loss:.2f}" for loss in run["losses"])
            losses.append(
                [system, _steps(run), by_eighth, f"{run['cosine']:.2f}", run["seconds"] / 60, run["hardware"]]
            )
    if rows:
        for system in BASELINES:
            found = [records.get(Cell("pos", "fine-tune", system, language), {}) for language in languages]
            rows.append([system, *(record.get("score") for record in found)])
        rows.append(["paper's MTLS-B", *(PAPER["pos fine-tune MTLS-B"][language] for language in languages)])
    yield from table("Presets", ["", *languages], rows)
    header = ["pre-training", "steps × sentences", "loss after each eighth", "cosine to teacher", "minutes", "hardware"]
    yield from table(None, header, losses)


def ablations_table(records: Records) -> Iterator[str]:
    languages = sorted({cell.language for cell in records if cell.system in ABLATION_SYSTEMS})

    def by_seed(system: str, language: str) -> str:
        scores = [run["score"] for cell, run in records.items() if (cell.system, cell.language) == (system, language)]
        each = ", ".join(f"{score:.1f}" for score in scores)
        return f"{mean(scores):.1f} ({each})" if len(scores) > 1 else each

    rows = [[system, *(by_seed(system, name) for name in languages)] for system in ABLATION_SYSTEMS if languages]
    yield from table("Ablations", ["mean (each seed)", *languages], rows)


def inputs_table(records: Records) -> Iterator[str]:
    cases = sorted(
        {
            cell._replace(system=FAST)
            for cell in records
            if cell.system in INPUT_SYSTEMS[1:] and cell.setting != "varied"
        }
    )
    rows = [
        [f"{case.language}, {case.setting}"]
        + [records.get(case._replace(system=system), {}).get("score") for system in INPUT_SYSTEMS]
        for case in cases
    ]
    yield from table("Glyphs and spelling", ["", *INPUT_SYSTEMS], rows)


def varied_table(records: Records) -> Iterator[str]:
    systems, rows = (*INPUT_SYSTEMS, CRF), []
    for case in sorted(cell for cell in records if (cell.setting, cell.system) == ("varied", FAST)):
        found = [records.get(case._replace(system=system), {}) for system in systems]
        rows.append([case.language, "none", *(record.get("score") for record in found)])
        for name in found[0]["varied"]:
            rows.append([case.language, name, *(record.get("varied", {}).get(name) for record in found)])
    yield from table("Varied text", ["", "a third of the words have", *systems], rows)


def _minutes(run: dict[str, Any]) -> float:
    return run.get("processor_seconds", run["all_seconds"]) / 60


def costs_table(records: Records) -> Iterator[str]:
    systems, rows = (DEFAULT, FAST, BACKBONE), []
    for case in sorted(
        {cell._replace(system=FAST) for cell in records if cell.system in systems and cell.setting == "fine-tune"}
    ):
        found = [records.get(case._replace(system=system)) for system in systems]
        costs = [
            r and f"{_minutes(r['training']):.1f}, {r['training']['peak_megabytes'] / 1000:.1f}, {r['megabytes']}"
            for r in found
        ]
        rows.append([f"{case.task} {case.language}", *costs])
    yield from table("Whole runs on one core", ["minutes, GB of memory, MB saved", *systems], rows)


def treebank_tables() -> Iterator[str]:
    runs = [json.loads(path.read_bytes()) for path in sorted(TREEBANK_RECORDS.glob("*.json"))]
    for given in ("given words", "running text"):
        names = [*["Words", "Sentences"] * (given == "running text"), "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS"]
        rows = []
        for language in sorted({run["language"] for run in runs}):
            own = [run for run in runs if run["language"] == language]
            for run in own:
                cost = f"{_minutes(run['training']):.1f}, {run['training']['epochs']:.0f}"
                rows.append([language, f"**{run['system']}**", *map(run["scores"][given].get, names), cost])
            rows += [[language, peer, *map(its.get, names), None] for peer, its in own[0]["published"][given].items()]
        yield from table(f"Treebanks, from {given}", ["", "system", *names, "minutes of one core, epochs"], rows)


def sizes_table(records: Records) -> Iterator[str]:
    left_out = (*BASELINES, DEFAULT, BACKBONE, *INPUT_SYSTEMS)  # the last are sized by their whole checkpoints
    networks = {cell.system: record for cell, record in records.items() if cell.system not in left_out}
    sizes = {system: f"{record['embedding_parameters'] / 1e6:.1f} M" for system, record in networks.items()}
    rows = [
        [size, ", ".join(system for system in SYSTEMS if sizes.get(system) == size)]
        for size in sorted({*sizes.values()}, key=lambda size: float(size.split()[0]))
    ]
    yield from table("Sizes", ["the embedding's parameters", "systems"], rows)


def _steps(run: dict[str, Any]) -> str:
    return f"{run['steps']} × {run['batch_size']}"


def budgets_tables(records: Records) -> Iterator[str]:
    runs = {
        cell: record["training"]
        for cell, record in sorted(records.items(), key=lambda entry: (entry[0].task, entry[0].language))
        if cell.setting in ("fine-tune", "adapted", *FEW_SENTENCES) and cell.seed == 0 and cell.system not in BASELINES
    }
    letters = dict(zip(sorted({run["hardware"] for run in runs.values()}), ascii_uppercase, strict=False))
    yield "\n## Budgets\n\nUnder each system stand its layers, its minutes of training and a letter for its hardware:\n"
    yield from (f"- {letter}: {hardware}" for hardware, letter in letters.items())

    groups: dict[tuple[bool, bool, bool], dict[tuple[str, str, float], dict[str, str]]] = {}
    for cell, run in runs.items():
        group = cell.system in ABLATION_SYSTEMS, cell.system in VARIANTS, cell.setting != "fine-tune"
        name = f"{cell.task} {cell.language}" + f", {cell.setting}" * (cell.setting != "fine-tune")
        row = groups.setdefault(group, {}).setdefault((name, _steps(run), run["epochs"]), {})
        row[cell.system] = f"{run['layers']}, {run['seconds'] / 60:.1f} {letters[run['hardware']]}"

    for _, costs in sorted(groups.items()):
        systems = [system for system in SYSTEMS if any(system in row for row in costs.values())]
        rows = [[*budget, *map(row.get, systems)] for budget, row in costs.items()]
        yield from table(None, ["", "steps × sentences", "epochs", *systems], rows)


def crf_seconds_table(records: Records) -> Iterator[str]:
    runs = {cell: record["training"] for cell, record in records.items() if cell[1:3] == ("fine-tune", CRF)}
    if runs:
        hardware = " or ".join(sorted({run["hardware"] for run in runs.values()}))
        yield f"\nThe CRF's seconds of training, on {hardware}:"
    for task, languages in LANGUAGES.items():
        if seconds := {cell.language: round(run["seconds"]) for cell, run in runs.items() if cell.task == task}:
            yield from table(None, ["", *languages], [[task, *map(seconds.get, languages)]])


def page(records: Records) -> str:
    lines = [
        "# Results\n",
        "`python benchmarks/tables.py` writes this page from the records in `benchmarks/results`. Scores are on test",
        "splits, and [Accuracy](accuracy.md) gives the method and names the systems. An empty cell has not been run.",
        "A † marks a language whose splits differ from the paper's.\n",
        "![The scores of the next four tables as bars, beside the paper's and the floors](results.png)",
    ]
    for task in TASKS:
        for setting in TRAININGS:
            lines += grid_table(records, task, setting)
    lines += treebank_tables()
    lines += (
        line
        for parts in (*speed_tables(), *correcting_tables(), *translation_tables(records))
        for line in table(*parts)
    )
    settings = adapted_table, few_sentences_table, from_text_table, layers_table, int8_table
    parts = inputs_table, varied_table, presets_table, ablations_table
    for section in (*settings, *parts, costs_table, sizes_table, budgets_tables, crf_seconds_table):
        lines += section(records)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(read_records()), encoding="utf-8")

"""Writes docs/results.md from the records in benchmarks/results."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from grid import (
    FEW_SENTENCES,
    LANGUAGES,
    OURS,
    RECORDS,
    SYSTEMS,
    Cell,
    few_sentences_cells,
    read_records,
    scored_languages,
)

from mtls_hf.configuration_mtls import ABLATIONS

PAGE = Path(__file__).parent.parent / "docs" / "results.md"
PAPER = json.loads((RECORDS.parent / "paper.json").read_bytes())
TASKS = {"pos": "Parts of speech", "ner": "Named entities"}
TRAININGS = {"fine-tune": "fine-tuned", "zero-shot": "trained on English only"}
LAYER_SYSTEMS = (OURS, "mtls-b-6-layers", "mtls-b-12-layers")
ABLATION_SYSTEMS = ("no-ablation", *ABLATIONS)
GRID_SYSTEMS = [system for system in SYSTEMS if system not in (*LAYER_SYSTEMS[1:], *ABLATION_SYSTEMS)]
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


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> Iterator[str]:
    def text(value: Any) -> str:
        return "" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)

    if rows:
        yield f"\n## {title}\n"
        for row in (header, ["---"] * len(header), *rows):
            yield f"| {' | '.join(map(text, row))} |"


def marked_languages(task: str, setting: str) -> list[str]:
    return [language + "†" * (language in OTHER_SPLITS[task, setting]) for language in scored_languages(task, setting)]


def grid_table(records: Records, task: str, setting: str) -> Iterator[str]:
    languages = scored_languages(task, setting)

    def column(system: str, key: str) -> list[float | None]:
        return [records.get(Cell(task, setting, system, language), {}).get(key) for language in languages]

    columns = {system: column(system, "score") for system in GRID_SYSTEMS}
    columns |= {f"{OURS}, new sentences": column(OURS, "score_on_new"), "lookup": column(OURS, "baseline")}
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
    rows = [
        [cell.language, record["training"]["layers"], record["training"]["score"], record["score"], int8.get("score")]
        for cell, record in records.items()
        if cell.setting == "fine-tune"
        and cell.system in LAYER_SYSTEMS
        and (int8 := records.get(cell._replace(setting="int8")))
    ]
    rows = [[*row[:2], *(f"{score:.2f}" for score in row[2:])] for row in sorted(rows)]
    yield from table("Layers and int8", ["", "layers", "dev", "test", "test, `--int8`"], rows)


def from_text_table(records: Records) -> Iterator[str]:
    rows = [
        [cell.language, cell.system, record["word_f1"], record["tag_f1"], record["baseline"]]
        for cell, record in records.items()
        if cell.setting == "from-text"
    ]
    yield from table("From raw text", ["", "system", "word F1", "tag F1", "tag F1 of the lookup"], rows)


def few_sentences_table(records: Records) -> Iterator[str]:
    pairs = sorted(
        {(cell.language, cell.system) for cell in records if cell.setting in FEW_SENTENCES and cell.task == "pos"}
    )
    rows = []
    for language, system in pairs:
        found = [records.get(cell, {}) for cell in few_sentences_cells(system, language)]
        rows.append([language, system, *(record.get("score") for record in found)])
        if system == OURS:
            rows.append([language, "lookup", *(record.get("baseline") for record in found)])
    yield from table("A few labelled sentences", ["", "system", 0, *FEW_SENTENCES.values()], rows)


def ablations_table(records: Records) -> Iterator[str]:
    runs = sorted({(cell.language, cell.seed) for cell in records if cell.system in ABLATION_SYSTEMS})
    rows = [
        [system, *(records.get(Cell("pos", "fine-tune", system, *run), {}).get("score") for run in runs)]
        for system in ABLATION_SYSTEMS
        if runs
    ]
    yield from table("Ablations", ["", *(f"{language}, seed {seed}" for language, seed in runs)], rows)


def budgets_table(records: Records) -> Iterator[str]:
    rows = [
        [
            f"{cell.task} {cell.language}" + f", {cell.setting}" * (cell.setting != "fine-tune"),
            cell.system,
            f"{record['embedding_parameters'] / 1e6:.1f} M",
            *(training[key] for key in ("layers", "steps", "epochs")),
            training["seconds"] / 60,
            training["hardware"],
        ]
        for cell, record in sorted(records.items(), key=lambda entry: (entry[0].task, entry[0].language))
        if cell.setting in ("fine-tune", "adapted", *FEW_SENTENCES)
        and cell.seed == 0
        and (training := record["training"])
    ]
    header = ["", "system", "embedding", "layers", "steps", "epochs", "minutes", "hardware"]
    yield from table("Budgets", header, rows)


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
    for section in (adapted_table, layers_table, from_text_table, few_sentences_table, ablations_table, budgets_table):
        lines += section(records)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(read_records()), encoding="utf-8")

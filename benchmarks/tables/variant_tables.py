"""The tables of docs/results.md on other settings and on parts of the model."""

from collections.abc import Iterator
from typing import Any

from benchmarks.grid import (
    BASELINES,
    CRF,
    DEFAULT,
    FAST,
    FEW_SENTENCES,
    INPUT_ABLATIONS,
    OURS,
    PUBLISHED,
    READER_ABLATIONS,
    STUDY_RECORDS,
    Cell,
    Records,
    Table,
    by_seed,
    mean_score,
    minutes,
    read_folder,
    seed_scores,
    steps_by_sentences,
)

_LAYER_SYSTEMS = OURS, "mtls-b-6-layers", "mtls-b-12-layers"
_ABLATION_SYSTEMS = "no-ablation", *READER_ABLATIONS
_INPUT_SYSTEMS = FAST, *(f"{FAST}-{ablation}" for ablation in INPUT_ABLATIONS)


def _tagging(system: str, language: str, setting: str = "fine-tune") -> Cell:
    return Cell("pos", setting, system, language)


def few_label_tables(records: Records) -> Iterator[Table]:
    rows = []
    for language in sorted({cell.language for cell in records if cell.setting in FEW_SENTENCES}):
        for system in DEFAULT, FAST, "xlm-r", *BASELINES:
            scores = [mean_score(records, _tagging(system, language, setting)) for setting in FEW_SENTENCES]
            rows += [[language, system, *scores]] * any(scores)
    yield "A few labelled sentences", ["", "system", *FEW_SENTENCES.values()], rows


def paper_tables(records: Records) -> Iterator[Table]:
    runs = {cell.language: record["training"] for cell, record in records.items() if cell.system == "paper"}
    rows: list[list[Any]] = [
        [system, *(mean_score(records, _tagging(system, language)) for language in runs)]
        for system in ("paper", OURS, "glyph", *BASELINES)
    ]
    rows.append(["paper's MTLS-B", *map(PUBLISHED["pos fine-tune MTLS-B"].get, runs)])
    yield "The paper's model", ["", *runs], rows
    stages = {"pre-training": runs["tam"]["pretraining"]} | runs
    rows = [[name, steps_by_sentences(run), minutes(run), run["hardware"]] for name, run in stages.items()]
    yield None, ["its budget", "steps × sentences", "minutes", "hardware"], rows

    rows = [
        [
            run["variant"],
            *(f"{value:.2f}" for value in (run["pretraining"]["cosine"], run["likeness"])),
            *([f"{own['curve'][-1]['loss']:.2f}", own["score"]] if (own := run.get("training")) else [None, None]),
        ]
        for run in read_folder(STUDY_RECORDS, "*")
    ]
    header = ["", "cosine to the teacher", "cosine between Tamil words", "last Tamil loss", "Tamil dev accuracy"]
    yield "The paper's model on a small backbone", header, rows

    languages = sorted({cell.language for cell in records if cell.system in _ABLATION_SYSTEMS})
    rows = [
        [system, *(by_seed(seed_scores(records, _tagging(system, language))) for language in languages)]
        for system in _ABLATION_SYSTEMS
    ]
    yield "Ablations", ["mean (each seed)", *languages], rows


def part_tables(records: Records) -> Iterator[Table]:
    cases = sorted({cell[:4] for cell in records if cell.system == _INPUT_SYSTEMS[1] and cell.setting != "varied"})
    rows: list[list[Any]] = [
        [language, setting, *(mean_score(records, _tagging(system, language, setting)) for system in _INPUT_SYSTEMS)]
        for _, setting, _, language in cases
    ]
    yield "Glyphs and spelling", ["", "training", *_INPUT_SYSTEMS], rows

    systems, rows = (*_INPUT_SYSTEMS, CRF), []
    for case in sorted(cell for cell in records if (cell.setting, cell.system) == ("varied", FAST)):
        found = [records[case._replace(system=system)] for system in systems]
        rows.append([case.language, "no change", *(record["score"] for record in found)])
        rows += ([case.language, name, *(record["varied"][name] for record in found)] for name in found[0]["varied"])
    yield "Varied text", ["", "a third of the words have", *systems], rows

    languages = {cell.language for cell in records if cell.system in _LAYER_SYSTEMS[1:]}
    rows = [
        [cell.language, run["layers"], run["score"], record["score"], minutes(run)]
        for cell, record in records.items()
        if cell[:2] == ("pos", "fine-tune") and cell.system in _LAYER_SYSTEMS and cell.language in languages
        for run in [record["training"]]
    ]
    yield "Layers", ["", "layers", "dev", "test", "minutes"], sorted(rows)

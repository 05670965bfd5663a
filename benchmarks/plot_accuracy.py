"""Draws docs/results.png and docs/few-labels.png from the records in benchmarks/results."""

import math
from itertools import product

import matplotlib.pyplot as plt
from grid import (
    CRF,
    DEFAULT,
    FAST,
    FEW_SENTENCES,
    LOOKUP,
    NO_ENGLISH,
    OURS,
    Cell,
    few_sentences_cells,
    read_records,
    scored_languages,
)
from matplotlib.figure import Figure
from tables import PAGE, PAPER, TASKS, TRAININGS, Records, marked_languages

BLUE, ORANGE, GREEN, PURPLE, GREY = "#0b6e99", "#d9730d", "#448361", "#9040b0", "#777777"
METRICS = {"pos": "accuracy", "ner": "F1"}
FEW_LABELS_LANGUAGES = {"cop": "Coptic", "kor": "Korean", "tam": "Tamil"}
FEW_LABELS_SYSTEMS = {
    DEFAULT: ("the default", "black", "D"),
    FAST: ("--fast", "black", "+"),
    OURS: ("mtls-hf on BERT", BLUE, "o-"),
    NO_ENGLISH: ("the same, without English first", BLUE, "s--"),
    "bert": ("plain BERT", ORANGE, "o-"),
    "xlm-r": ("plain XLM-R", GREEN, "o-"),
    CRF: ("a CRF", PURPLE, "x-"),
}


def values(records: Records, cells: list[Cell], key: str) -> list[float]:
    """A cell that was not run is NaN, which is not drawn."""
    return [records.get(cell, {}).get(key, math.nan) for cell in cells]


def results_figure(records: Records) -> Figure:
    figure, panels = plt.subplots(2, 2, figsize=(11, 7), layout="constrained", sharey=True)
    for axes, (task, setting) in zip(panels.flat, product(TASKS, TRAININGS), strict=True):
        languages = scored_languages(task, setting)
        cells = [Cell(task, setting, OURS, language) for language in languages]
        names = marked_languages(task, setting)
        axes.bar(names, values(records, cells, "score"), color=BLUE, alpha=0.25, label="mtls-hf on BERT alone")
        for system, style, label in ((DEFAULT, "D", "the default"), (FAST, "+", "--fast")):
            own = [cell._replace(system=system) for cell in cells]
            axes.plot(names, values(records, own, "score"), style, color=BLUE, label=label)
        for model, style, colour in (("MTLS-B", "o", ORANGE), ("XLM-R", "^", GREEN)):
            scores = [PAPER[f"{task} {setting} {model}"][language] for language in languages]
            axes.plot(names, scores, style, color=colour, label=f"the paper's {model}")
        crf, lookup = ([cell._replace(system=system) for cell in cells] for system in (CRF, LOOKUP))
        axes.plot(names, values(records, crf, "score"), "x", color=PURPLE, label="a CRF")
        floor = values(records, lookup, "score") if setting == "fine-tune" else values(records, cells, "rule")
        axes.plot(
            names, floor, "_", color="black", markersize=14, label="lookup, or the rule where there are no labels"
        )
        axes.set(title=f"{TASKS[task]}, {TRAININGS[setting]}", ylabel=METRICS[task], ylim=(0, 100))
        axes.tick_params("x", labelsize=8)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure


def few_labels_figure(records: Records) -> Figure:
    figure, panels = plt.subplots(1, len(FEW_LABELS_LANGUAGES), figsize=(10, 3.8), layout="constrained", sharey=True)
    counts = ["0", *map(str, FEW_SENTENCES.values())]
    for axes, (language, name) in zip(panels, FEW_LABELS_LANGUAGES.items(), strict=True):
        for system, (label, colour, style) in FEW_LABELS_SYSTEMS.items():
            scores = values(records, few_sentences_cells(system, language), "score")
            if not all(map(math.isnan, scores)):
                axes.plot(counts, scores, style, color=colour, label=label)
        floor = values(records, few_sentences_cells(OURS, language)[:1], "rule")
        floor += values(records, few_sentences_cells(LOOKUP, language)[1:], "score")
        axes.plot(counts, floor, ":", color=GREY, label="lookup (at 0, the rule)")
        axes.set(title=name, xlabel="labelled sentences", ylim=(0, 100))
    panels[0].set_ylabel("POS accuracy")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure


if __name__ == "__main__":
    plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False})
    for name, draw in (("results.png", results_figure), ("few-labels.png", few_labels_figure)):
        draw(read_records()).savefig(PAGE.with_name(name), dpi=100)

"""Draws the plots of docs/results.md, from the records in benchmarks/results."""

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from benchmarks.grid import (
    CRF,
    DEFAULT,
    FAST,
    FEW_SENTENCES,
    LOOKUP,
    NO_CONTEXT,
    PLAIN_XLM_R,
    Cell,
    Records,
    read_records,
    title,
)
from benchmarks.tables.speed_tables import read_speeds, typical
from benchmarks.tables.tagging_tables import few_sentence_languages
from benchmarks.tables.write import DOCS, LANGUAGE_NAMES

OUR_COLOUR, PEER_COLOUR = "#0b6e99", "#555"
_LINES = {
    DEFAULT: (OUR_COLOUR, "o-"),
    FAST: (OUR_COLOUR, "^--"),
    PLAIN_XLM_R: (PEER_COLOUR, "D-."),
    CRF: (PEER_COLOUR, "s-"),
    LOOKUP: (PEER_COLOUR, "x:"),
}


def _name(system: str) -> str:
    return title(system).replace("`", "")


def by_sentences(records: Records) -> Figure:
    languages = few_sentence_languages(records)
    figure, panels = plt.subplots(1, len(languages), figsize=(9, 3.6), sharey=True, layout="constrained")
    for language, axes in zip(languages, panels, strict=True):
        whole = records[Cell("pos", "fine-tune", DEFAULT, language)]["training"]["train"]["sentences"]
        counts = FEW_SENTENCES | {"fine-tune": whole}
        for system, (colour, style) in _LINES.items():
            cells = {count: Cell("pos", setting, system, language) for setting, count in counts.items()}
            if scores := {count: records[cell]["score"] for count, cell in cells.items() if cell in records}:
                axes.plot(scores.keys(), scores.values(), style, color=colour, label=_name(system), markersize=4)
        axes.set(xscale="log", title=LANGUAGE_NAMES[language], xlabel="labelled sentences")
        axes.set_xticks([*counts.values()], [f"{count:,}" for count in counts.values()])
        axes.minorticks_off()
    panels[0].set_ylabel("parts of speech, % right")
    lines = {line.get_label(): line for axes in panels for line in axes.lines}
    figure.legend(handles=[*lines.values()], loc="outside upper center", ncols=len(lines), frameon=False)
    return figure


def by_speed(records: Records) -> Figure:
    speeds = read_speeds()

    def point(race: str, contestant: str, system: str) -> tuple[float, float]:
        return typical(speeds[race]["tam"][contestant]), records[Cell("pos", "fine-tune", system, "tam")]["score"]

    ours = {
        _name(DEFAULT): point("default", "default", DEFAULT),
        _name(FAST): point("tags", "fast", FAST),
        _name(NO_CONTEXT): point("backbone", "backbone, 4 layers", NO_CONTEXT),
    }
    peers = {_name(PLAIN_XLM_R): point("default", "XLM-R", PLAIN_XLM_R), _name(CRF): point("tags", "CRF", CRF)}
    for name, runs in speeds["accuracy"]["tam"].items():
        peers[name] = typical(speeds["tags"]["tam"][name]), typical(runs, "score")

    figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for label, points, colour, marker in ("mtls-hf", ours, OUR_COLOUR, "o"), ("other taggers", peers, PEER_COLOUR, "s"):
        axes.plot(*zip(*points.values(), strict=True), marker, color=colour, label=label)
        for name, place in points.items():
            axes.annotate(name, place, (0, 8), textcoords="offset points", ha="center", color=colour)
    axes.set(xscale="log", xlabel="Tamil words a second, one core", ylabel="Tamil parts of speech, % right")
    axes.margins(0.12)
    axes.set_xticks(ticks := [300, 1000, 3000, 10_000, 30_000, 100_000], [f"{tick:,}" for tick in ticks])
    axes.legend(loc="lower left", frameon=False, fontsize=9)
    return figure


if __name__ == "__main__":
    plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False})
    for name, draw in {"sentences": by_sentences, "speed": by_speed}.items():
        draw(read_records()).savefig(DOCS / "results" / f"{name}.png", dpi=110)

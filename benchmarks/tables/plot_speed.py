"""Draws docs/speed.png, Tamil accuracy against words a second, from the records in benchmarks/results."""

from pathlib import Path

import matplotlib.pyplot as plt

from benchmarks.grid import CRF, DEFAULT, FAST, OURS, Cell, read_records
from benchmarks.tables.speed_tables import read_speeds, typical

OUR_COLOUR, PEER_COLOUR = "#0b6e99", "#555"
speeds, records = read_speeds(), read_records()


def speed(race: str, name: str) -> float:
    return typical(speeds[race]["tam"][name])


def score(system: str) -> float:
    return records[Cell("pos", "fine-tune", system, "tam")]["score"]


# Each point's speed, accuracy, and the offset of its name.
ours = {
    "default": (speed("default", "default"), score(DEFAULT), (0, 8)),
    "--fast": (speed("tags", "fast"), score(FAST), (0, 8)),
    "in BERT's slot, 4 layers": (speed("backbone", "backbone, 4 layers"), score(OURS), (0, -15)),
}
peers = {
    "XLM-R": (speed("default", "XLM-R"), score("xlm-r"), (0, -15)),
    "CRF": (speed("tags", "CRF"), score(CRF), (0, -15)),
    **{
        name: (speed("tags", name), typical(runs, "score"), (0, -15))
        for name, runs in speeds["accuracy"]["tam"].items()
    },
}

figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
for label, points, colour, marker in ("mtls-hf", ours, OUR_COLOUR, "o"), ("other taggers", peers, PEER_COLOUR, "s"):
    axes.plot(*list(zip(*points.values(), strict=True))[:2], marker, color=colour, label=label)
    for name, (*place, offset) in points.items():
        axes.annotate(name, place, offset, textcoords="offset points", ha="center", color=colour)

axes.set(xscale="log", xlabel="Tamil words a second, one core", ylabel="POS accuracy on Tamil-TTB")
axes.margins(0.12)
axes.set_xticks(ticks := [300, 1000, 3000, 10_000, 30_000, 100_000], [f"{tick:,}" for tick in ticks])
axes.spines[["top", "right"]].set_visible(False)
axes.legend(loc="lower left", frameon=False, fontsize=9)
figure.savefig(Path(__file__).parents[2] / "docs" / "speed.png", dpi=110)

"""Draws docs/speed.png, Tamil accuracy against words a second, from the records in benchmarks/results."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
from grid import OURS, RECORDS, Cell, read_records
from tables import PAPER

SYSTEMS = {"MTLS": "mtls-b-12-layers", "MTLS, 6 layers": "mtls-b-6-layers", "MTLS, 4 layers": OURS}
speeds, records = json.loads((RECORDS.parent / "speed.json").read_bytes())["tagging"]["tam"], read_records()


def speed(name: str) -> float:
    return speeds[name]["cold_words_per_second"]["median"]


figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
for precision, setting, suffix, colour in (("fp32", "fine-tune", "", "#0b6e99"), ("int8", "int8", ", int8", "#d9730d")):
    found = [records[Cell("pos", setting, system, "tam")] for system in SYSTEMS.values()]
    points = [(speed(name + suffix), record["score"]) for name, record in zip(SYSTEMS, found, strict=True)]
    axes.plot(*zip(*points, strict=True), "o-", color=colour, label=f"mtls-hf, {precision}, by layers kept")
    for record, place in zip(found, points, strict=True):
        layers = record["training"]["layers"]
        rise = 7 if precision == "fp32" else -15
        axes.annotate(layers, place, (0, rise), textcoords="offset points", ha="center", color=colour)

rivals = {name: (speed(name), PAPER[f"pos fine-tune {name}"]["tam"]) for name in ("BERT", "RoBERTa", "mBERT", "XLM-R")}
label = "plain backbones (accuracy from the paper)"
axes.plot(*zip(*rivals.values(), strict=True), "s", color="#555", fillstyle="none", label=label)
for name, place in rivals.items():
    rise = 7 if name == "XLM-R" else -15
    axes.annotate(name, place, (0, rise), textcoords="offset points", ha="center", color="#555")
axes.axhline(found[0]["baseline"], color="#999", linestyle=":", label="each word's most frequent tag")

axes.set(xscale="log", ylim=(40, 95), xlabel="Tamil words a second, two cores", ylabel="POS accuracy on Tamil-TTB")
axes.set_xticks(ticks := [25, 50, 100, 250, 500, 1000, 2500], [f"{tick:,}" for tick in ticks])
axes.spines[["top", "right"]].set_visible(False)
axes.legend(loc="lower left", frameon=False, fontsize=9)
figure.savefig(Path(__file__).parent.parent / "docs" / "speed.png", dpi=110)

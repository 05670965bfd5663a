"""Draws docs/speed.png, Tamil accuracy against words a second, from the records in benchmarks/results."""

import json
from pathlib import Path

import matplotlib.pyplot as plt

RESULTS = Path(__file__).parent / "results"
speeds = json.loads((RESULTS / "speed.json").read_bytes())["tagging"]["tam"]
accuracy = json.loads((RESULTS / "tamil-accuracy.json").read_bytes())


def point(name: str, source: str) -> tuple[float, float]:
    return speeds[name]["cold_words_per_second"]["median"], accuracy[source][name]


figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
for precision, colour in (("fp32", "#0b6e99"), ("int8", "#d9730d")):
    names = [name for name in accuracy["measured"] if name.endswith("int8") == (precision == "int8")]
    points = [point(name, "measured") for name in names]
    axes.plot(*zip(*points, strict=True), "o-", color=colour, label=f"mtls-hf, {precision}, by layers kept (600 steps)")
    for name, place in zip(names, points, strict=True):
        layers = next((word for word in name.split() if word.isdecimal()), "12")
        rise = 7 if precision == "fp32" else -15
        axes.annotate(layers, place, (0, rise), textcoords="offset points", ha="center", color=colour)

rivals = {name: point(name, "published") for name in accuracy["published"]}
label = "plain backbones (the paper's accuracy, from its own training)"
axes.plot(*zip(*rivals.values(), strict=True), "s", color="#555", fillstyle="none", label=label)
for name, place in rivals.items():
    axes.annotate(name, place, (0, 7), textcoords="offset points", ha="center", color="#555")
axes.axhline(accuracy["lookup"], color="#999", linestyle=":", label="each word's most frequent tag")

axes.set(xscale="log", ylim=(40, 95), xlabel="Tamil words a second, two cores", ylabel="POS accuracy on Tamil-TTB")
axes.set_xticks([50, 100, 200, 500, 1000, 2000, 5000], ["50", "100", "200", "500", "1,000", "2,000", "5,000"])
axes.spines[["top", "right"]].set_visible(False)
axes.legend(loc="lower left", frameon=False, fontsize=9)
figure.savefig(Path(__file__).parent.parent / "docs" / "speed.png", dpi=110)

"""Draws docs/tree.png: what a Coptic model from `finetune --fields all` makes of one raw sentence.

python tools/draw_tree.py MODEL
"""

import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from matplotlib.font_manager import fontManager

import mtls_hf

TEXT, GLOSS = "ⲁⲡⲣⲱⲙⲉ ⲥⲱⲧⲙ ⲉⲡϣⲁϫⲉ ⲙⲡⲉϥⲥⲟⲛ .", "The man heard his brother's word."
BLUE, GREY = "#0b6e99", "#777777"

(sentence,) = mtls_hf.Tagger.from_pretrained(sys.argv[1]).annotate(TEXT)
fields, coptic = sentence.fields, {"family": ["Noto Sans Coptic", "DejaVu Sans"]}
figure, axes = plt.subplots(figsize=(9, 3.2), layout="constrained")
for place, word in enumerate(sentence.words):
    axes.text(place, -0.5, word, size=16, ha="center", **coptic)
    axes.text(place, -1.0, fields["lemma"][place], size=11, color=GREY, ha="center", **coptic)
    axes.text(place, -1.4, fields["upos"][place], size=9, color=BLUE, ha="center")
    parent = int(fields["head"][place]) - 1
    parent, height = (place, 3.2) if parent < 0 else (parent, 0.55 * abs(parent - place) ** 0.8)
    start = parent + 0.02 * (place - parent)
    axes.plot([start, start, place], [height * (parent == place), height, height], color=BLUE, linewidth=1)
    axes.annotate("", (place, 0), (place, height), arrowprops={"arrowstyle": "-|>", "color": BLUE, "shrinkA": 0})
    axes.text((start + place) / 2, height + 0.07, fields["deprel"][place], size=9, ha="center")
axes.set(xlim=(-0.5, len(sentence.words) - 0.5), ylim=(-1.5, 3.5))
axes.set_title(f"{TEXT}    “{GLOSS}”", **coptic)
axes.axis("off")

with TemporaryDirectory() as folder, zipfile.ZipFile(Path(sys.argv[1], "fonts.zip")) as fonts:
    fontManager.addfont(fonts.extract("NotoSansCoptic-Regular.ttf", folder))
    figure.savefig(Path(__file__).parent.parent / "docs" / "tree.png", dpi=100)

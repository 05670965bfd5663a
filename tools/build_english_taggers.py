"""Trains the two English part-of-speech taggers in mtls_hf/english.

python tools/build_english_taggers.py TREEBANK WORK

TREEBANK holds train.conllu.gz and dev.conllu.gz of UD English-EWT.
"""

import json
import shutil
import sys
from pathlib import Path

from safetensors.torch import load_file, save_file

import mtls_hf

FOLDER = Path(mtls_hf.__file__).parent / "english"
NEGATIONS = {"not", "n't", "n’t", "nt"}


def keep(model: Path, name: str, *others: str) -> None:
    """The weights that were trained, in half precision."""
    (folder := FOLDER / name).mkdir(parents=True, exist_ok=True)
    weights = load_file(model / "model.safetensors")
    own = {key: weight.half() for key, weight in weights.items() if key.startswith(("mtls.context.", "classifier."))}
    save_file(own, folder / "weights.safetensors")
    record = json.loads((model / "training.json").read_bytes())
    record["train"]["name"] = "UD_English-EWT"
    (folder / "training.json").write_text(json.dumps({key: record[key] for key in ("train", "score", "steps")}) + "\n")
    for file in "config.json", *others:
        shutil.copy(model / file, folder)


treebank, work = map(Path, sys.argv[1:])
train, dev = (treebank / f"{split}.conllu.gz" for split in ("train", "dev"))
mtls_hf.finetune(train=train, dev=dev, output=work / "english", fast=True, ablation="no-glyphs", spelling_width=16)
keep(work / "english", "tagger", "splitter.json")

# `to` and `'s` are particles only in English, and would make particles of other languages' adpositions.
sentences = mtls_hf.read_labelled(train)
for sentence in sentences:
    pairs = zip(sentence.words, sentence.tags, strict=True)
    sentence.tags = ["" if tag == "PART" and word.lower() not in NEGATIONS else tag for word, tag in pairs]
settings = {"use_glyphs": False, "use_spelling": False, "context_layers": 0}
mtls_hf.finetune(train=sentences, output=work / "transfer", epochs=2, learning_rate=2e-5, **settings)
keep(work / "transfer", "transfer")

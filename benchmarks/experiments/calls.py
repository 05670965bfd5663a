"""Times each command and each Python call that a user makes, on a small input and on a large one.

python -m benchmarks.experiments.calls DATA WORK

DATA holds treebanks/ and bitext/. It needs Linux and an idle machine. The inputs are Uyghur, on which nothing was
tuned for speed. A call that has a record is skipped.
"""

import argparse
import gzip
import json
import shutil
import sys
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import mtls_hf
from benchmarks.experiments.speed import on_cores
from benchmarks.grid import CALLS_RECORD

LANGUAGE, CORES = "uig", 2
SENTENCES = {"small": 10, "large": 1000}
# `{text}` has a sentence on each line, `{labelled}` is CoNLL-U, and `{new}` is a path that does not exist.
COMMANDS = {
    "finetune --fast --fields all": "--train {labelled} --output {new}",
    "finetune --fields all": "--train {labelled} --output {new}",
    "predict --fast": "{text}",
    "predict": "{text}",
    "predict --model": "{model} {text}",
    "predict --model, labelled file": "{model} {labelled}",
    "evaluate --model": "{model} --data {labelled}",
    "suggest --model": "{model} {text}",
    "export --model": "{model} --output {new}",
    "adapt --fast --model": "{model} --text {text} --output {new}",
    "align --method statistical": "{bitext}",
    "align": "{bitext}",
    "project --fast --fields all": "{bitext}",
    "project --fields all": "{bitext}",
    "search, the first time": "--corpus {corpus} storm",
    "search, again": "--corpus {corpus} storm",
    "inspect": "{text} --picture {new}.png",
    "languages": "",
    "finetune, a missing file": "--train {new}.conllu --output {new}",
}
CALLS = "Tagger.annotate", "pipeline, a list", "pipeline, a dataset"


def write_inputs(data: Path, work: Path, size: str) -> dict[str, Path]:
    files = {
        name: work / f"{size}.{suffix}" for name, suffix in (("text", "txt"), ("labelled", "conllu"), ("bitext", "tsv"))
    }
    blocks = gzip.decompress((data / "treebanks" / LANGUAGE / "train.conllu.gz").read_bytes()).decode().split("\n\n")
    verses = gzip.decompress((data / "bitext" / f"{LANGUAGE}.tsv.gz").read_bytes()).decode().splitlines()
    count = SENTENCES[size]
    files["labelled"].write_text("".join(f"{block}\n\n" for block in blocks[:count]), encoding="utf-8")
    files["bitext"].write_text("".join(f"{verse}\n" for verse in verses[:count]), encoding="utf-8")
    files["text"].write_text("".join(verse.split("\t")[2] + "\n" for verse in verses[:count]), encoding="utf-8")
    files["corpus"] = work / f"{size}-corpus.txt"  # which no earlier run has left in the cache
    files["corpus"].write_text(f"{files['text'].read_text('utf-8')}{time.time()}\n", encoding="utf-8")
    return files


def time_command(name: str, files: dict[str, Path], work: Path) -> float:
    """The whole process. The small parser that it trains is the model of the later commands."""
    new, model = work / "new", work / "model"
    arguments = [
        *name.partition(",")[0].split(),
        *(part.format(**files, new=new, model=model) for part in COMMANDS[name].split()),
    ]
    seconds = on_cores(CORES, "mtls_hf", *arguments, status=2 if "missing" in name else 0)[1]
    if name == next(iter(COMMANDS)):
        shutil.rmtree(model, ignore_errors=True)
        new.rename(model)
    shutil.rmtree(new, ignore_errors=True)
    return seconds


def time_call_here(name: str, model: str, text: str) -> None:
    """Once the model is loaded."""
    lines: Any = Path(text).read_text(encoding="utf-8").splitlines()
    call: Callable[[Any], Any] = mtls_hf.Tagger.from_pretrained(model).annotate
    if name.startswith("pipeline"):
        from datasets import Dataset
        from transformers import pipeline
        from transformers.pipelines.pt_utils import KeyDataset

        call = pipeline("token-classification", model=model)
        lines = KeyDataset(Dataset.from_dict({"text": lines}), "text") if "dataset" in name else lines
    call(["warm up"])
    started = time.perf_counter()
    deque(call(lines), maxlen=0)
    print(time.perf_counter() - started)


def time_call(name: str, files: dict[str, Path], work: Path) -> float:
    return float(on_cores(CORES, "benchmarks.experiments.calls", "--run", name, work / "model", files["text"])[0])


def main() -> None:
    if sys.argv[1:2] == ["--run"]:
        time_call_here(*sys.argv[2:])
        return
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--record", type=Path, default=CALLS_RECORD)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    record = json.loads(options.record.read_bytes()) if options.record.exists() else {}
    inputs = {size: write_inputs(options.data, options.work, size) for size in SENTENCES}
    for name in (name for name in (*COMMANDS, *CALLS) if name not in record):
        measure = partial(time_command if name in COMMANDS else time_call, name, work=options.work)
        record[name] = {size: round(measure(files), 3) for size, files in inputs.items()}
        print(name, record[name], flush=True)
        options.record.write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main()

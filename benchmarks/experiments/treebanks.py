"""Trains all fields of a treebank with default settings, and scores them on given words and from running text.

python -m benchmarks.experiments.treebanks DATA WORK --language tam cop --system default fast

DATA holds <language>/{train,dev,test}.conllu.gz, and published.csv with other systems' figures. A run that has a
record is skipped.
"""

import argparse
import csv
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import mtls_hf
from benchmarks.corpora import record_once, show_training_messages
from benchmarks.experiments.accuracy import Runner
from benchmarks.grid import DEFAULT, FAST, SYSTEMS, TREEBANK_RECORDS

_PUBLISHED_SCORES = {"upos": "UPOS", "ufeats": "UFeats", "lemmas": "Lemmas", "uas": "UAS", "las": "LAS"}
_PUBLISHED_SPLITS = {"words": "Words", "sentences": "Sentences"}
_INPUTS = {"gold tokens": "given words", "raw text": "running text"}


def published(data: Path, language: str) -> dict[str, dict[str, dict[str, float]]]:
    """For each input, each system's scores."""
    found: dict[str, dict[str, dict[str, float]]] = {name: {} for name in _INPUTS.values()}
    with (data / "published.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["language"] == language:
                scores = {
                    name: float(row[key]) for key, name in (_PUBLISHED_SPLITS | _PUBLISHED_SCORES).items() if row[key]
                }
                found[_INPUTS[row["input"]]][row["system"]] = scores
    return found


def trained(runner: Runner, system: str, language: str) -> tuple[Path, dict[str, Any]]:
    train, dev = (runner.data / language / f"{split}.conllu.gz" for split in ("train", "dev"))
    options = {"train": train, "dev": dev, "fields": "all", **SYSTEMS[system]}
    return runner.once(f"treebank_{system}_{language}", mtls_hf.finetune, **options)


def run(runner: Runner, system: str, language: str) -> dict[str, Any]:
    (folder, training), test = trained(runner, system, language), runner.data / language / "test.conllu.gz"
    given, split = (mtls_hf.evaluate(folder, test, from_text=from_text) for from_text in (False, True))
    scores = {
        "given words": given["scores"],
        "running text": {"Words": split["word_f1"], "Sentences": split["sentence_f1"], **split["scores"]},
    }
    scores["given words, exact"] = mtls_hf.evaluate(folder, test, int8=False)["scores"]
    peers = published(runner.data, language)
    return {"system": system, "language": language, "scores": scores, "published": peers, "training": training}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="for the trained models")
    parser.add_argument("--language", nargs="+", help="default: all that DATA has")
    parser.add_argument("--system", nargs="+", choices=[DEFAULT, FAST], default=[DEFAULT])
    parser.add_argument("--records", type=Path, default=TREEBANK_RECORDS)
    options = parser.parse_args(arguments)
    for folder in (options.work, options.records):
        folder.mkdir(parents=True, exist_ok=True)
    languages = options.language or sorted(path.name for path in options.data.iterdir() if path.is_dir())
    runner = Runner(options.data, options.work)
    for system, language in product(options.system, languages):
        record_once(options.records / f"{system}_{language}.json", partial(run, runner, system, language), "scores")


if __name__ == "__main__":
    show_training_messages()
    main()

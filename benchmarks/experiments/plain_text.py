"""Measures how much of the default parser's lead a `--fast` student gains from plain text.

python -m benchmarks.experiments.plain_text DATA WORK --language tam

DATA holds treebanks/, bitext/ and ner/. WORK is that of treebanks.py, whose default parser is the teacher.
The text is that of speed.py. A run that has a record is skipped.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import mtls_hf
from benchmarks.corpora import record_once, show_training_messages
from benchmarks.experiments.accuracy import Runner
from benchmarks.experiments.speed import LANGUAGES, WORDS, write_text
from benchmarks.experiments.treebanks import trained
from benchmarks.grid import DEFAULT, TEXT_RECORDS


def run(data: Path, work: Path, language: str) -> dict[str, Any]:
    runner, text = Runner(data / "treebanks", work), write_text(data, work, language, WORDS)
    train, dev, test = (runner.data / language / f"{split}.conllu.gz" for split in ("train", "dev", "test"))
    options = {"model": trained(runner, DEFAULT, language)[0], "text": text, "train": train, "dev": dev, "fast": True}
    student, training = runner.once(f"student_{language}", mtls_hf.adapt, **options)
    return {"language": language, "scores": mtls_hf.evaluate(student, test)["scores"], "training": training}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="for the trained models")
    parser.add_argument("--language", nargs="+", default=LANGUAGES)
    parser.add_argument("--records", type=Path, default=TEXT_RECORDS)
    options = parser.parse_args(arguments)
    for folder in (options.work, options.records):
        folder.mkdir(parents=True, exist_ok=True)
    for language in options.language:
        record_once(options.records / f"{language}.json", partial(run, options.data, options.work, language), "scores")


if __name__ == "__main__":
    show_training_messages()
    main()

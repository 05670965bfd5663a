"""Measures each step of building a corpus. docs/results/correcting.md has the method.

python -m benchmarks.experiments.correcting DATA WORK --step suggest --language eus mlt --seed 0 1 2

DATA is that of accuracy.py, whose taggers in WORK are reused. A run that has a record is skipped.
"""

import argparse
import shutil
from collections import Counter, defaultdict
from functools import partial
from itertools import accumulate, product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import mtls_hf
from benchmarks.corpora import (
    current_commit,
    few_sentences,
    read_split,
    record_once,
    show_training_messages,
    split_path,
)
from benchmarks.experiments.accuracy import Runner
from benchmarks.grid import CORRECTING_RECORDS, DEFAULT, FAST, SYSTEMS, Cell
from mtls_hf import Sentence
from mtls_hf.commands.suggest.selection import choose_sentences
from mtls_hf.commands.suggest.suggestion import doubts_about

FIRST_WORDS, CHOSEN_WORDS, RANDOM_WORDS = 500, (1500, 3000), (3000, 4000)
SWAPPED_SHARE, LISTED_DOUBTS = 0.02, 50
CORRECTED_SENTENCES = 20


class Steps:
    def __init__(self, runner: Runner, system: str, language: str, seed: int, split: str, scratch: Path) -> None:
        self.runner, self.cell, self.scratch = runner, Cell("pos", "fine-tune", system, language, seed), scratch
        self.train, self.dev = (read_split(runner.data, "pos", language, name) for name in ("train", "dev"))
        self.scored, self.random = split_path(runner.data, "pos", language, split), Random(seed)

    def _trained(self, **options: Any) -> tuple[Path, dict[str, Any]]:
        shutil.rmtree(output := self.scratch / "model", ignore_errors=True)
        start = {} if "model" in options else SYSTEMS[self.cell.system]
        return output, mtls_hf.finetune(output=output, seed=self.cell.seed, **start, **options)

    def _score(self, model: Path) -> float:
        return mtls_hf.evaluate(model, self.scored)["score"]

    def calibration(self) -> dict[str, Any]:
        result = mtls_hf.evaluate(self.runner.tagger(self.cell)[0], self.scored)
        return {name: result[name] for name in ("score", "calibration_error")}

    def suggest(self) -> dict[str, Any]:
        """The treebank's labels stand in for a corrector. Each round trains anew, on all that is labelled."""
        pool = self.random.sample(self.train, len(self.train))
        by_chance = {words: self._score(self._trained(train=_first(pool, words))[0]) for words in RANDOM_WORDS}
        labelled = _first(pool, FIRST_WORDS)
        for words in CHOSEN_WORDS:
            rest = [sentence for sentence in pool if sentence not in labelled]
            labelled = _first([*labelled, *_suggested(self._trained(train=labelled)[0], rest, words // 2)], words)
        return {"score": self._score(self._trained(train=labelled)[0]), "random": by_chance}

    def doubts(self) -> dict[str, Any]:
        """The tagger is trained on the spoilt file itself, as a user's would be."""
        rows = [row for one in self.train for row in [*map(list, zip(one.words, one.tags, strict=True)), []]]
        tags = {line: row[1] for line, row in enumerate(rows, 1) if row}
        swapped, others = self.random.sample([*tags], round(SWAPPED_SHARE * len(tags))), [*tags.values()]
        for line in swapped:
            while rows[line - 1][1] == tags[line]:
                rows[line - 1][1] = self.random.choice(others)
        (file := self.scratch / "spoilt.txt").write_text("\n".join(map("\t".join, rows)), encoding="utf-8")
        table = mtls_hf.suggest(self._trained(train=file)[0], file, doubts=True, count=LISTED_DOUBTS)
        found = [int(row.split("\t")[1]) for row in "".join(table).splitlines()[1:]]
        return {"score": 100 * len({*found} & {*swapped}) / LISTED_DOUBTS, "swapped": len(swapped)}

    def corrections(self) -> dict[str, Any]:
        """Random dev sentences, and those that `suggest` picks there."""
        start = self.runner.tagger(self.cell._replace(seed=0))[0]
        pool = self.random.sample(self.dev, len(self.dev) // 2)
        runs = []
        for sentences in pool[:CORRECTED_SENTENCES], _suggested(start, pool, CORRECTED_SENTENCES):
            folder, record = self._trained(model=start, train=sentences)
            runs.append({"score": self._score(folder), **record["corrections"]})
        return {"score": self._score(start), "runs": runs}

    def lexicon(self) -> dict[str, Any]:
        """The list has the words of train, each with its tags there in order of frequency."""
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for sentence in self.train:
            for word, tag in zip(sentence.words, sentence.tags, strict=True):
                counts[word][tag] += 1
        rows = (f"{word}\t{' '.join(tag for tag, _ in tags.most_common())}\n" for word, tags in counts.items())
        (file := self.scratch / "list.tsv").write_text("".join(rows), encoding="utf-8")
        few = few_sentences(self.train, self.cell._replace(setting="50-sentences"))
        result = mtls_hf.evaluate(self._trained(lexicon=file)[0], self.scored)
        return {
            "score": result["score"],
            "lookup": result["baseline"],
            "few": self._score(self._trained(train=few)[0]),
            "both": self._score(self._trained(train=few, lexicon=file)[0]),
        }


def _suggested(model: Path, pool: list[Sentence], count: int) -> list[Sentence]:
    tagger, texts = mtls_hf.Tagger.from_pretrained(model), [sentence.words for sentence in pool]
    doubts = [own.tolist() for own in doubts_about(tagger, texts, tagger.heads)]
    return [pool[index] for index in choose_sentences(texts, doubts, count, is_known=lambda _: False)]


def _first(sentences: list[Sentence], words: int) -> list[Sentence]:
    totals = accumulate(len(sentence.words) for sentence in sentences)
    return [sentence for sentence, total in zip(sentences, totals, strict=True) if total <= words]


def run(runner: Runner, step: str, system: str, language: str, seed: int, split: str) -> dict[str, Any]:
    with TemporaryDirectory(dir=runner.work) as scratch:
        measured = getattr(Steps(runner, system, language, seed, split, Path(scratch)), step)()
    return {"step": step, "system": system, "language": language, "seed": seed, "commit": current_commit()} | measured


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="for the trained models")
    steps = ["calibration", "suggest", "doubts", "corrections", "lexicon"]
    parser.add_argument("--step", nargs="+", choices=steps, default=steps)
    parser.add_argument("--system", nargs="+", choices=[DEFAULT, FAST], default=[FAST])
    parser.add_argument("--language", nargs="+", default=["eus", "mlt", "tam"])
    parser.add_argument("--seed", nargs="+", type=int, default=[0])
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="dev, to choose settings")
    parser.add_argument("--records", type=Path, default=CORRECTING_RECORDS)
    options = parser.parse_args(arguments)
    for folder in (options.work, options.records):
        folder.mkdir(parents=True, exist_ok=True)
    runner = Runner(options.data, options.work)
    for case in product(options.step, options.system, options.language, options.seed):
        name = "_".join(map(str, case))
        record_once(options.records / f"{name}.json", partial(run, runner, *case, options.split))


if __name__ == "__main__":
    show_training_messages()
    main()

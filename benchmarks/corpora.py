"""What every system of the accuracy benchmark shares: the splits, the samples of a few sentences, and the scoring."""

import json
import logging
import resource
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import transformers

import mtls_hf
from benchmarks.experiments.variations import VARIATIONS, varied
from benchmarks.grid import FEW_SENTENCES, Cell
from mtls_hf.evaluation.metrics import Tags, measure
from mtls_hf.heads.base import Head
from mtls_hf.text.sentence import Sentence

EXTENSIONS = {"pos": "conllu.gz", "ner": "txt.gz"}


def current_commit() -> str:
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.check_output(describe, cwd=Path(mtls_hf.__file__).parent, text=True).strip()


def peak_megabytes() -> int:
    """Of this process so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)


def split_path(data: Path, task: str, language: str, split: str) -> Path:
    return data / task / language / f"{split}.{EXTENSIONS[task]}"


def read_split(data: Path, task: str, language: str, split: str) -> list[Sentence]:
    return mtls_hf.read_labelled(split_path(data, task, language, split))


def few_sentences(train: list[Sentence], cell: Cell) -> list[Sentence]:
    order = np.random.default_rng(cell.seed).permutation(len(train))
    return [train[index] for index in order[: FEW_SENTENCES[cell.setting]]]


def percent(head: Head, gold: Tags, predicted: Tags) -> float:
    return round(100 * measure(head, gold, predicted)[head.metric], 2)


def score_words(
    tag: Callable[[list[list[str]]], list[list[str]]], test: list[Sentence], head: Head, train: list[Sentence] | None
) -> dict[str, Any]:
    """With `train`, also the score on the test sentences that are not in it."""
    distinct = list(dict.fromkeys(tuple(sentence.words) for sentence in test))
    tags_of = dict(zip(distinct, tag(list(map(list, distinct))), strict=True))
    gold, predicted = [sentence.tags for sentence in test], [tags_of[tuple(sentence.words)] for sentence in test]
    scores = {"metric": head.metric, "score": percent(head, gold, predicted), "words": sum(map(len, gold))}
    seen = {tuple(sentence.words) for sentence in train or ()}
    if train and (new := [index for index, sentence in enumerate(test) if tuple(sentence.words) not in seen]):
        scores["score_on_new"] = percent(head, [gold[i] for i in new], [predicted[i] for i in new])
    return scores


def score_varied(tag: Callable[[list[list[str]]], list[list[str]]], test: list[Sentence], head: Head) -> dict[str, Any]:
    words, gold = [sentence.words for sentence in test], [sentence.tags for sentence in test]
    scores = {name: percent(head, gold, tag(varied(words, name))) for name in VARIATIONS}
    return {"metric": head.metric, "score": percent(head, gold, tag(words)), "varied": scores}


def record_once(path: Path, run: Callable[[], dict[str, Any]], shown: str = "score") -> None:
    """A run that has a record is skipped."""
    if not path.exists():
        record = run()
        path.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        print(path.stem, record[shown], flush=True)


def show_training_messages() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mtls_hf").setLevel(logging.INFO)
    transformers.logging.disable_progress_bar()

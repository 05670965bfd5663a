"""Trains and scores the systems of the accuracy benchmark that have no network: the CRF and the lookup.

python -m benchmarks.experiments.baselines DATA --task pos --language tam cop

A cell that has a record is skipped. Without options it runs every language of both tasks.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchmarks.corpora import (
    current_commit,
    few_sentences,
    percent,
    read_split,
    record_once,
    score_varied,
    score_words,
)
from benchmarks.grid import BASELINES, CRF, FEW_SENTENCES, LANGUAGES, RECORDS, Cell, cells
from benchmarks.peers import crf
from mtls_hf.evaluation.label_checks import count_tags
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.heads.kinds import tag_head
from mtls_hf.text.fields import decide_field
from mtls_hf.text.sentence import Sentence

Tag = Callable[[Sequence[Sequence[str]]], list[list[str]]]


def train_baseline(system: str, train: list[Sentence]) -> Tag:
    if system == CRF:
        return crf.CRF.train(train).tag
    lookup = Lookup.learn(train)
    return lambda sentences: list(map(lookup.tag, sentences))


def run(data: Path, cell: Cell) -> dict[str, Any]:
    read = partial(read_split, data, cell.task, cell.language)
    train = few_sentences(read("train"), cell) if cell.setting in FEW_SENTENCES else read("train")
    started = time.process_time()
    tag = train_baseline(cell.system, train)
    training = {
        "seconds": round(time.process_time() - started, 2),
        "hardware": f"CPU ({torch.cpu.get_capabilities().get('cpu_name')}, threads: 1, processor time)",
        "train": {"sentences": len(train), "words": sum(len(sentence.words) for sentence in train)},
    }
    head = tag_head(decide_field(count_tags(train)), sorted(count_tags(train)))
    if cell.setting == "fine-tune":
        dev = read("dev")
        training["score"] = percent(head, [s.tags for s in dev], tag([s.words for s in dev]))
    if cell.setting == "varied":
        scores = score_varied(tag, read("test"), head)
    else:
        scores = score_words(tag, read("test"), head, train if cell[:2] == ("ner", "fine-tune") else None)
    about = {"commit": current_commit(), "settings": crf.SETTINGS if cell.system == CRF else {}}
    return cell._asdict() | scores | about | {"training": training}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds <task>/<language>/{train,dev,test}.*")
    parser.add_argument("--task", nargs="+", choices=list(LANGUAGES), default=list(LANGUAGES))
    parser.add_argument("--setting", nargs="+", choices=["fine-tune", "varied", *FEW_SENTENCES], default=["fine-tune"])
    parser.add_argument("--system", nargs="+", choices=BASELINES, default=BASELINES)
    parser.add_argument("--language", nargs="+", choices=sorted({*LANGUAGES["pos"], *LANGUAGES["ner"]}))
    parser.add_argument("--records", type=Path, default=RECORDS)
    options = parser.parse_args(arguments)
    options.records.mkdir(parents=True, exist_ok=True)
    if not (chosen := list(cells(options.task, options.setting, options.system, options.language, [0]))):
        parser.error("no cell has this task, setting and language")
    for cell in chosen:
        record_once(options.records / f"{cell.name}.json", partial(run, options.data, cell))


if __name__ == "__main__":
    main()

"""Finds what holds the `paper` preset back, on a backbone so small that a run takes minutes. See docs/paper.md.

python -m benchmarks.experiments.paper_study DATA WORK

Each variant is pre-trained on English text. Some are then trained on Tamil to convergence, and scored on its dev split.
"""

import argparse
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
import torch.nn.functional as F

import mtls_hf
from benchmarks.corpora import read_split, record_once, show_training_messages, split_path
from benchmarks.experiments.accuracy import Runner
from benchmarks.grid import STUDY_RECORDS
from mtls_hf.model import reader_parts, sentence_reader
from mtls_hf.model.word_vectors import pack_words
from mtls_hf.training.engine.hardware import PRECISION_VARIABLE
from mtls_hf.training.planning import recipes

BACKBONE = "google/bert_uncased_L-2_H-128_A-2"
LANGUAGE = "tam"
PRETRAINING_STEPS, FINETUNING_STEPS = 200, 800
_COMPARED_SENTENCES = 12

Change = Callable[[], AbstractContextManager[Any]]


def _teacher_without_positions() -> AbstractContextManager[Any]:
    original = mtls_hf.TeacherSentences.__init__

    def start(teacher: mtls_hf.TeacherSentences, *arguments: Any) -> None:
        original(teacher, *arguments)
        teacher.embeddings.position_embeddings.weight.data.zero_()

    return patch.object(mtls_hf.TeacherSentences, "__init__", start)


_usual_start: Change = partial(patch.object, sentence_reader, "RESIDUAL_START", 1.0)
_one_rate: Change = partial(patch.object, recipes, "SHORT_PAPER", recipes.SHORT_PAPER._replace(speed_up=1.0))
_brighter_patches: Change = partial(patch.object, reader_parts, "INK", reader_parts.INK / 5)


class Variant(NamedTuple):
    changes: tuple[Change, ...] = ()
    word_positions: bool = False
    batch_size: int = 8
    is_finetuned: bool = False


_USUAL = _usual_start, _one_rate
VARIANTS = {
    "the usual start": Variant(_USUAL, is_finetuned=True),
    "the usual start and higher rates": Variant((_usual_start,)),
    "the usual start and 16 sentences a step": Variant(_USUAL, batch_size=16),
    "the usual start and patches 5 times as strong": Variant((*_USUAL, _brighter_patches)),
    "the usual start and a teacher without positions": Variant((*_USUAL, _teacher_without_positions)),
    "a small start": Variant((_one_rate,)),
    "a small start and higher rates": Variant(is_finetuned=True),
    "the preset, with word positions too": Variant(word_positions=True, is_finetuned=True),
}


@torch.no_grad()
def likeness(folder: Path, sentences: list[mtls_hf.Sentence]) -> float:
    """The mean cosine between the reader's vectors for two words of a sentence."""
    reader = mtls_hf.MTLSModel.from_pretrained(folder).embeddings.reader
    render = mtls_hf.MTLSTokenizer.from_pretrained(folder).word_tokenizer.renderer.render
    means = []
    for words in (sentence.words for sentence in sentences if len(sentence.words) > 1):
        vectors = F.normalize(reader(*pack_words(list(map(render, words))), torch.zeros(len(words))))
        means.append((vectors @ vectors.T)[~torch.eye(len(words), dtype=torch.bool)].mean().item())
    return round(fmean(means), 3)


def run(runner: Runner, name: str, variant: Variant) -> dict[str, Any]:
    start = {"backbone": BACKBONE, "preset": "paper", "word_positions": variant.word_positions}
    budget = {"max_steps": PRETRAINING_STEPS, "batch_size": variant.batch_size}
    files = {split: split_path(runner.data, "pos", LANGUAGE, split) for split in ("train", "dev")}
    with ExitStack() as stack:
        for change in variant.changes:
            stack.enter_context(change())
        text = split_path(runner.data, "pos", "eng", "train")
        folder, pretraining = runner.once(name, mtls_hf.pretrain, text=text, **start, **budget)
        dev = read_split(runner.data, "pos", LANGUAGE, "dev")[:_COMPARED_SENTENCES]
        record = {"variant": name, "likeness": likeness(folder, dev), "pretraining": pretraining}
        if variant.is_finetuned:
            options = {"model": folder, "max_steps": FINETUNING_STEPS, **files}
            record["training"] = runner.once(f"{name}, fine-tuned", mtls_hf.finetune, **options)[1]
    return record


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds pos/<language>/{train,dev}.conllu.gz")
    parser.add_argument("work", type=Path, help="for the trained models")
    parser.add_argument("--records", type=Path, default=STUDY_RECORDS)
    options = parser.parse_args(arguments)
    for folder in (options.work, options.records):
        folder.mkdir(parents=True, exist_ok=True)
    runner = Runner(options.data, options.work)
    for number, (name, variant) in enumerate(VARIANTS.items(), 1):
        record_once(options.records / f"{number}.json", partial(run, runner, name, variant), "likeness")


if __name__ == "__main__":
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # a GPU would get the paper's rates in every variant
    os.environ.setdefault(PRECISION_VARIABLE, "no")  # bf16 is slower for so small a network
    show_training_messages()
    main()

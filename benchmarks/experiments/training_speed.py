"""Times training against plain XLM-R. docs/results/speed.md has the method.

python -m benchmarks.experiments.training_speed TREEBANK --output benchmarks/results/training_speed.json
"""

import argparse
import json
import multiprocessing
import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import transformers

import mtls_hf
from benchmarks import corpora
from mtls_hf.text.fields import UNIVERSAL_TAGS
from mtls_hf.training.engine import loop
from mtls_hf.training.engine.hardware import describe_hardware, make_accelerator
from mtls_hf.training.engine.sampler import Schedule, as_examples
from mtls_hf.training.planning.recipes import COMPACT
from mtls_hf.training.tagger.batches import labelled_batches
from mtls_hf.training.tagger.stages import Stage

CONTESTANTS = {"MTLS": ("bert-base-cased", "tuned"), "XLM-R": ("xlm-roberta-base", "plain")}


def load(name: str) -> mtls_hf.Tagger:
    transformers.logging.disable_progress_bar()
    labels = dict(enumerate(sorted(UNIVERSAL_TAGS)))
    model = mtls_hf.MTLSForTokenClassification.from_backbone(*CONTESTANTS[name], id2label=labels)
    return mtls_hf.Tagger(model, mtls_hf.MTLSTokenizer.from_backbone(*CONTESTANTS[name]))


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def summarise(values: list[float]) -> dict[str, float]:
    return {"median": round(statistics.median(values), 1), "min": round(min(values), 1), "max": round(max(values), 1)}


def make_trainer(name: str, schedule: Schedule) -> Callable[[range], None]:
    """The steps of `finetune`, without its checkpoints."""
    tagger, accelerator = load(name), make_accelerator()

    def batches(step: int) -> list[loop.Batch]:
        return labelled_batches(tagger, schedule.batch(step), accelerator)

    parameters = Stage([], COMPACT.finetuning, 0).weights(tagger.model)
    job = loop.Job(
        name, tagger.model, parameters, COMPACT.finetuning.learning_rate, 1000, 0, batches, save_model=lambda: None
    )
    module, optimizer = loop.prepare(job, accelerator)

    def train(steps: range) -> None:
        for step in steps:
            loop.take_step(job, step, module, optimizer, accelerator)

    return train


def race_training(schedule: Schedule, steps: int, repeats: int) -> dict[str, Any]:
    trainers = {name: make_trainer(name, schedule) for name in CONTESTANTS}
    samples = defaultdict(list)
    for train in trainers.values():
        train(range(1))  # allocates the optimiser's state
    for repeat in range(repeats):
        some_steps = range(1 + repeat * steps, 1 + (repeat + 1) * steps)
        words = sum(len(sentence.words) for step in some_steps for sentence in schedule.batch(step))
        for name, train in trainers.items():
            samples[name].append(words / seconds(train, some_steps))
    return {name: {"words_per_second": summarise(values)} for name, values in samples.items()}


def peak_megabytes(name: str, sentences: list[mtls_hf.Sentence], steps: int) -> int:
    make_trainer(name, Schedule(sentences, COMPACT.finetuning.batch_size, seed=0))(range(steps))
    return corpora.peak_megabytes()


def in_fresh_process(*arguments: Any) -> int:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(peak_megabytes, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", type=Path)
    parser.add_argument("--output", type=Path, help="default: standard output")
    parser.add_argument("--steps", type=int, default=4, help="of training, in each repeat")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    os.environ["ACCELERATE_MIXED_PRECISION"] = "no"  # fp32 on every CPU
    sentences = as_examples(mtls_hf.read_labelled(options.treebank))
    # First, while this process is small: on Linux a child's peak starts at its parent's.
    memory = {name: in_fresh_process(name, sentences, options.steps) for name in CONTESTANTS}
    results = {
        "hardware": describe_hardware(make_accelerator()),
        "settings": {"steps": options.steps, "repeats": options.repeats},
        "training": race_training(
            Schedule(sentences, COMPACT.finetuning.batch_size, seed=0), options.steps, options.repeats
        ),
        "peak_megabytes": memory,
    }
    with options.output.open("w") if options.output else sys.stdout as file:
        print(json.dumps(results, indent=2, ensure_ascii=False), file=file)


if __name__ == "__main__":
    main()

"""Times tagging and training against plain backbones. docs/speed.md has the method and the results.

python benchmarks/speed.py DATA --output benchmarks/results/speed.json

DATA holds `<language>/{train,dev}.conllu.gz` for ell, tam, kor and eng. Run it on an otherwise idle machine.
"""

import argparse
import copy
import json
import multiprocessing
import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import corpora
import transformers

import mtls_hf
from mtls_hf.encode.windows import count_positions
from mtls_hf.inference.int8 import run_in_int8
from mtls_hf.text.fields import UNIVERSAL_TAGS
from mtls_hf.training import loop
from mtls_hf.training.hardware import describe_hardware, make_accelerator
from mtls_hf.training.recipes import COMPACT
from mtls_hf.training.schedule import Schedule, as_examples, sample_words
from mtls_hf.training.tagger_job import labelled_batches, trained_parameters


class Contestant(NamedTuple):
    backbone: str
    preset: str = "plain"
    layers: int = 12
    int8: bool = False


CONTESTANTS = {
    "MTLS": Contestant("bert-base-cased", "default"),
    "MTLS, 6 layers": Contestant("bert-base-cased", "default", 6),
    "MTLS, 4 layers": Contestant("bert-base-cased", "default", 4),
    "MTLS, int8": Contestant("bert-base-cased", "default", int8=True),
    "MTLS, 6 layers, int8": Contestant("bert-base-cased", "default", 6, int8=True),
    "MTLS, 4 layers, int8": Contestant("bert-base-cased", "default", 4, int8=True),
    "BERT": Contestant("bert-base-cased"),
    "RoBERTa": Contestant("roberta-base"),
    "mBERT": Contestant("bert-base-multilingual-cased"),
    "XLM-R": Contestant("xlm-roberta-base"),
}
RACES = {
    "tam": list(CONTESTANTS),
    "ell": ["MTLS", "BERT", "mBERT"],
    "kor": ["MTLS", "mBERT", "XLM-R"],
    "eng": ["MTLS", "BERT"],
}
TRAINING_RACE = ["MTLS", "XLM-R"]


@cache
def load(name: str) -> mtls_hf.Tagger:
    """With an untrained head, since the weights' values do not change the work done."""
    transformers.logging.disable_progress_bar()
    backbone, preset, layers, int8 = CONTESTANTS[name]
    labels = dict(enumerate(sorted(UNIVERSAL_TAGS)))
    model = mtls_hf.MTLSForTokenClassification.from_backbone(backbone, preset, layers, id2label=labels)
    if int8:
        run_in_int8(model.mtls.encoder)
    tagger = mtls_hf.Tagger(model, mtls_hf.MTLSTokenizer.from_backbone(backbone, preset))
    tagger.tag([["warm", "up"] * 20] * 4)
    return tagger


def empty_caches(tagger: mtls_hf.Tagger) -> None:
    tagger.processor = copy.deepcopy(tagger.processor)  # a copy has no cached words or patches
    if reader := tagger.model.mtls.embeddings.reader:
        reader.cache.clear()


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def summarise(values: list[float]) -> dict[str, float]:
    return {"median": round(statistics.median(values), 1), "min": round(min(values), 1), "max": round(max(values), 1)}


def time_tagging(tagger: mtls_hf.Tagger, words: list[list[str]]) -> dict[str, float]:
    encoder, clock = tagger.model.mtls.encoder, []
    hooks = [
        encoder.register_forward_pre_hook(lambda *_: clock.append(-time.perf_counter())),
        encoder.register_forward_hook(lambda *_: clock.append(time.perf_counter())),
    ]
    total = seconds(tagger.tag, words)
    for hook in hooks:
        hook.remove()
    return {"words_per_second": sum(map(len, words)) / total, "percent_outside_layers": 100 * (1 - sum(clock) / total)}


def positions_per_word(tagger: mtls_hf.Tagger, sentences: list[mtls_hf.Sentence]) -> float:
    words = [sentence.words for sentence in sentences]
    positions = count_positions(tagger.processor.word_tokenizer, words, tagger.model.config.position_limit)
    return round(positions / sum(len(sentence.words) for sentence in sentences), 2)


def race_tagging(names: list[str], sentences: list[mtls_hf.Sentence], repeats: int) -> dict[str, Any]:
    words = [sentence.words for sentence in sentences]
    samples: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in names}
    for _ in range(repeats):
        for name in names:
            empty_caches(load(name))
            for cache_state in ("cold", "warm") if name == "MTLS" else ("cold",):
                for measure, value in time_tagging(load(name), words).items():
                    samples[name][f"{cache_state}_{measure}"].append(value)
    return {
        name: {measure: summarise(values) for measure, values in samples[name].items()}
        | {"positions_per_word": positions_per_word(load(name), sentences)}
        for name in names
    }


def make_trainer(name: str, schedule: Schedule) -> Callable[[range], None]:
    """The steps of `finetune`, without its checkpoints."""
    tagger, accelerator = load(name), make_accelerator()

    def batches(step: int) -> list[loop.Batch]:
        return labelled_batches(tagger, schedule.batch(step), accelerator)

    parameters = trained_parameters(tagger.model)
    job = loop.Job(
        name, tagger.model, parameters, COMPACT.finetuning.learning_rate, 1000, 0, batches, save_model=lambda: None
    )
    module, optimizer = loop.prepare(job, accelerator)

    def train(steps: range) -> None:
        for step in steps:
            loop.take_step(job, step, module, optimizer, accelerator)

    return train


def race_training(schedule: Schedule, steps: int, repeats: int) -> dict[str, Any]:
    trainers = {name: make_trainer(name, schedule) for name in TRAINING_RACE}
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
    """Of tagging the sentences, or of so many training steps on them."""
    if steps:
        make_trainer(name, Schedule(sentences, COMPACT.finetuning.batch_size, seed=0))(range(steps))
    else:
        load(name).tag([sentence.words for sentence in sentences])
    return corpora.peak_megabytes()


def in_fresh_process(*arguments: Any) -> int:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(peak_megabytes, *arguments).result()


def time_processor(sentences: list[mtls_hf.Sentence], repeats: int) -> dict[str, Any]:
    """From words to padded tensors, 32 sentences a call in the file's order. It uses one core."""
    words = [sentence.words for sentence in sentences]
    count, tagger, samples = sum(map(len, words)), load("MTLS"), defaultdict(list)

    def encode() -> None:
        for start in range(0, len(words), 32):
            tagger.processor(words[start : start + 32], is_split_into_words=True, padding=True, return_tensors="pt")

    for _ in range(repeats):
        empty_caches(tagger)
        for cache_state in ("cold", "warm"):
            samples[f"{cache_state}_words_per_second"].append(count / seconds(encode))
    return {"words": count} | {measure: summarise(values) for measure, values in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, help="default: standard output")
    parser.add_argument("--words", type=int, default=1200, help="tagged in each language")
    parser.add_argument("--steps", type=int, default=4, help="of training, in each repeat")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    os.environ["ACCELERATE_MIXED_PRECISION"] = "no"  # fp32 on every CPU
    train = {language: mtls_hf.read_labelled(options.data / language / "train.conllu.gz") for language in RACES}
    samples = {
        language: sample_words(mtls_hf.read_labelled(options.data / language / "dev.conllu.gz"), options.words)
        for language in RACES
    }
    tamil = as_examples(train["tam"])

    # First, while this process is small: on Linux a child's peak starts at its parent's.
    memory = {
        "tagging": {name: in_fresh_process(name, samples["tam"], 0) for name in TRAINING_RACE},
        "training": {name: in_fresh_process(name, tamil, options.steps) for name in TRAINING_RACE},
    }
    repeats = dict.fromkeys(RACES, options.repeats) | {"eng": 3 * options.repeats}  # the closest race, and the cheapest
    results = {
        "hardware": describe_hardware(make_accelerator()),
        "settings": {"words": options.words, "steps": options.steps, "repeats": options.repeats},
        "processor": {language: time_processor(train[language], options.repeats) for language in RACES},
        "tagging": {
            language: race_tagging(RACES[language], samples[language], repeats[language]) for language in RACES
        },
        "training": race_training(
            Schedule(tamil, COMPACT.finetuning.batch_size, seed=0), options.steps, options.repeats
        ),
        "peak_megabytes": memory,
    }
    with options.output.open("w") if options.output else sys.stdout as file:
        print(json.dumps(results, indent=2, ensure_ascii=False), file=file)


if __name__ == "__main__":
    main()

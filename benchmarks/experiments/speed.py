"""Races mtls-hf against UDPipe 1, spaCy, a CRF and plain backbones. docs/results/speed.md has the method.

python -m benchmarks.experiments.speed DATA WORK

DATA holds treebanks/, bitext/ and ner/. WORK keeps the models. It needs Linux, the `speed` extra and an idle machine.
A race adds its runs to the record, so repeating the command adds repeats.
"""

import argparse
import gzip
import json
import os
import re
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from itertools import accumulate, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import mtls_hf
from benchmarks.grid import SPEED_RECORD
from benchmarks.peers.contestants import PARSERS, TAGGERS, Contestant

LANGUAGES = ("tam", "kor", "ell")
WORDS, FEWER_WORDS = 200_000, 2500  # the latter for the models that have a backbone


class Race(NamedTuple):
    contestants: dict[str, list[str]]  # by language
    is_parsing: bool = False
    words: int = WORDS
    cores: int = 1


def _everywhere(*names: str) -> dict[str, list[str]]:
    return {language: list(names) for language in LANGUAGES}


_BACKBONES = ["backbone", "backbone, int8", "backbone, 4 layers", "backbone, 4 layers, int8", "BERT"]
RACES = {
    "tags": Race(_everywhere("fast", "fast, exact", "CRF", "UDPipe 1", "spaCy")),
    "treebank": Race(_everywhere(*PARSERS), is_parsing=True),
    "default": Race(_everywhere("default", "default, exact", "XLM-R"), words=FEWER_WORDS),
    "paper": Race({"tam": ["paper"]}, words=FEWER_WORDS // 2),
    "tags, two cores": Race(_everywhere("fast"), cores=2),
    "treebank, two cores": Race(_everywhere("fast"), is_parsing=True, cores=2),
    "default, two cores": Race(_everywhere("default"), words=FEWER_WORDS, cores=2),
    "backbone": Race({"tam": _BACKBONES, "eng": ["backbone", "BERT"]}, words=FEWER_WORDS // 2),
}
ACCURACY = "accuracy"


def text_lines(data: Path, language: str) -> Iterator[str]:
    """The New Testament, and then sentences of Wikipedia, since it has too few words."""
    bible = data / "bitext" / f"{'tam' if language == 'eng' else language}.tsv.gz"
    with gzip.open(bible, "rt", encoding="utf-8") as rows:
        yield from (row.rstrip("\n").split("\t")[1 if language == "eng" else 2] for row in rows)
    for split in ("train", "dev", "test"):
        yield from (" ".join(one.words) for one in mtls_hf.read_labelled(data / "ner" / language / f"{split}.txt.gz"))


def write_text(data: Path, work: Path, language: str, size: int) -> Path:
    """Lines without repeats, and beside them their words by Unicode's rules."""
    if not (file := work / f"text-{language}-{size}.txt").exists():
        lines = list(dict.fromkeys(text_lines(data, language)))
        split = mtls_hf.MTLSTokenizer.from_backbone(None, "fast").splitter.split_many(lines)
        words = [[word.text for token in tokens for word in token.words] for tokens in split]
        kept = len(list(takewhile(lambda before: before < size, accumulate(map(len, words), initial=0))))
        file.with_suffix(".json").write_text(json.dumps(words[:kept]))
        file.write_text("".join(f"{line}\n" for line in lines[:kept]), encoding="utf-8")
    return file


def made(contestant: Contestant, data: Path, work: Path, language: str) -> Path:
    if not (model := work / contestant.model.format(language)).exists():
        contestant.make(data / "treebanks" / language / "train.conllu.gz", model)
    return model


def run_here(race: str, name: str, model: str, text: str) -> None:
    """Prints the record of one run. The model is loaded before the clock starts, but has seen none of the text."""
    is_parsing, words = RACES[race].is_parsing, json.loads(Path(text).with_suffix(".json").read_bytes())
    count, given = sum(map(len, words)), Path(text) if is_parsing else words
    del words
    run = (PARSERS if is_parsing else TAGGERS)[name].load(Path(model))
    if not is_parsing:
        run([["warm", "up"] * 20] * 4)  # which reads a backbone's weights from the disk
    started = time.perf_counter()
    deque(run(given), maxlen=0)
    seconds = time.perf_counter() - started
    print(json.dumps({"words": count, "per_second": round(count / seconds)}))


def on_cores(cores: int, *command: Any, status: int = 0) -> tuple[str, float, int]:
    """A fresh process's output, seconds and peak megabytes."""
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), str(cores))
    command = ("taskset", "-c", chosen, sys.executable, "-c", _REPORTING_PEAK, *map(str, command))
    started = time.perf_counter()
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", env=os.environ | threads
    )
    if done.returncode != status:
        raise RuntimeError(done.stderr)
    return done.stdout, time.perf_counter() - started, int(re.findall(r"VmHWM:\s*(\d+)", done.stderr)[-1]) // 1024


# `ru_maxrss` would start at this process's peak.
_REPORTING_PEAK = f"""
import atexit, runpy, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
del sys.argv[0]
runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
"""


def runs(name: str, data: Path, work: Path) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each language, contestant and run, in turns."""
    if name == ACCURACY:
        yield from _peer_accuracies(data, work)
        return
    race = RACES[name]
    for language, names in race.contestants.items():
        text = write_text(data, work, language, race.words)
        for own in names:
            model = made((PARSERS if race.is_parsing else TAGGERS)[own], data, work, language)
            output, _, megabytes = on_cores(race.cores, "benchmarks.experiments.speed", "--run", name, own, model, text)
            yield language, own, json.loads(output) | {"megabytes": megabytes}


def _peer_accuracies(data: Path, work: Path) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """On Tamil, for the plot. The other systems have theirs from accuracy.py."""
    test = mtls_hf.read_labelled(data / "treebanks" / "tam" / "test.conllu.gz")
    for name in "UDPipe 1", "spaCy":
        tags = TAGGERS[name].load(made(TAGGERS[name], data, work, "tam"))([sentence.words for sentence in test])
        right = [
            a == b for sentence, own in zip(test, tags, strict=True) for a, b in zip(sentence.tags, own, strict=True)
        ]
        yield "tam", name, {"score": round(100 * sum(right) / len(right), 2)}


def main() -> None:
    if sys.argv[1:2] == ["--run"]:
        run_here(*sys.argv[2:])
        return
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--race", nargs="+", choices=[*RACES, ACCURACY], default=[*RACES, ACCURACY])
    parser.add_argument("--record", type=Path, default=SPEED_RECORD)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    record = json.loads(options.record.read_bytes()) if options.record.exists() else {}
    for race in options.race:
        for language, name, run in runs(race, options.data, options.work):
            print(race, language, name, run, flush=True)
            record.setdefault(race, {}).setdefault(language, {}).setdefault(name, []).append(run)
            options.record.write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main()

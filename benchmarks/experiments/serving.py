"""Compares `serve`, under eight clients at once, with `predict`. docs/serving.md has the results.

python -m benchmarks.experiments.serving TEXT --fast --language fra

TEXT has a sentence on each line. Speeds are words for each second of CPU time, which holds on a busy machine too.
Each run has a fresh server, which has loaded its model but has seen none of the text.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil

import mtls_hf
from mtls_hf.tagger.choosing import open_taggers

CLIENTS = 8
_WARM_UP = "Warm up."
_open = build_opener(ProxyHandler({})).open


def process(url: str, text: str) -> bytes:
    form = {"data": text, "tokenizer": "", "tagger": "", "parser": ""}
    return _open(f"{url}process", urlencode(form).encode()).read()


def annotate(url: str, text: str) -> bytes:
    return _open(f"{url}annotate", json.dumps({"texts": [text]}).encode()).read()


def predicted(options: argparse.Namespace, format: str) -> tuple[str, float]:
    """The output, and its seconds without those of loading."""
    tagger = open_taggers(options.model, language=options.language, fast=options.fast).for_language(options.language)
    list(mtls_hf.predict(tagger, sentence=_WARM_UP))
    started = time.process_time()
    return "".join(mtls_hf.predict(tagger, options.text, output_format=format)), time.process_time() - started


@contextmanager
def running(options: list[str]) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "mtls_hf", "serve", "--port", "0", *options]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line))), server
        finally:
            server.terminate()


def served(options: list[str], ask: Callable[[str, str], bytes], texts: list[str]) -> dict[str, Any]:
    with running(options) as (url, server), ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(partial(ask, url), [_WARM_UP] * 2 * CLIENTS))
        processes = [server, *server.children(recursive=True)]
        before = sum(sum(one.cpu_times()[:2]) for one in processes)
        answers = list(clients.map(partial(ask, url), texts))
        seconds = sum(sum(one.cpu_times()[:2]) for one in processes) - before
        megabytes = sum(one.memory_info().rss for one in processes) // 10**6
        is_same = all(ask(url, text) == answer for text, answer in zip(texts[:CLIENTS], answers, strict=False))
    return {"seconds": seconds, "megabytes": megabytes, "same as alone": is_same}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("--model", help="a parser; default: the ready model")
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--language")
    parser.add_argument("--workers", default="1")
    parser.add_argument("--sentences", type=int, nargs="+", default=[1, 10, 100], help="in a request")
    options = parser.parse_args()
    given = {name: getattr(options, name) for name in ("model", "language", "workers")}
    arguments = [f"--{name}={value}" for name, value in given.items() if value] + ["--fast"] * options.fast
    lines = options.text.read_text(encoding="utf-8").splitlines(keepends=True)
    usual = {}
    for format in ("conllu", "jsonl"):  # the latter has scores, as /annotate does
        with ProcessPoolExecutor(1) as fresh:  # whose caches of words are empty
            usual[format] = fresh.submit(predicted, options, format).result()
    words = len(re.findall(r"^\d+\t", usual["conllu"][0], re.MULTILINE))
    for ask, format in ((process, "conllu"), (annotate, "jsonl")):
        seconds = usual[format][1]
        print(f"predict to {format}: {words:,} words, {words / seconds:,.0f} a second", flush=True)
        for size in options.sentences:
            run = served(arguments, ask, ["".join(lines[start : start + size]) for start in range(0, len(lines), size)])
            own = run.pop("seconds")
            print(f"/{ask.__name__}, {size} in a request: {words / own:,.0f} a second, {seconds / own:.0%}", run)


if __name__ == "__main__":
    main()

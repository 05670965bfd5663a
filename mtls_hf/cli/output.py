"""Runs each subcommand's call and prints its result on standard output."""

import io
import json
import os
import re
import stat
import sys
from pathlib import Path
from typing import Any

import mtls_hf
from mtls_hf.cli.inspection_report import report
from mtls_hf.errors import MTLSError
from mtls_hf.runtime.cores import usable_workers

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")
_METRIC_NAMES = {"accuracy": "accuracy", "f1": "entity F1"}


def prepare_streams() -> None:
    """UTF-8 whatever the locale, and line endings untouched, so that a labelled file comes back byte for byte."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")


def as_text(text: str) -> str:
    """Spells out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def _print_once(text: str) -> None:
    if os.environ.get("RANK", "0") == "0":  # under `accelerate launch` every process gets here
        print(as_text(text))


def _score_line(name: str, result: dict[str, Any]) -> str:
    baseline = "unknown without --train" if result["baseline"] is None else f"{result['baseline']:.2f}"
    return f"{name} {result['score']:.2f} (most-frequent-tag baseline {baseline})"


def _field_lines(result: dict[str, Any]) -> str:
    return "".join(f"\n  {name:<8}{score:6.2f}" for name, score in result.get("scores", {}).items())


def run_pretrain(**options: Any) -> None:
    record = mtls_hf.pretrain(**options)
    _print_once(
        f"Saved to {options['output']} after {record['steps']:,} steps. "
        f"Mean cosine with the backbone's embeddings: {record['cosine']:.2f}"
    )


def run_finetune(**options: Any) -> None:
    record = mtls_hf.finetune(**options)
    if options["dry_run"]:
        _print_once(record["description"])
        return
    _print_once(f"Saved to {options['output']}: step {record['best_step']:,} of {record['steps']:,}.")
    if record["score"] is not None:
        _print_once(
            _score_line(
                f"{'Held-back' if record.get('held_back') else 'Dev'} {_METRIC_NAMES[record['metric']]}", record
            )
            + _field_lines(record)
        )


def run_adapt(**options: Any) -> None:
    record = mtls_hf.adapt(**options)
    _print_once(f"Saved to {options['output']} after {record['steps']:,} steps on {record['train']['words']:,} words.")


def run_evaluate(as_json: bool, **options: Any) -> None:
    result = mtls_hf.evaluate(**options)
    if as_json:
        print(json.dumps(result))
        return
    name = _METRIC_NAMES[result["metric"]]
    if options["from_text"]:
        name = f"From text: word F1 {result['word_f1']:.2f}, sentence F1 {result['sentence_f1']:.2f}, F1"
    print(as_text(f"{_score_line(name, result)} on {result['words']:,} words{_field_lines(result)}"))


def run_predict(file: str | None, **options: Any) -> None:
    file = None if file == "-" else file
    _check_output_is_not_input(file)
    if file is None and sys.stdin.isatty():
        options["format"] = options["format"] or "text"  # a typed line is answered at once, whatever it holds
        options["chunk_words"] = 1
    is_shown = sys.stdout.isatty()
    options.setdefault("workers", usable_workers())
    for text in mtls_hf.predict(file=file, **options):
        sys.stdout.write(as_text(text) if is_shown else text)
        sys.stdout.flush()  # another program may be waiting for it


def _check_output_is_not_input(file: str | None) -> None:
    """Under `predict f >> f`, the command would read its own output until the disk is full."""
    try:
        output = os.fstat(sys.stdout.fileno())
        source = os.fstat(sys.stdin.fileno()) if file is None else Path(file).stat()
    except (OSError, ValueError):  # a stream that is no file, or a fault that reading will name
        return
    if stat.S_ISREG(output.st_mode) and os.path.samestat(output, source):
        raise MTLSError(f"{file or 'standard input'} is both the input and the output. Write to another file.")


def run_export(**options: Any) -> None:
    mtls_hf.export(**options)
    _print_once(f"Exported to {options['output']}.")


def run_inspect(file: str | None, as_json: bool, **options: Any) -> None:
    result = mtls_hf.inspect(None if file == "-" else file, **options)
    print(json.dumps(result) if as_json else as_text("\n".join(report(result))))


def run_demo(**options: Any) -> None:
    result = mtls_hf.demo(**options)
    ours, plain = result["default"], result["plain"]
    print(f"Test sentences from {result['data']}. A * marks a tag that differs from the corpus's.")
    for index, sentence in enumerate(result["sentences"]):
        print()
        for name, run in (("MTLS ", ours), ("plain", plain)):
            tagged = zip(sentence.words, run["examples"][index], sentence.tags, strict=True)
            print(name, *(f"{word}/{tag}{'*' * (tag != right)}" for word, tag, right in tagged))
    print(f"\nAccuracy on {ours['words']:,} test words, from {ours['train']['words']:,} training words,")
    print(f"on {ours['hardware']}. The plain backbone is {result['layers']} layers of {result['backbone']}.\n")
    for name, run in (("MTLS", ours), ("plain backbone", plain)):
        print(f"  {name:<19}{run['score']:6.2f}  ({run['steps']:,} steps in {run['seconds']} s)")
    print(f"  most frequent tag  {ours['baseline']:6.2f}")

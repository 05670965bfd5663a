"""Runs each subcommand's call and prints its result on standard output."""

import io
import json
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import mtls_hf
from mtls_hf.cli import inspection_report, language_report, score_report
from mtls_hf.errors import MTLSError, as_text
from mtls_hf.onnx.cores import usable_workers


def prepare_streams() -> None:
    """UTF-8 whatever the locale, and line endings untouched, so that a labelled file comes back byte for byte."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")


def _print_once(text: str) -> None:
    if os.environ.get("RANK", "0") == "0":  # under `accelerate launch` every process gets here
        print(as_text(text))


def _write(texts: Iterable[str]) -> None:
    is_shown = sys.stdout.isatty()
    for text in texts:
        sys.stdout.write(as_text(text) if is_shown else text)
        sys.stdout.flush()  # another program may be waiting for it


def _with_output(results: Callable[..., Iterator[str]]) -> Callable[..., None]:
    """Adds `--output`, whose name is checked before the work starts."""

    def run(output: str | None, **options: Any) -> None:
        from mtls_hf.data.writing.new_files import write_new  # here, so that `--help` is quick

        if output is None:
            _write(results(**options))
        else:
            _print_once(f"Wrote {write_new(output, results(**options))}.")

    return run


def run_pretrain(**options: Any) -> None:
    record = mtls_hf.pretrain(**options)
    cosine = f" Mean cosine with the backbone's embeddings: {record['cosine']:.2f}" if "cosine" in record else ""
    _print_once(f"Saved to {options['output']} after {record['steps']:,} steps.{cosine}")


def run_finetune(**options: Any) -> None:
    record = mtls_hf.finetune(**options)
    if options["dry_run"]:
        _print_once(record["description"])
        return
    if record.get("tuned_layers") and not record["best_step"]:
        _print_once("Tuning did not raise the dev score, so the backbone is left as it was.")
    _print_once(f"Saved to {options['output']}: step {record['best_step']:,} of {record['steps']:,}.")
    if counts := record.get("corrections"):
        _print_once(f"It got {counts['mistakes']:,} of these labels wrong before, and {counts['left']:,} now.")
    for code, scores in record.get("languages", {}).items():
        if scores:
            _print_once(f"Dev scores of {code}: " + ", ".join(f"{name} {score:.2f}" for name, score in scores.items()))
    _print_scores(record)


def _print_scores(record: dict[str, Any]) -> None:
    if agreement := record.get("agreement"):
        figures = ", ".join(f"{name} {score:.2f}" for name, score in agreement.items())
        _print_once(f"It agrees with its teacher on held-back text: {figures}")
    if record["score"] is not None:
        name = f"{'Held-back' if record.get('held_back') else 'Dev'} {score_report.METRIC_NAMES[record['metric']]}"
        _print_once("\n".join([score_report.score_line(name, record), *score_report.field_lines(record)]))


def run_adapt(**options: Any) -> None:
    record = mtls_hf.adapt(**options)
    steps = record["steps"] + sum(stage["steps"] for stage in record["stages"][:-1])
    _print_once(f"Saved to {options['output']} after {steps:,} steps on {record['text']['words']:,} words.")
    _print_scores(record)


def run_align(**options: Any) -> None:
    result = mtls_hf.align(**options)
    if options["gold"]:
        print(f"AER {result['aer']:.2f}, precision {result['precision']:.2f}, recall {result['recall']:.2f}")
    elif options["output"] is None:
        sys.stdout.writelines(f"{line}\n" for line in result["links"])


def run_project(**options: Any) -> None:
    _write(mtls_hf.project(**options))


@_with_output
def run_search(query: str | None, **options: Any) -> Iterator[str]:
    from mtls_hf.data.lines import open_lines  # likewise

    if query is not None and not query.strip():
        raise MTLSError("the query is empty.")
    for hits in mtls_hf.search(queries=query or (line.text for line in open_lines(None)), **options):
        yield "".join(f"{hit.line}\t{hit.score:.4f}\t{hit.text}\n" for hit in hits)


@_with_output
def run_evaluate(as_json: bool, **options: Any) -> Iterator[str]:
    result = mtls_hf.evaluate(**options)
    yield (
        json.dumps(result) if as_json else as_text("\n".join(score_report.report(result, options["model"] or ())))
    ) + "\n"


def run_predict(files: list[str], **options: Any) -> None:
    from mtls_hf.commands.predict.corpus_files import Corpus  # likewise

    file = None if files in ([], ["-"]) else files
    options.setdefault("workers", usable_workers())
    if (output := options["output"]) is not None:
        count = len(list(mtls_hf.predict(file=file, **options)))
        files_to = f"{count:,} file{'s' * (count != 1)} to " if Path(output).is_dir() else ""
        _print_once(f"Wrote {files_to}{output}.")
        return
    in_folders = (str(one.path) for folder in files if Path(folder).is_dir() for one in Corpus(folder).files)
    for path in [None] if file is None else [*file, *in_folders]:
        _check_output_is_not_input(path)
    if file is None and sys.stdin.isatty():  # a typed line is answered at once, whatever it holds
        options |= {"format": options["format"] or "text", "lines": options["lines"] or "sentences", "chunk_words": 1}
    _write(mtls_hf.predict(file=file, **options))


def run_languages(as_json: bool, **options: Any) -> None:
    languages = mtls_hf.languages(**options)
    _print_once(json.dumps(languages) if as_json else "\n".join(language_report.report(languages)))


def run_suggest(files: list[str], **options: Any) -> None:
    texts = mtls_hf.suggest(file=files, **options)
    _write(texts if options["output"] is None else [f"Wrote {options['output']}.\n"])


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


@_with_output
def run_inspect(file: str | None, as_json: bool, **options: Any) -> Iterator[str]:
    result = mtls_hf.inspect(None if file == "-" else file, **options)
    yield (json.dumps(result) if as_json else as_text("\n".join(inspection_report.report(result)))) + "\n"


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

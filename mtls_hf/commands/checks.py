"""What can be refused at once. The command line asks here before it loads a command, which can take seconds."""

import math
import os
from collections.abc import Callable, Mapping
from typing import Any

from mtls_hf.errors import MTLSError
from mtls_hf.files import display_name, may_be_on_hub

Options = Mapping[str, Any]

_COUNTS = "layers", "max_steps", "epochs", "batch_size", "learning_rate", "max_word_pieces"
_FILES = "text", "bitext", "corpus"
_FILES_OR_DATASETS = "train", "dev", "data", "file", "files", "exclude", "split_like"


def check_command(name: str, options: Options) -> None:
    if name in RULES:
        RULES[name](options)
    for option in (*_FILES, *_FILES_OR_DATASETS, *["lexicon"] * (name == "finetune")):  # which `align` writes
        for path in _listed(options.get(option)):
            is_elsewhere = path == "-" or (option in _FILES_OR_DATASETS and may_be_on_hub(path))
            if not (is_elsewhere or _may_exist(path)):
                raise MTLSError(f"{display_name(path)}: no such file.")
    for model in _listed(options.get("model")) if name in ("finetune", "adapt", "project", "inspect") else ():
        if not _may_exist(model):
            from mtls_hf.tagger.saved_model import SavedModel

            SavedModel(model)


def _listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def _may_exist(path: str) -> bool:
    try:
        os.stat(path)  # noqa: PTH116
    except OSError as error:  # reading will name any other fault
        return not isinstance(error, (FileNotFoundError, NotADirectoryError))
    return True


def check_counts(options: Options) -> None:
    for name in _COUNTS:
        if (count := options.get(name)) is not None and not 0 < count < math.inf:
            raise MTLSError(f"{name} must be a number above 0, not {count}.")


def check_finetune(options: Options) -> None:
    check_counts(options)
    given = {name for name, value in options.items() if value is not None and value is not False}
    starts, preset = given & {"backbone", "model", "fast"}, options.get("preset")
    if "public" in given and not options["push_to_hub"]:
        raise MTLSError("--public has no effect without --push-to-hub.")
    if len(starts) > 1 or ("fast" in given and preset not in (None, "fast")):
        raise MTLSError("give at most one of a backbone, a model to go on from, and --fast, which is its own preset.")
    if "compare_backbones" in given and (starts or preset == "fast"):
        raise MTLSError("--compare-backbones picks a backbone, so it cannot go with --backbone, --model or --fast.")
    if "train" not in given and ("lexicon" not in given or "fields" in given):
        raise MTLSError("give labelled sentences with --train. For one field of tags, --lexicon alone will do too.")


def check_pretrain(options: Options) -> None:
    check_counts(options)
    if options["bitext"] is not None and options["text"] is not None:
        raise MTLSError("give --bitext or --text, and not both.")


def check_project(options: Options) -> None:
    if options["split_like"] is not None and options["pretokenized"]:
        raise MTLSError("--pretokenized takes the words as given, so it cannot go with --split-like.")


def check_adapt(options: Options) -> None:
    check_counts(options)
    check_project(options)
    if options["output"] is None or (options["bitext"] is None) == (options["text"] is None):
        raise MTLSError("adapt needs --output, and either a translation with --bitext or plain text with --text.")
    if options["text"] is not None and options["split_like"] is not None:
        raise MTLSError("--split-like goes with --bitext only. A text is split as its teacher splits it.")
    if options["text"] is not None and options["fields"] is not None:
        raise MTLSError("--fields goes with --bitext only. From a text, a student learns all of its teacher's fields.")
    if options["bitext"] is not None and options["guess"]:
        raise MTLSError("--guess goes with --text only. A bitext's first side must be in a known language.")


RULES: dict[str, Callable[[Options], None]] = {
    "finetune": check_finetune,
    "pretrain": check_pretrain,
    "project": check_project,
    "adapt": check_adapt,
    "demo": check_counts,
}

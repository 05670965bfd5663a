"""Datasets of the `datasets` library, from a file, from a folder or from the Hub."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mtls_hf.data.detect.names import TEXT_COLUMN_ADVICE, find_word_column, listed
from mtls_hf.data.lines import Line, Source
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.files import display_name, may_be_on_hub

_FILE_SUFFIXES = {".arrow", ".parquet"}
_DATA_SUFFIXES = {*_FILE_SUFFIXES, ".json", ".jsonl"}
DEV_SPLITS = ("validation", "dev", "valid", "val")


def is_dataset(source: Source) -> bool:
    """True for a folder, for a Parquet or Arrow file, and for an `owner/name` that cannot be a mistyped path."""
    path = Path(source)
    if os.path.exists(source):  # noqa: PTH110 (`Path.exists` raises where it may not look)
        return path.is_dir() or is_dataset_file(source)
    return may_be_on_hub(source)


def is_dataset_file(source: Source) -> bool:
    return Path(source).suffix.lower() in _FILE_SUFFIXES and os.path.isfile(source)  # noqa: PTH113


def is_dataset_folder(folder: Path) -> bool:
    """Whether it has files that only `datasets` reads, or a card that may name the splits and the classes."""
    card, suffixes = folder / "README.md", {suffix for file in folder.glob("*") for suffix in file.suffixes}
    has_card = card.is_file() and re.search(rb"(?m)^(dataset_info|configs):", card.read_bytes())
    return _is_saved(folder) or bool(suffixes & (_DATA_SUFFIXES if has_card else _FILE_SUFFIXES))


def _is_saved(folder: Path) -> bool:
    return (folder / "state.json").exists() or (folder / "dataset_dict.json").exists()


def dataset_lines(source: Source, split: str) -> Iterator[Line]:
    """The rows as JSON Lines, with names for class IDs. Columns of pictures, sounds and the like are left out."""
    name = display_name(source)
    with located(name):
        dataset = _load_file(source) if is_dataset_file(source) else _pick_split(_load(source), split)
        if find_word_column(dataset.column_names) is None:
            advice = f"Call it 'tokens'. {TEXT_COLUMN_ADVICE * is_dataset_file(source)}".strip()
            raise MTLSError(f"none of the columns {listed(dataset.column_names)} names the words. {advice}")

    from datasets import ClassLabel, Value

    items = {key: getattr(feature, "feature", feature) for key, feature in dataset.features.items()}
    items = {key: item for key, item in items.items() if isinstance(item, (ClassLabel, Value))}
    classes = {key: item.names for key, item in items.items() if isinstance(item, ClassLabel)}
    for number, row in enumerate(dataset.select_columns(list(items)).with_format(None), 1):
        line = Line(name, number, "", "", "\n", unit="row")
        for key, names in classes.items():
            if isinstance(row[key], list):
                row[key] = [_class_name(names, class_id, line) for class_id in row[key]]
        yield line._replace(text=json.dumps(row, ensure_ascii=False, default=str))


def _class_name(names: list[str], class_id: int | None, line: Line) -> str | None:
    if class_id is None or class_id < 0:  # -100 is not labelled, and -1 is a hidden label
        return None
    if class_id >= len(names):
        raise line.error(f"class {class_id} has no name: the dataset names only {len(names)}. Correct its features.")
    return names[class_id]


def _load_file(source: Source) -> Any:
    import datasets
    import pyarrow.parquet  # `Dataset.from_parquet` would leave a copy in the cache

    try:
        if Path(source).suffix.lower() == ".arrow":
            return datasets.Dataset.from_file(os.fspath(source))
        return datasets.Dataset(pyarrow.parquet.read_table(os.fspath(source)))
    except (OSError, pyarrow.ArrowException) as error:
        raise MTLSError(f"this file does not load ({quoted(str(error), 400)}). Copy or download it again.") from error


def _load(source: Source) -> Any:
    folder = Path(source)
    if folder.is_dir():
        files = (file for pattern in ("*", "*/*", "*/*/*") for file in folder.glob(pattern))
        if not any(_DATA_SUFFIXES.intersection(file.suffixes) for file in files):
            raise MTLSError(
                "this is a folder, with no file named like train.conllu or dev.conllu, and no dataset of the "
                "`datasets` library. Name a file in it."
            )

    import datasets  # takes a second, which plain files should not cost

    try:
        if _is_saved(folder):
            return datasets.load_from_disk(str(folder))
        if folder.is_dir():
            return datasets.load_dataset(str(folder.resolve()))
        name, _, config = os.fspath(source).partition(":")
        return datasets.load_dataset(name, config or None)
    except Exception as error:  # `datasets` passes on the errors of Arrow, the network and the file system
        cause = quoted(str(error) or type(error).__name__, limit=400)
        if folder.is_dir():
            raise MTLSError(f"this folder does not load as a dataset ({cause}). Name a file in it.") from error
        raise MTLSError(
            f"no such file, and no dataset of this name loads from the Hub ({cause}). "
            "Check the name and the network; name a configuration as owner/name:config."
        ) from error


def _pick_split(dataset: Any, split: str) -> Any:
    if not isinstance(dataset, dict):
        return dataset
    for name in (split, *(DEV_SPLITS if split in DEV_SPLITS else ())):
        if name in dataset:
            return dataset[name]
    raise MTLSError(f"no split is named {quoted(split)}, only {listed(list(dataset))}.")

"""Datasets of the `datasets` library, from a folder or from the Hub."""

import os
import re
from pathlib import Path
from typing import Any

from mtls_hf.data.json_lines import checked_sentence
from mtls_hf.data.lines import Source, display_name
from mtls_hf.data.names import LabelColumn, find_tag_column, find_word_column, listed
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.sentence import Sentence

_HUB_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(:(?P<config>[\w.-]+))?", re.ASCII)
_FILE_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]*$")
_DATA_SUFFIXES = {".arrow", ".parquet", ".json", ".jsonl"}
_DEV_SPLITS = ("validation", "dev", "valid", "val")


def is_dataset(source: Source) -> bool:
    """True for a folder, and for an `owner/name` that cannot be a mistyped path."""
    path = Path(source)
    if os.path.exists(source):  # noqa: PTH110 (`Path.exists` raises where it may not look)
        return path.is_dir()
    hub_name = _HUB_NAME.fullmatch(os.fspath(source))
    return hub_name is not None and not _FILE_EXTENSION.search(hub_name["name"]) and not path.parent.exists()


def read_dataset(source: Source, label_column: LabelColumn, split: str) -> list[Sentence]:
    name = display_name(source)
    try:
        dataset = _pick_split(_load(source), split)
        word_key, tag_key = _pick_columns(dataset.column_names, label_column)
    except MTLSError as error:
        raise MTLSError(f"{name}: {error}") from None
    class_names = getattr(getattr(dataset.features[tag_key], "feature", None), "names", None)
    sentences = []
    for number, row in enumerate(dataset.select_columns([word_key, tag_key]).with_format(None), 1):
        tags = row[tag_key]
        if class_names and tags:
            tags = [class_names[tag] if tag in range(len(class_names)) else None for tag in tags]
        try:
            words, tags = checked_sentence(row[word_key], tags)
            if "" in tags:
                raise MTLSError(f"{quoted(words[tags.index('')])} has no tag. Is this split unlabelled?")
        except MTLSError as error:
            raise MTLSError(f"{name}, row {number}: {error}") from None
        if words:
            sentences.append(Sentence(words, tags))
    return sentences


def _load(source: Source) -> Any:
    folder = Path(source)
    if folder.is_dir():
        files = (file for pattern in ("*", "*/*", "*/*/*") for file in folder.glob(pattern))
        if not any(_DATA_SUFFIXES.intersection(file.suffixes) for file in files):
            raise MTLSError("this is a folder, and holds no dataset of the `datasets` library. Name a file in it.")

    import datasets  # takes a second, which readers of plain files should not pay

    try:
        if (folder / "state.json").exists() or (folder / "dataset_dict.json").exists():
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
    for name in (split, *(_DEV_SPLITS if split in _DEV_SPLITS else ())):
        if name in dataset:
            return dataset[name]
    raise MTLSError(f"no split is named {quoted(split)}, only {listed(list(dataset))}.")


def _pick_columns(names: list[str], label_column: LabelColumn) -> tuple[str, str]:
    word_column = find_word_column(names)
    if word_column is None:
        raise MTLSError(f"none of the columns {listed(names)} names the words. Call their column 'tokens'.")
    tag_column = find_tag_column(names, label_column, word_column)
    if tag_column is None:
        raise MTLSError(f"no labels: none of the columns {listed(names)} is named like tags. Give --label-column.")
    return names[word_column], names[tag_column]

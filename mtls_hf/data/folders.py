"""Finds the train, dev and test files of a folder by their usual names, such as `xx_yy-ud-train.conllu`."""

import os
import re
from pathlib import Path

from mtls_hf.data.datasets import DEV_SPLITS, is_dataset_folder
from mtls_hf.data.detect.names import listed
from mtls_hf.data.lines import Source
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import display_name

# Two letters are a part only in Universal Dependencies. Elsewhere they may be a language.
_NAME = re.compile(
    rf"(?P<before>[^.].*[-_.]|)(?P<split>train|test|{'|'.join(DEV_SPLITS)})"
    r"(?P<part>((?<=-ud-train)-[a-z]{2}|[-_]([a-z]|of|\d+)|\d)*)(?P<after>\..*|)",
    re.IGNORECASE,
)
_NO_DATA = {".md", ".log", ".py", ".sh", ".bak", ".zip", ".html"}


def has_dev_file(source: Source) -> bool:
    """Whether it is a folder in which `split_files` finds one."""
    return any(name["split"].lower() in DEV_SPLITS for name in _names(source))


def split_files(source: Source, split: str) -> list[Path]:
    """One file, or its parts in order. None, unless `source` is a folder of such files."""
    names, spellings = _names(source), DEV_SPLITS if split in DEV_SPLITS else (split,)
    own = [name for name in names if name["split"].lower() in spellings]
    if names and not own:
        raise MTLSError(
            f"{display_name(source)} has no {quoted(split)} file, only {listed([name[0] for name in names])}. "
            "Name the file to read."
        )
    if len({(name["before"], name["split"], bool(name["part"]), name["after"]) for name in own}) > 1:
        raise MTLSError(
            f"{display_name(source)} has several {quoted(split)} files, {listed([name[0] for name in own])}. "
            "Name the one to read."
        )
    return [Path(source, name[0]) for name in own]


def _names(source: Source) -> list[re.Match[str]]:
    if not os.path.isdir(source) or is_dataset_folder(Path(source)):  # noqa: PTH112 (`Path` raises where it may not look)
        return []
    files = [file for file in sorted(Path(source).glob("*")) if file.is_file() and file.suffix not in _NO_DATA]
    # A treebank comes with its plain text.
    texts = {file.name.partition(".conllu")[0] + ".txt" for file in files if ".conllu" in file.suffixes}
    return [
        name for file in files if file.name.removesuffix(".gz") not in texts and (name := _NAME.fullmatch(file.name))
    ]


def language_folders(source: Source) -> list[Path]:
    """Those in a folder that has no data of its own, but a folder with a train file for each language."""
    if not os.path.isdir(source) or _names(source) or is_dataset_folder(Path(source)):  # noqa: PTH112
        return []
    folders = [path for path in sorted(Path(source).iterdir()) if path.is_dir() and not path.name.startswith(".")]
    has_train = [any(name["split"].lower() == "train" for name in _names(folder)) for folder in folders]
    if any(has_train) and not all(has_train):
        raise MTLSError(
            f"{display_name(folders[has_train.index(False)])} has no train file, as the other languages beside it do. "
            "Give it one, or move it."
        )
    return folders if any(has_train) else []

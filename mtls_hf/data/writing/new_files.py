"""Writes a result into a file that did not exist, since an old one may hold someone's corrections."""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path

from mtls_hf.data.lines import Source
from mtls_hf.errors import MTLSError
from mtls_hf.files import display_name

_LONGEST_NAME = 255  # bytes, in the usual file systems


def check_are_new(*files: Source | None) -> None:
    paths = [Path(file) for file in files if file is not None]
    for path in paths:
        if path.exists() and (not path.is_file() or path.stat().st_size):
            raise MTLSError(f"{display_name(path)} already exists. Choose a new name.")
        if not path.parent.is_dir():
            raise MTLSError(f"cannot write {display_name(path)}: its folder does not exist.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise MTLSError("two outputs have the same name. Give each its own.")


def write_new(file: Source, texts: Iterable[str]) -> Path:
    """It appears only once it is whole."""
    check_are_new(path := Path(file))
    partial = path.with_name(f"._{_digest(path.name)}")
    try:
        with partial.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream:
            stream.writelines(texts)
        return partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def fitting_name(stem: str, extension: str) -> str:
    """Cut short if it is too long for a file, and still unlike any other."""
    if len(os.fsencode(stem + extension)) > _LONGEST_NAME:
        stem = f"{os.fsencode(stem)[:200].decode(errors='ignore')}-{_digest(stem)}"
    return stem + extension


def _digest(name: str) -> str:
    return f"{zlib.crc32(os.fsencode(name)):08x}"

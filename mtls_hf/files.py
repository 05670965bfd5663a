"""Paths, checksums and new folders, and what to say when a model's files cannot be read."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from mtls_hf.errors import MTLSError, quoted

PathLike = str | os.PathLike[str]

CARD_FILE, CONFIG_FILE = "README.md", "config.json"
_HUB_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(:(?P<config>[\w.-]+))?", re.ASCII)
_FILE_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]*$")

# What file managers, notebooks and file systems put into a folder unasked, in small letters.
_LITTER = {
    *(".ds_store", ".localized", "icon\r", ".fseventsd", ".spotlight-v100", ".trashes"),
    *("thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
    *(".directory", "lost+found", ".ipynb_checkpoints"),
}


def display_name(source: PathLike | None) -> str:
    name = "standard input" if source is None else os.fspath(source)
    return name if name.isprintable() else repr(name)


def may_be_on_hub(source: PathLike) -> bool:
    """Whether it is an `owner/name` that cannot be a mistyped path."""
    hub_name = _HUB_NAME.fullmatch(os.fspath(source))
    return hub_name is not None and not _FILE_EXTENSION.search(hub_name["name"]) and not Path(source).parent.exists()


@contextmanager
def reading_model(path: PathLike) -> Iterator[None]:
    """Turns whatever can go wrong into one clear message."""
    try:
        yield
    except MTLSError:
        raise
    except Exception as error:  # damage surfaces as any kind, and `tokenizers` raises the base class
        raise MTLSError(_explain(error, quoted(str(path), 200), os.path.isdir(path))) from error  # noqa: PTH112


def _explain(error: BaseException, name: str, is_folder: bool) -> str:
    """Libraries wrap each other's errors, so the true cause may be any in the chain."""
    from huggingface_hub.errors import RemoteEntryNotFoundError

    cause: BaseException | None = error
    while cause and not isinstance(cause, RemoteEntryNotFoundError):
        is_missing, number = isinstance(cause, FileNotFoundError), getattr(cause, "errno", None)
        if not is_folder and (is_missing or type(cause).__module__.startswith(("huggingface_hub", "http"))):
            return (
                f"cannot load the model {name}: it is not a folder, and it could not be fetched from the Hub. Check "
                "its spelling, your network connection and, for a private model, your login."
            )
        if isinstance(cause, MemoryError) or number not in (None, errno.ENOENT, errno.EINVAL):
            return f"cannot load the model {name}: {os.strerror(number or errno.ENOMEM)}."
        cause = cause.__cause__ or cause.__context__
    return f"the checkpoint {name} is incomplete or damaged ({quoted(str(error), 200)}). Copy or download it again."


def checksum(file: Path) -> str:
    digest = xxhash.xxh3_128()
    with file.open("rb") as stream:
        while part := stream.read(2**20):
            digest.update(part)
    return digest.hexdigest()


def saved_files(folder: Path) -> list[Path]:
    """What a user or a program has saved there on purpose."""
    return sorted(path for path in folder.iterdir() if path.name.lower() not in _LITTER and path.name[:2] != "._")


def check_is_empty(folder: PathLike) -> None:
    if Path(folder).exists() and (not Path(folder).is_dir() or saved_files(Path(folder))):
        raise MTLSError(f"the output folder {quoted(str(folder), 200)} already holds something. Choose a new folder.")

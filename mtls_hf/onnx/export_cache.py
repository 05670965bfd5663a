"""Keeps the exports of the last few checkpoints that were used. Any number of runs may share them."""

import atexit
import json
import logging
import os
import shutil
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import xxhash
from huggingface_hub.constants import HF_ASSETS_CACHE

from mtls_hf.errors import MTLSError
from mtls_hf.files import CONFIG_FILE, reading_model
from mtls_hf.onnx.folder import EXPORT_VERSION, ExportConfig
from mtls_hf.onnx.runtime import ExportedNetwork

logger = logging.getLogger(__name__)

KEPT_EXPORTS = 4


class CachedExport:
    """`write` fills a folder with the export that `key` stands for, and writes its config last."""

    def __init__(self, key: object, write: Callable[[Path], None]) -> None:
        name = xxhash.xxh3_128_hexdigest(ascii([EXPORT_VERSION, key]).encode())
        self._folder, self._write = Path(HF_ASSETS_CACHE, "mtls_hf", "exports", name), write

    def can_be_kept(self) -> bool:
        return os.access(self._folder / CONFIG_FILE, os.R_OK) or _is_writable(self._folder.parent)

    def open(self) -> ExportedNetwork:
        """It is made first, if it is missing or damaged."""
        with suppress(MTLSError):
            return self._open()
        if not _is_writable(self._folder.parent):
            self._folder = Path(mkdtemp(), self._folder.name)
            atexit.register(shutil.rmtree, self._folder.parent, ignore_errors=True)
        lock = _lock_for_writing(self._folder)
        try:
            held = lock.acquire(blocking=False)
        except TimeoutError:
            logger.warning(
                "Waiting for another run that is exporting this model. If it is suspended, resume or end it."
            )
            held = lock.acquire()
        with held:
            with suppress(MTLSError):
                return self._open()
            network = self._make()
        _evict(self._folder.parent)
        return network

    def _make(self) -> ExportedNetwork:
        logger.info("Exporting the model, once, so that it starts and tags quickly.")
        shutil.rmtree(self._folder, ignore_errors=True)
        try:
            self._folder.mkdir(exist_ok=True)
            self._write(self._folder)
            return self._open()
        except BaseException:
            shutil.rmtree(self._folder, ignore_errors=True)
            raise

    def _open(self) -> ExportedNetwork:
        """Worker processes read its files again later, so it is marked as in use for as long as the network lives."""
        with reading_model(self._folder), (self._folder / CONFIG_FILE).open("rb") as file:
            with suppress(OSError):  # a cache that is only readable, or a file system without locks
                _lock_for_use(file.fileno(), is_alone=False)
                os.utime(self._folder)
            config = ExportConfig.from_values(json.load(file), self._folder.name)
            assert config is not None
            network = ExportedNetwork(config, config.checked_files(self._folder.joinpath, self._folder.name))
            weakref.finalize(network, os.close, os.dup(file.fileno()))
        return network


def _evict(root: Path) -> None:
    """Removes the older exports and what killed runs have left, but none that is being written or used."""
    with suppress(OSError):  # another run is evicting too
        configs = sorted(root.glob(f"*/{CONFIG_FILE}"), key=lambda config: -config.parent.stat().st_mtime)
        for folder in {*filter(Path.is_dir, root.iterdir())} - {config.parent for config in configs[:KEPT_EXPORTS]}:
            with suppress(OSError), _lock_for_writing(folder).acquire(blocking=False):
                with suppress(FileNotFoundError):
                    with (folder / CONFIG_FILE).open("r+b") as file:
                        _lock_for_use(file.fileno(), is_alone=True)
                    (folder / CONFIG_FILE).unlink()
                shutil.rmtree(folder)


def _is_writable(root: Path) -> bool:
    with suppress(OSError):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
    return os.access(root, os.W_OK)


def _lock_for_writing(folder: Path) -> Any:
    from filelock import FileLock  # slow to import, and most runs find their export

    return FileLock(folder.with_suffix(".lock"))


def _lock_for_use(descriptor: int, is_alone: bool) -> None:
    if sys.platform != "win32":  # where an open file cannot be deleted in any case
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_NB | (fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH))

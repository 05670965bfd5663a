"""Keeps the exports of the last few checkpoints that were used, each under a checksum of the checkpoint's files."""

import atexit
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import xxhash
from huggingface_hub.constants import HF_ASSETS_CACHE

from mtls_hf.files import PathLike, checksum
from mtls_hf.onnx.folder import CONFIG_FILE, EXPORT_VERSION

logger = logging.getLogger(__name__)

KEPT_EXPORTS = 4
_MODEL_FILES = ("*config.json", "tokenizer.json", "splitter.json", "fonts.zip", "model*", "pytorch_model*", "adapter_*")


class ExportCache:
    def __init__(self, checkpoint: Path, int8: bool) -> None:
        self._checkpoint, self._int8 = checkpoint, int8
        self._root = Path(HF_ASSETS_CACHE, "mtls_hf", "exports")
        self.folder = self._find_folder()

    def _find_folder(self) -> Path:
        files = sorted(file for pattern in _MODEL_FILES for file in self._checkpoint.glob(pattern) if file.is_file())
        key = ascii([EXPORT_VERSION, self._int8, [(file.name, checksum(file)) for file in files]])
        return self._root / xxhash.xxh3_128_hexdigest(key.encode())

    def is_ready(self) -> bool:
        with suppress(OSError):
            os.utime(self.folder)  # marks it as used
        return os.path.exists(self.folder / CONFIG_FILE)  # noqa: PTH110, since `Path.exists` can raise

    def forget(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def is_writable(self) -> bool:
        with suppress(OSError):
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        return os.access(self._root, os.W_OK)

    def fill(self, model: PathLike, hub_options: dict[str, Any]) -> None:
        from filelock import FileLock

        from mtls_hf.onnx.exporting import export
        from mtls_hf.tagger.checkpoints import load_model, load_processor, load_tagger_config

        # This refuses a damaged checkpoint before anything is evicted, and fetches all files of one on the Hub.
        load_model(model, load_tagger_config(model, **hub_options), **hub_options)
        load_processor(model, **hub_options)
        if not self.is_writable():
            self._root = Path(mkdtemp())
            atexit.register(shutil.rmtree, self._root, ignore_errors=True)
        self.folder = self._find_folder()
        with FileLock(self._root / "lock"):
            if self.is_ready():
                return
            logger.info("Exporting the model, once, so that it starts and tags quickly.")
            others = sorted(filter(Path.is_dir, self._root.iterdir()), key=lambda folder: -folder.stat().st_mtime)
            for folder in (self.folder, *others[KEPT_EXPORTS - 1 :]):
                shutil.rmtree(folder, ignore_errors=True)
            export(model, self.folder, int8=self._int8, **hub_options)
            if (now := self._find_folder()) != self.folder:  # a training run has saved meanwhile
                self.forget()
                self.folder = now

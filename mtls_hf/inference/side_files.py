"""Reads the files that a checkpoint may have beside its model and processor."""

from pathlib import Path
from typing import Any

from transformers.utils import cached_file

from mtls_hf.inference.checkpoints import PathLike, reading_checkpoint
from mtls_hf.model.backbones import for_any_file


def read_side_file(model: PathLike, name: str, **hub_options: Any) -> bytes | None:
    """From a folder or from the Hub. `None` if the checkpoint has no such file."""
    with reading_checkpoint(model):
        file = cached_file(model, name, _raise_exceptions_for_missing_entries=False, **for_any_file(hub_options))
        return Path(file).read_bytes() if file else None

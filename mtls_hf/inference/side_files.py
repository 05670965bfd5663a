"""Reads the files that a checkpoint may have beside its model and processor."""

from pathlib import Path

from transformers.utils import cached_file

from mtls_hf.inference.checkpoints import PathLike, reading_checkpoint


def read_side_file(model: PathLike, name: str) -> bytes | None:
    """From a folder or from the Hub. `None` if the checkpoint has no such file."""
    with reading_checkpoint(model):
        file = cached_file(model, name, _raise_exceptions_for_missing_entries=False)
        return Path(file).read_bytes() if file else None

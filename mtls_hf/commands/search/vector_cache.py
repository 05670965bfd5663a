"""Keeps the vectors of the texts that were searched last, by their contents and their encoder's."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

import numpy as np
import xxhash
from huggingface_hub.constants import HF_ASSETS_CACHE

from mtls_hf.translation.sentence_encoders import SentenceEncoder

logger = logging.getLogger(__name__)

_KEPT_BYTES = 2_000_000_000  # besides the newest file


def corpus_vectors(encoder: SentenceEncoder, lines: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """As the encoder's `parts` gives them."""
    key = xxhash.xxh3_128_hexdigest("\n".join([encoder.identity(), *lines]).encode(errors="surrogatepass"))
    file = Path(HF_ASSETS_CACHE, "mtls_hf", "search", f"{key}.npz")
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(file) as saved:
        found = saved["vectors"], saved["starts"]
        with suppress(OSError):
            file.touch()
        return found
    vectors, starts = encoder.parts(lines, "document", logger.isEnabledFor(logging.INFO))
    with suppress(OSError):  # a cache that is full, or only readable
        file.parent.parent.mkdir(parents=True, exist_ok=True)
        file.parent.mkdir(0o700, exist_ok=True)  # the vectors tell much of the text
        _make_room(file.parent)
        with TemporaryDirectory(dir=file.parent) as scratch:
            np.savez(new := Path(scratch, file.name), vectors=vectors, starts=starts)
            new.replace(file)
    return vectors, starts


def _make_room(folder: Path) -> None:
    total = 0
    for file in sorted(folder.glob("*.npz"), key=lambda own: -own.stat().st_mtime):
        if (total := total + file.stat().st_size) > _KEPT_BYTES:
            file.unlink()

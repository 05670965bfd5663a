"""Opens a model as `sentence-transformers` does, and gives it whole texts of any length."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from mtls_hf.backbones.loading import quiet_loading, refuse_file
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import PathLike, reading_model

_SPACE = re.compile(r"\s+")


def open_encoder(model: PathLike, **hub_options: Any) -> Any:
    from sentence_transformers import SentenceTransformer  # slow to import

    refuse_file(model)
    with reading_model(model), quiet_loading():
        encoder: Any = SentenceTransformer(str(model), trust_remote_code=False, **hub_options)
    if any(getattr(getattr(part, "config", None), "is_tagger", False) for part in encoder.modules()):
        raise MTLSError(
            f"{quoted(str(model), 200)} is a tagger. Give a sentence encoder, such as `pretrain --bitext` makes."
        )
    return encoder


def fitting_parts(encoder: Any, text: str) -> list[str]:
    """Halved until each part fits, since the encoder would cut off the end without a word."""
    if len(text) < 2 or _fits(encoder, text):
        return [text]
    space = _SPACE.search(text, len(text) // 2, 3 * len(text) // 4)
    middle = space.start() if space else len(text) // 2
    return [*fitting_parts(encoder, text[:middle]), *fitting_parts(encoder, text[middle:])]


def _fits(encoder: Any, text: str) -> bool:
    if not callable(encoder.tokenizer):  # a static model has a plain `tokenizers` one, and may have no limit
        return not encoder.tokenizer.encode(text, add_special_tokens=False).overflowing
    return bool(len(encoder.tokenizer(text, verbose=False)["input_ids"]) <= encoder.max_seq_length)


def encode_parts(
    encoder: Any, texts: Sequence[str], show_progress: bool = False, role: str = ""
) -> tuple[np.ndarray, np.ndarray]:
    """A unit vector for each part, and where each text's parts begin. `role` is `"query"` or `"document"`."""
    parts = [fitting_parts(encoder, text) for text in texts]
    encode = getattr(encoder, f"encode_{role}" if role else "encode")
    vectors = encode(
        [part for own in parts for part in own], normalize_embeddings=True, show_progress_bar=show_progress
    )
    return vectors, np.cumsum([0, *map(len, parts[:-1])])


def encode_texts(encoder: Any, texts: Sequence[str], role: str = "") -> np.ndarray:
    """A unit vector for each."""
    sums = np.add.reduceat(*encode_parts(encoder, texts, role=role))
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)

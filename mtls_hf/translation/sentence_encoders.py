"""Vectors of whole texts of any length, from LaBSE or from any model of `sentence-transformers`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import xxhash
from tqdm import tqdm

from mtls_hf.backbones.catalogue import LABSE
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import PathLike, reading_model
from mtls_hf.translation.piece_encoders import QuickLaBSE, runs_quick_labse
from mtls_hf.translation.similarity import unit

_SPACE = re.compile(r"\s+")
_LABSE_PIECES = 254  # as it was trained


class SentenceEncoder(ABC):
    """A `role` is `"query"` or `"document"`, which some models tell apart."""

    @abstractmethod
    def identity(self) -> str:
        """The same for two that give the same vectors."""

    @abstractmethod
    def _fits(self, text: str) -> bool: ...

    @abstractmethod
    def _encode(self, texts: list[str], role: str, show_progress: bool) -> np.ndarray: ...

    def fitting_parts(self, text: str) -> list[str]:
        """Halved until each part fits, since the encoder would cut off the end without a word."""
        if len(text) < 2 or self._fits(text):
            return [text]
        space = _SPACE.search(text, len(text) // 2, 3 * len(text) // 4)
        middle = space.start() if space else len(text) // 2
        return [*self.fitting_parts(text[:middle]), *self.fitting_parts(text[middle:])]

    def parts(self, texts: Sequence[str], role: str = "", show_progress: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """A unit vector for each part, and where each text's parts begin."""
        parts = list(map(self.fitting_parts, texts))
        vectors = self._encode([part for own in parts for part in own], role, show_progress)
        return unit(vectors), np.cumsum([0, *map(len, parts[:-1])])

    def vectors(self, texts: Sequence[str], role: str = "") -> np.ndarray:
        """A unit vector for each."""
        return unit(np.add.reduceat(*self.parts(texts, role)))


class QuickEncoder(SentenceEncoder):
    """LaBSE. Its last layer in `sentence-transformers` has the weights of BERT's pooler."""

    def __init__(self) -> None:
        self._labse = QuickLaBSE(LABSE.layers, offline="--model and a folder")
        self._weight, self._bias = (self._labse.parts.weight(f"mtls.pooler.dense.{own}") for own in ("weight", "bias"))

    def identity(self) -> str:
        return f"{LABSE.revision} int8"

    def _fits(self, text: str) -> bool:
        return len(self._labse.pieces([text])[0]) <= _LABSE_PIECES

    def _encode(self, texts: list[str], role: str, show_progress: bool) -> np.ndarray:
        firsts = np.empty((len(texts), len(self._bias)), np.float32)
        with tqdm(desc="reading the text", total=len(texts), unit="line", disable=not show_progress) as bar:
            for numbers, states in self._labse.batches(self._labse.pieces(texts)):
                firsts[numbers] = np.tanh(states[:, 0] @ self._weight.T + self._bias)
                bar.update(len(numbers))
        return firsts


class PackagedEncoder(SentenceEncoder):
    """Its `model` is as `sentence-transformers` opens it."""

    def __init__(self, name: PathLike, **hub_options: Any) -> None:
        from sentence_transformers import SentenceTransformer  # slow to import

        from mtls_hf.backbones.loading import quiet_loading, refuse_file

        refuse_file(name)
        with reading_model(name), quiet_loading():
            self.model: Any = SentenceTransformer(str(name), trust_remote_code=False, **hub_options)
        if any(getattr(getattr(part, "config", None), "is_tagger", False) for part in self.model.modules()):
            raise MTLSError(
                f"{quoted(str(name), 200)} is a tagger. Give a sentence encoder, such as `pretrain --bitext` makes."
            )
        self._name = str(name)

    def identity(self) -> str:
        digest = xxhash.xxh3_128(
            ascii([self._name, self.model, self.model.max_seq_length, self.model.prompts]).encode()
        )
        for weight in self.model.state_dict().values():
            digest.update(weight.cpu().float().contiguous().numpy())
        return digest.hexdigest()

    def _fits(self, text: str) -> bool:
        tokenizer = self.model.tokenizer
        if not callable(tokenizer):  # a static model has a plain `tokenizers` one, and may have no limit
            return not tokenizer.encode(text, add_special_tokens=False).overflowing
        return bool(len(tokenizer(text, verbose=False)["input_ids"]) <= self.model.max_seq_length)

    def _encode(self, texts: list[str], role: str, show_progress: bool) -> np.ndarray:
        encode = getattr(self.model, f"encode_{role}" if role else "encode")
        return np.asarray(encode(texts, show_progress_bar=show_progress), np.float32)


def open_encoder(model: PathLike | None) -> SentenceEncoder:
    """By default LaBSE."""
    if model is not None:
        return PackagedEncoder(model)
    return QuickEncoder() if runs_quick_labse() else PackagedEncoder(LABSE.name, revision=LABSE.revision)

"""A `Tagger` that runs an export."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from mtls_hf.errors import MTLSError
from mtls_hf.heads.base import Head
from mtls_hf.heads.kinds import recorded_head
from mtls_hf.heads.several import Sentences
from mtls_hf.onnx.runtime import ExportedNetwork
from mtls_hf.split.splitter import Splitter
from mtls_hf.tagger.tagging import Tagger


class OnnxTagger(Tagger):
    """`open_checkpoint` gives the tagger that it was exported from, if that is known, for `encoder`."""

    def __init__(self, network: ExportedNetwork, open_checkpoint: Callable[[], Tagger] | None = None) -> None:
        self.network, self._open_checkpoint, self.stored = network, open_checkpoint, None
        self._heads = list(map(recorded_head, network.config.heads))
        self.is_small_export = not network.config.layers

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.network, self._open_checkpoint)

    @cached_property
    def _checkpoint(self) -> Tagger:
        if self._open_checkpoint is None:
            raise MTLSError("an export has no PyTorch model or processor. Open the checkpoint that it was made from.")
        return self._open_checkpoint()

    model: Any = property(lambda self: self._checkpoint.model)
    processor: Any = property(lambda self: self._checkpoint.processor)

    @property
    def splitter(self) -> Splitter:
        return self.network.splitter

    @property
    def heads(self) -> list[Head]:
        return self._heads

    def _vectors(self, sentences: Sentences, batch_positions: int | None) -> np.ndarray:
        return self.network.vectors(sentences, batch_positions)

    def _scores(self, vectors: np.ndarray) -> list[np.ndarray]:
        return self.network.scores(vectors)

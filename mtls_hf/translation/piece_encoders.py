"""From rows of a backbone's pieces to their vectors: LaBSE in 8-bit integers, or any encoder in PyTorch."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from tokenizers import Tokenizer

from mtls_hf.backbones.catalogue import LABSE
from mtls_hf.encode.windows import SPECIAL_POSITIONS
from mtls_hf.files import PathLike
from mtls_hf.onnx.cores import usable_cores
from mtls_hf.onnx.packages import has_onnx
from mtls_hf.onnx.runtime import open_vocabulary
from mtls_hf.onnx.sessions import Graph
from mtls_hf.ready.shipped import ShippedModel
from mtls_hf.tagger.opening import has_gpu

_BATCH_POSITIONS = 512
_OFFLINE = "--method statistical"
_ALONE = {"freeze_backbone": False, "use_end_pieces": False, "use_glyphs": False, "use_spelling": False}

Rows = Sequence[Sequence[int]]


class PieceEncoder(ABC):
    vocabulary: Tokenizer
    limit: int  # of the pieces in a row
    first_id: int
    last_id: int
    unknown_id: int

    def pieces(self, texts: Sequence[str]) -> list[list[int]]:
        return [one.ids for one in self.vocabulary.encode_batch_fast(list(texts), add_special_tokens=False)]

    def batches(self, rows: Rows) -> Iterator[tuple[list[int], np.ndarray]]:
        """The numbers of rows of one length, and their states [rows, positions, width] with the two special ones."""
        by_length: dict[int, list[int]] = {}
        for number, row in enumerate(rows):
            by_length.setdefault(len(row), []).append(number)
        for length, numbers in by_length.items():
            size = max(1, _BATCH_POSITIONS // (length + SPECIAL_POSITIONS))
            for group in (numbers[start : start + size] for start in range(0, len(numbers), size)):
                yield group, self._run(np.array([[self.first_id, *rows[number], self.last_id] for number in group]))

    @abstractmethod
    def _run(self, ids: np.ndarray) -> np.ndarray: ...


class QuickLaBSE(PieceEncoder):
    """Its bottom `layers` in ONNX Runtime, straight from the files that the ready model reads."""

    def __init__(self, layers: int, offline: str = _OFFLINE) -> None:
        from mtls_hf.onnx.graphs import Graphs

        parts = ShippedModel(fast=False).parts(offline).without_own_weights()
        shape = parts.settings["text_config"] | {"num_hidden_layers": layers}
        self.parts = replace(parts, settings={**parts.settings, **_ALONE, "context_layers": 0, "text_config": shape})
        self._graph = Graph(Graphs(self.parts, int8=True).sentences(gives_states=False), usable_cores())
        self.vocabulary = open_vocabulary(parts.vocabulary)
        self.limit = shape["max_position_embeddings"] - SPECIAL_POSITIONS
        ids = self.vocabulary.token_to_id
        special = (cast(int, ids(parts.processor[role])) for role in ("cls_token", "sep_token", "unk_token"))
        self.first_id, self.last_id, self.unknown_id = special

    def _run(self, ids: np.ndarray) -> np.ndarray:
        positions, ones = np.arange(ids.size), np.ones(ids.size, np.int64)  # each position counts as a word
        (states,) = self._graph(
            input_ids=ids,
            attention_mask=ones.reshape(ids.shape),
            word_starts=positions,
            word_vectors=np.empty((ids.size, 0), np.float32),
            **dict.fromkeys(("word_sizes", "word_hashes", "lengths"), ones),
        )
        return states.reshape(*ids.shape, -1)


class TorchEncoder(PieceEncoder):
    """The share `depth` of the layers of the backbone `name`, or else of LaBSE."""

    def __init__(self, name: PathLike | None, depth: float) -> None:
        import torch

        from mtls_hf.backbones.loading import Backbone, fetched

        backbone = fetched(LABSE, _OFFLINE) if name is None else Backbone(name)
        config, tokenizer = backbone.load_config(), backbone.tokenizer
        self._layer = max(1, round(depth * config.num_hidden_layers))
        self.vocabulary = open_vocabulary(tokenizer.backend_tokenizer.to_str())
        self.limit = config.max_position_embeddings - 2 * SPECIAL_POSITIONS  # RoBERTa's positions start at 2
        self.first_id, self.last_id = tokenizer.cls_token_id, tokenizer.sep_token_id
        self.unknown_id = tokenizer.unk_token_id
        self._model: Any = backbone.load_model()
        if hasattr(getattr(self._model, "encoder", None), "layer"):
            del self._model.encoder.layer[self._layer :]
        self._model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")

    def _run(self, ids: np.ndarray) -> np.ndarray:
        import torch

        from mtls_hf.model.attention import without_cudnn_attention

        with torch.no_grad(), without_cudnn_attention():
            outputs = self._model(torch.from_numpy(ids).to(self._model.device), output_hidden_states=True)
        return np.asarray(outputs.hidden_states[self._layer].cpu())


def runs_quick_labse() -> bool:
    return has_onnx() and not has_gpu()


def open_piece_encoder(name: PathLike | None, depth: float) -> PieceEncoder:
    if name is None and runs_quick_labse():
        return QuickLaBSE(round(depth * LABSE.layers))
    return TorchEncoder(name, depth)

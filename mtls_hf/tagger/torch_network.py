"""A tagger's network in PyTorch."""

import numpy as np
import torch

from mtls_hf.encode.for_splitter import splitter_of
from mtls_hf.encode.word_encoder import WordEncoder
from mtls_hf.heads.base import Head
from mtls_hf.heads.several import Sentences
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.split.splitter import Splitter
from mtls_hf.tokenization_mtls import MTLSTokenizer


class TorchNetwork:
    """Training replaces the heads and the splitter, so they are looked up each time."""

    is_small = False

    def __init__(self, model: MTLSForTokenClassification, processor: MTLSTokenizer) -> None:
        self.model, self.encoder = model, WordEncoder(model.mtls, processor)

    @property
    def heads(self) -> list[Head]:
        return self.model.config.all_heads

    @property
    def splitter(self) -> Splitter:
        return splitter_of(self.encoder.model, self.encoder.processor)

    def vectors(self, sentences: Sentences) -> torch.Tensor:
        return self.encoder.encode(sentences)

    def scores(self, vectors: torch.Tensor) -> list[np.ndarray]:
        return self.model.head_scores(vectors)

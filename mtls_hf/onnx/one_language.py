"""One language of an export that several share."""

import numpy as np

from mtls_hf.heads.several import Sentences
from mtls_hf.multilingual.packs import Pack, shared_name
from mtls_hf.onnx.runtime import ExportedNetwork


class ExportedLanguage:
    """The graphs stop short of the labels, whose rows are applied here."""

    def __init__(self, shared: ExportedNetwork, pack: Pack) -> None:
        self._shared, self._pack, self.heads, self.is_small = shared, pack, pack.heads, shared.is_small
        self.splitter = pack.open_splitter(shared.splitter.characters)
        names = list(map(shared_name, shared.heads))
        self._outputs = [names.index(shared_name(head)) for head in pack.heads]

    def __reduce__(self) -> tuple[type, tuple[ExportedNetwork, Pack]]:
        return type(self), (self._shared, self._pack)

    def vectors(self, sentences: Sentences) -> np.ndarray:
        return self._shared.vectors(sentences, lambda letters: letters * self._pack.reads_letters + self._pack.vector)

    def scores(self, vectors: np.ndarray) -> list[np.ndarray]:
        outputs, scores = self._shared.scores(vectors), []
        for output, (weight, bias) in zip(self._outputs, self._pack.layers, strict=True):
            fixed, inputs = np.split(outputs[output], [-weight.shape[1]], axis=1)
            scores.append(np.concatenate([fixed, inputs @ weight.T + bias], axis=1))
        return scores

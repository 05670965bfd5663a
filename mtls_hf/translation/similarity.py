"""How alike a multilingual encoder finds the words of a sentence and its translation (Jalili Sabet et al., 2020)."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from mtls_hf.backbones.loading import Backbone
from mtls_hf.model.attention import without_cudnn_attention
from mtls_hf.translation.statistical import WordPair

_DEPTH = 2 / 3  # of the layers. The upper ones go back to each language's own words
_BATCH_POSITIONS, _GROUP_PAIRS, _MOST_PIECES = 1024, 500, 32
_SHARPNESS, _USUAL_SIMILARITY, _SPREAD, _HINT_SCALE = 0.05, 0.2, 0.15, 30


class Similarity:
    def __init__(self, backbone: Backbone, loaded: Any = None) -> None:
        """`loaded` is its model, if that is at hand. It loses its upper layers."""
        config, self._tokenizer = backbone.load_config(), backbone.tokenizer
        self._layer, self._limit = max(1, round(_DEPTH * config.num_hidden_layers)), config.max_position_embeddings - 4
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._model = (loaded or backbone.load_model()).to(device)
        if hasattr(getattr(self._model, "encoder", None), "layer"):
            del self._model.encoder.layer[self._layer :]

    def matrices(self, pairs: Sequence[WordPair]) -> Iterator[np.ndarray]:
        """[source, target] cosines. Each side's mean vector, which only tells its language, is taken off first."""
        for group in np.array_split(np.arange(len(pairs)), -(-len(pairs) // _GROUP_PAIRS)):
            sources, targets = (self._vectors([pairs[index][side] for index in group]) for side in (0, 1))
            yield from (source @ target.T for source, target in zip(sources, targets, strict=True))

    def _vectors(self, sentences: list[Sequence[str]]) -> list[np.ndarray]:
        words, tokenizer = [f" {word}" for word in chain.from_iterable(sentences)], self._tokenizer
        if not words:
            return [np.zeros((0, self._model.config.hidden_size), np.float32) for _ in sentences]
        spelt = tokenizer(words, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]
        pieces = [ids[: min(_MOST_PIECES, self._limit)] or [tokenizer.unk_token_id] for ids in spelt]
        edges, rows = list(accumulate(map(len, sentences), initial=0)), list[list[int]]()
        for start, stop in pairwise(edges):
            own = list(chain.from_iterable(pieces[start:stop]))
            rows += [own[first : first + self._limit] for first in range(0, len(own), self._limit)]
        states = self._states(rows)
        starts = list(accumulate(map(len, pieces), initial=0))[:-1]
        vectors = np.add.reduceat(states - states.mean(0), starts)
        return np.split(vectors / np.maximum(1e-9, np.linalg.norm(vectors, axis=1, keepdims=True)), edges[1:-1])

    @torch.no_grad()
    def _states(self, rows: list[list[int]]) -> np.ndarray:
        """Of all pieces, end to end."""
        tokenizer, found = self._tokenizer, dict[int, np.ndarray]()
        order = sorted(range(len(rows)), key=lambda index: len(rows[index]))
        while order:
            size = max(1, _BATCH_POSITIONS // (len(rows[order[-1]]) + 2))
            order, group = order[:-size], order[-size:]
            ids = [[tokenizer.cls_token_id, *rows[index], tokenizer.sep_token_id] for index in group]
            batch = tokenizer.pad({"input_ids": ids}, padding_side="right", return_tensors="pt").to(self._model.device)
            with without_cudnn_attention():
                hidden = self._model(**batch, output_hidden_states=True).hidden_states[self._layer].cpu().numpy()
            found |= {index: row[1 : 1 + len(rows[index])] for index, row in zip(group, hidden, strict=True)}
        return np.concatenate([found[index] for index in range(len(rows))])


def mutual_maxima(cosines: np.ndarray) -> np.ndarray:
    """1 where two words are each other's nearest."""
    links = np.zeros_like(cosines)
    if cosines.size:
        sources, targets = np.arange(len(cosines)), cosines.argmax(1)
        links[sources, targets] = cosines.argmax(0)[targets] == sources
    return links


def as_hints(cosines: np.ndarray) -> np.ndarray:
    """Factors for the statistical aligner: a link must stand out among its rivals, and be good in itself."""
    if not cosines.size:
        return cosines
    among_rivals = np.sqrt(softmax(cosines / _SHARPNESS, 0) * softmax(cosines / _SHARPNESS, 1))
    return _HINT_SCALE * among_rivals * np.exp((cosines - _USUAL_SIMILARITY) / _SPREAD) + 1e-6

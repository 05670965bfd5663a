"""How alike a multilingual encoder finds the words of a sentence and its translation (Jalili Sabet et al., 2020)."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from mtls_hf.files import PathLike
from mtls_hf.translation.piece_encoders import open_piece_encoder
from mtls_hf.translation.statistical import WordPair

_DEPTH = 1 / 2  # of the layers. The upper ones go back to each language's own words
_GROUP_PAIRS, _MOST_PIECES = 500, 32
_SHARPNESS, _USUAL_SIMILARITY, _SPREAD, _HINT_SCALE = 0.05, 0.2, 0.15, 30


class _Sentence(NamedTuple):
    pieces: np.ndarray  # their vectors
    starts: list[int]  # each word's first

    def cosines(self, other: "_Sentence") -> np.ndarray:
        """[words, its words]: the mean of those of the whole words, and of their nearest pieces."""
        if not (self.starts and other.starts):
            return np.zeros((len(self.starts), len(other.starts)), np.float32)
        ours, theirs = (unit(np.add.reduceat(*one)) for one in (self, other))
        by_piece = np.maximum.reduceat(unit(self.pieces) @ unit(other.pieces).T, self.starts)
        return (ours @ theirs.T + np.maximum.reduceat(by_piece, other.starts, axis=1)) / 2


class Similarity:
    def __init__(self, backbone: PathLike | None = None) -> None:
        self._encoder = open_piece_encoder(backbone, _DEPTH)

    def matrices(self, pairs: Sequence[WordPair]) -> Iterator[np.ndarray]:
        """[source, target] cosines."""
        for group in np.array_split(np.arange(len(pairs)), -(-len(pairs) // _GROUP_PAIRS)):
            yield from map(_Sentence.cosines, *self._sides([pairs[index] for index in group]))

    def lead(self, pairs: Sequence[WordPair]) -> float:
        """How much nearer a target word comes to a word of its own source than to one of another pair's."""
        sources, targets = self._sides(pairs)
        is_word = np.array([word.isalpha() or not word.isascii() for _, target in pairs for word in target], bool)
        right, wrong = (
            np.concatenate([source.cosines(target).max(0) for source, target in zip(own, targets, strict=True)])
            for own in (sources, [*sources[len(pairs) // 2 :], *sources[: len(pairs) // 2]])
        )
        return float((right - wrong)[is_word].sum() / max(1, is_word.sum()))

    def _sides(self, pairs: Sequence[WordPair]) -> list[list[_Sentence]]:
        return [self._read([pair[side] for pair in pairs]) for side in (0, 1)]

    def _read(self, sentences: list[Sequence[str]]) -> list[_Sentence]:
        """Their mean vector, which only tells their language, is taken off."""
        encoder, limit = self._encoder, self._encoder.limit
        spelt = iter(encoder.pieces([f" {word}" for word in chain.from_iterable(sentences)]))
        longest = min(_MOST_PIECES, limit)
        pieces = [[next(spelt)[:longest] or [encoder.unknown_id] for _ in words] for words in sentences]
        joined = [list(chain.from_iterable(own)) for own in pieces]
        rows = [own[first : first + limit] for own in joined for first in range(0, len(own), limit)]
        found = {number: row[1:-1] for batch in encoder.batches(rows) for number, row in zip(*batch, strict=True)}
        states = np.concatenate([found[number] for number in range(len(rows))] or [np.zeros((1, 1), np.float32)])
        states -= states.mean(0)
        edges = pairwise(accumulate(map(len, joined), initial=0))
        return [
            _Sentence(states[start:stop], list(accumulate(map(len, own), initial=0))[:-1])
            for own, (start, stop) in zip(pieces, edges, strict=True)
        ]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(1e-9, np.linalg.norm(vectors, axis=1, keepdims=True))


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

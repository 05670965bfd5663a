"""Draws and reads each distinct word once."""

from collections.abc import Sequence
from itertools import chain, count, filterfalse
from threading import Lock
from typing import NamedTuple, Self

import numpy as np

from mtls_hf.encode.words import WordTokenizer
from mtls_hf.onnx.sessions import Graph
from mtls_hf.render.patches import PATCH_PIXELS
from mtls_hf.text.limits import check_words

CACHED_BYTES = 64_000_000
_ENTRY_BYTES = 200  # what Python spends on a word beside its vector
_WORDS_PER_RUN = 192  # whose patches then stay in the processor's cache


class ReadWords(NamedTuple):
    vectors: np.ndarray
    hashes: np.ndarray  # of each one's whole spelling

    @classmethod
    def empty(cls, words: int, width: int) -> Self:
        return cls(np.empty((words, width), np.float32), np.empty(words, np.int64))


class WordReader:
    def __init__(self, graph: Graph | None, tokenizer: WordTokenizer, width: int) -> None:
        self._graph, self._tokenizer, self._width, self._lock = graph, tokenizer, width, Lock()
        self._rows, self._known = dict[str, int](), ReadWords.empty(0, width)

    def look_up(self, words: Sequence[str]) -> tuple[ReadWords, np.ndarray]:
        """A table, and each word's row in it. No row is ever overwritten, so other threads may add to it meanwhile."""
        with self._lock:
            new = dict.fromkeys(filterfalse(self._rows.__contains__, words))
            if len(self._rows) + len(new) > len(self._known.hashes):
                new, room = dict.fromkeys(words), CACHED_BYTES // (4 * self._width + _ENTRY_BYTES)
                self._rows, self._known = {}, ReadWords.empty(max(room, len(new)), self._width)
            by_length = sorted(new, key=len)
            for start in range(0, len(by_length), _WORDS_PER_RUN):
                few, first = by_length[start : start + _WORDS_PER_RUN], len(self._rows)
                for column, values in zip(self._known, self.read(few), strict=True):
                    column[first : first + len(few)] = values
                self._rows.update(zip(few, count(first)))
            return self._known, np.fromiter(map(self._rows.__getitem__, words), np.intp, len(words))

    def read(self, words: Sequence[str]) -> ReadWords:
        check_words(words)
        spelling = self._tokenizer.spelling(words).astype(np.int64)
        if self._graph is None:
            return ReadWords(np.empty((len(words), 0), np.float32), spelling[:, 0])
        drawn = list(map(self._tokenizer.renderer.patches, words)) if self._tokenizer.use_glyphs else []
        letters = list(chain.from_iterable(drawn))
        numbers = dict(zip(dict.fromkeys(letters), count()))
        (vectors,) = self._graph(
            patches=np.frombuffer(b"".join(numbers), np.uint8).reshape(-1, PATCH_PIXELS),
            patch_ids=np.fromiter(map(numbers.__getitem__, letters), np.int64, len(letters)),
            patch_counts=np.fromiter(map(len, drawn), np.int64, len(drawn)),
            spelling=spelling,
        )
        return ReadWords(vectors, spelling[:, 0])

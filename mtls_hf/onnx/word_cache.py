"""Draws and reads each distinct word once."""

from collections.abc import Sequence
from itertools import chain, filterfalse

import numpy as np

from mtls_hf.encode.words import WordTokenizer
from mtls_hf.onnx.sessions import Graph
from mtls_hf.render.patches import PATCH_PIXELS
from mtls_hf.text.limits import check_words

CACHED_BYTES = 32_000_000
_ENTRY_BYTES = 200  # what Python spends on a word beside its vector
_WORDS_PER_RUN = 128  # whose patches then stay in the processor's cache


class WordReader:
    """Gives a record for each word, with its `vector` and the `hash` of its spelling."""

    def __init__(self, graph: Graph | None, tokenizer: WordTokenizer, width: int) -> None:
        self._graph, self._tokenizer = graph, tokenizer
        self._record = np.dtype([("vector", np.float32, (width,)), ("hash", np.int64)])
        self._known: dict[str, bytes] = {}

    def look_up(self, words: Sequence[str]) -> np.ndarray:
        known = self._known  # which another thread may replace, but never empties
        new = list(dict.fromkeys(filterfalse(known.__contains__, words)))
        for start in range(0, len(new), _WORDS_PER_RUN):
            few = new[start : start + _WORDS_PER_RUN]
            known.update(zip(few, self.read(few).view(f"V{self._record.itemsize}").tolist(), strict=True))
        if len(known) * (self._record.itemsize + _ENTRY_BYTES) > CACHED_BYTES:
            self._known = {}
        return np.frombuffer(b"".join(map(known.__getitem__, words)), self._record)

    def read(self, words: Sequence[str]) -> np.ndarray:
        check_words(words)
        spelling = self._tokenizer.spelling(words).astype(np.int64)
        records = np.empty(len(words), self._record)
        records["hash"] = spelling[:, 0]
        if self._graph is not None:
            drawn = list(map(self._tokenizer.renderer.patches, words)) if self._tokenizer.use_glyphs else []
            letters = list(chain.from_iterable(drawn))
            numbers = {patch: number for number, patch in enumerate(dict.fromkeys(letters))}
            (records["vector"],) = self._graph(
                patches=np.frombuffer(b"".join(numbers), np.uint8).reshape(-1, PATCH_PIXELS),
                patch_ids=np.fromiter(map(numbers.__getitem__, letters), np.int64, len(letters)),
                patch_counts=np.fromiter(map(len, drawn), np.int64, len(drawn)),
                spelling=spelling,
            )
        return records

"""An exported model: sentences in, and a vector and the heads' scores for each word out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from mtls_hf.encode.windows import SPECIAL_POSITIONS, Window, group_by_length, windows_of
from mtls_hf.encode.words import WordTokenizer
from mtls_hf.heads.kinds import recorded_head
from mtls_hf.heads.several import Sentences
from mtls_hf.onnx.cores import usable_cores
from mtls_hf.onnx.folder import HEAD_GRAPH, SENTENCE_GRAPH, WORD_GRAPH, ExportConfig
from mtls_hf.onnx.sessions import Graph
from mtls_hf.onnx.word_cache import WordReader
from mtls_hf.render.font_archive import FontArchive
from mtls_hf.render.patches import Renderer
from mtls_hf.render.specimen import check_specimen
from mtls_hf.render.strips import StripRenderer
from mtls_hf.split.splitter import Splitter

_BATCH_POSITIONS = 1024
_CACHED_WORDS = 2**16

Adjustment = Callable[[np.ndarray], np.ndarray]


class ExportedNetwork:
    def __init__(self, config: ExportConfig, files: Mapping[str, Path]) -> None:
        self.config, self._files, fonts = config, files, FontArchive(files["fonts.zip"].read_bytes())
        self.heads, self.is_small = list(map(recorded_head, config.heads)), not config.layers
        threads = 1 if self.is_small else usable_cores()  # small matrices gain little, so whole batches are shared out
        if config.specimen:
            check_specimen(Renderer(fonts, config.max_word_patches), config.specimen)
        self._splitter = Splitter.from_json(files["splitter.json"].read_text(encoding="utf-8"), fonts.characters)
        renderer = (StripRenderer if config.draw_strips else Renderer)(fonts, config.max_word_patches)
        backend = Tokenizer.from_file(str(files["tokenizer.json"]))
        backend.encode_special_tokens = True  # the text "[SEP]" is text, which the file does not record
        tokenizer = WordTokenizer(backend, renderer, **config.words)
        self._piece_ids = lru_cache(_CACHED_WORDS)(tokenizer.piece_ids)
        word_graph = Graph(files[WORD_GRAPH], threads) if config.word_width else None
        self._words = WordReader(word_graph, tokenizer, config.word_width)
        self._sentences, self._heads = Graph(files[SENTENCE_GRAPH], threads), Graph(files[HEAD_GRAPH], threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.config, self._files)

    @property
    def splitter(self) -> Splitter:
        width = self.config.state_width
        return self._splitter.with_backbone(partial(self._run, 1, width), width)

    def scores(self, vectors: np.ndarray) -> list[np.ndarray]:
        return self._heads(vectors=vectors)

    def vectors(self, sentences: Sentences, adjust: Adjustment = np.ascontiguousarray) -> np.ndarray:
        """[words, width], with the sentences end to end. `adjust` changes the vectors of the words alone."""
        return self._run(0, self.config.output_width, sentences, adjust)

    def _run(
        self, output: int, width: int, sentences: Sentences, adjust: Adjustment = np.ascontiguousarray
    ) -> np.ndarray:
        config, words = self.config, list(chain.from_iterable(sentences))
        records = None if config.reads_sentences else self._words.look_up(words)
        pieces = list(map(self._piece_ids, words)) if config.layers else []
        sizes = list(map(len, pieces)) if config.layers else [1] * len(words)
        windows, all_sizes = list(_windows(sentences, sizes, config.position_limit)), np.array(sizes, np.int64)
        vectors = np.empty((len(words), width), np.float32)
        for group in group_by_length(windows, _BATCH_POSITIONS):
            batch = [windows[index] for index in group]
            numbers, is_own, lengths = _words_of(batch)
            inputs = _layout_inputs(all_sizes[numbers], lengths)
            ids = list(chain.from_iterable(map(pieces.__getitem__, numbers.tolist()))) if pieces else None
            own = records.take(numbers) if records is not None else self._read_together(words, batch)
            found = self._sentences(
                **inputs,
                input_ids=self._input_ids(inputs["attention_mask"], ids),
                word_vectors=adjust(own["vector"]),
                word_hashes=np.ascontiguousarray(own["hash"]),
            )[output]
            vectors[numbers[is_own]] = found if is_own.all() else found[is_own]
        return vectors

    def _read_together(self, words: list[str], batch: Sequence[Window]) -> np.ndarray:
        return np.concatenate([self._words.read(words[window.words[0] : window.words[-1] + 1]) for window in batch])

    def _input_ids(self, attention_mask: np.ndarray, pieces: list[int] | None) -> np.ndarray:
        if pieces is None:
            return attention_mask  # of the right shape, and nothing reads it
        special, ids = self.config.special_ids, np.full_like(attention_mask, self.config.special_ids["pad_token"])
        ids[:, 1:-1][attention_mask[:, 2:] > 0] = pieces
        ids[:, 0], ids[np.arange(len(ids)), attention_mask.sum(1) - 1] = special["cls_token"], special["sep_token"]
        return ids


def _layout_inputs(sizes: np.ndarray, lengths: np.ndarray) -> dict[str, np.ndarray]:
    """For rows of `lengths` words, which have `sizes` positions each."""
    edges, first_words = np.concatenate([[0], sizes.cumsum()]), lengths.cumsum() - lengths
    filled = edges[first_words + lengths] - edges[first_words] + SPECIAL_POSITIONS
    row_starts = 1 + filled.max() * np.arange(len(lengths)) - edges[first_words]
    return {
        "attention_mask": (np.arange(filled.max()) < filled[:, None]).astype(np.int64),
        "word_starts": edges[:-1] + row_starts.repeat(lengths),
        "word_sizes": sizes,
        "lengths": lengths,
    }


def _windows(sentences: Sentences, sizes: list[int], limit: int) -> Iterator[Window]:
    """Their words are numbers that run through all sentences."""
    for start, stop in pairwise(accumulate(map(len, sentences), initial=0)):
        if (positions := sum(sizes[start:stop]) + SPECIAL_POSITIONS) > limit:
            yield from windows_of(range(start, stop), sizes[start:stop], limit)
        elif start < stop:
            yield Window(range(start, stop), range(stop - start), positions)


def _words_of(batch: Sequence[Window]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their numbers end to end, whether its window answers for each, and how many each window has."""
    facts = [(window.words[0], len(window.words), window.own.start, window.own.stop) for window in batch]
    firsts, lengths, own_starts, own_stops = np.array(facts, np.int64).T.copy()
    places = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
    is_own = (own_starts.repeat(lengths) <= places) & (places < own_stops.repeat(lengths))
    return firsts.repeat(lengths) + places, is_own, lengths

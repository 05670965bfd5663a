"""A tagger in ONNX Runtime: sentences in, and a vector and the heads' scores for each word out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import accumulate, chain, groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from mtls_hf.encode.windows import SPECIAL_POSITIONS, Window, group_by_length, windows_of
from mtls_hf.encode.words import WordTokenizer
from mtls_hf.heads.base import Head
from mtls_hf.heads.kinds import recorded_head
from mtls_hf.heads.several import Sentences
from mtls_hf.onnx.cores import usable_cores
from mtls_hf.onnx.folder import HEAD_GRAPH, SENTENCE_GRAPH, WORD_GRAPH, ExportConfig
from mtls_hf.onnx.sessions import BuiltGraph, Graph
from mtls_hf.onnx.word_cache import ReadWords, WordReader
from mtls_hf.render.font_archive import open_fonts
from mtls_hf.render.patches import Renderer
from mtls_hf.render.specimen import check_specimen
from mtls_hf.render.strips import StripRenderer
from mtls_hf.split.splitter import Splitter

_BATCH_WORDS, _BATCH_POSITIONS = 1024, 512  # without a backbone, and with one
_PADDED_TO = 4
_CACHED_WORDS = 2**16

GraphSource = Path | BuiltGraph


def open_vocabulary(text: str) -> Tokenizer:
    vocabulary = Tokenizer.from_str(text)
    vocabulary.no_padding()
    vocabulary.no_truncation()
    vocabulary.encode_special_tokens = True  # the text "[SEP]" is text, which the file does not record
    return vocabulary


class SentenceEncoder:
    """Runs the graph of sentences, which the languages of a model share."""

    def __init__(self, config: ExportConfig, font_data: bytes, vocabulary: Tokenizer, graph: GraphSource) -> None:
        self.config, fonts = config, open_fonts(font_data)
        # Small matrices gain little from threads, so whole batches are shared out.
        self.threads = usable_cores() if config.layers else 1
        if config.specimen:
            check_specimen(Renderer(fonts, config.max_word_patches), config.specimen)
        renderer = (StripRenderer if config.draw_strips else Renderer)(fonts, config.max_word_patches)
        self.tokenizer = WordTokenizer(vocabulary, renderer, **config.words)
        self._piece_ids, self._graph = lru_cache(_CACHED_WORDS)(self.tokenizer.piece_ids), Graph(graph, self.threads)

    def run(self, reader: WordReader, sentences: Sentences, gives_states: bool = False) -> np.ndarray:
        """[words, width] of what the heads read, or of the backbone's states, with the sentences end to end."""
        config, words = self.config, list(chain.from_iterable(sentences))
        known, rows = (None, np.empty(0)) if config.reads_sentences else reader.look_up(words)
        pieces = list(map(self._piece_ids, words)) if config.layers else []
        sizes = list(map(len, pieces)) if config.layers else [1] * len(words)
        all_sizes = np.array(sizes, np.int64) if config.layers else np.ones(len(words), np.int64)
        vectors = np.empty((len(words), config.state_width if gives_states else config.output_width), np.float32)
        for batch, positions in self._batches(list(_windows(sentences, sizes, config.position_limit))):
            numbers, is_own, lengths = _words_of(batch)
            inputs = _layout_inputs(all_sizes[numbers], lengths, positions)
            ids = list(chain.from_iterable(map(pieces.__getitem__, numbers.tolist()))) if pieces else None
            if known is None:
                each = (reader.read(words[window.words[0] : window.words[-1] + 1]) for window in batch)
                own = ReadWords(*map(np.concatenate, zip(*each, strict=True)))
            else:
                own = ReadWords(*(column.take(rows[numbers], axis=0) for column in known))
            inputs["input_ids"] = self._input_ids(inputs["attention_mask"], ids)
            found = self._graph(**inputs, word_vectors=own.vectors, word_hashes=own.hashes)[gives_states]
            vectors[numbers[is_own]] = found if is_own.all() else found[is_own]
        return vectors

    def _batches(self, windows: list[Window]) -> Iterator[tuple[list[Window], int]]:
        """Each with its length in positions. Attention rounds by that length, so a window's own decides it."""
        if not self.config.layers:
            for group in group_by_length(windows, _BATCH_WORDS):
                yield [windows[index] for index in group], windows[group[-1]].positions
            return

        def padded(window: Window) -> int:
            return min(window.positions + -window.positions % _PADDED_TO, self.config.position_limit)

        for positions, group_of_windows in groupby(sorted(windows, key=padded), padded):
            alike = list(group_of_windows)
            batches = min(len(alike), 1 + len(alike) * positions // _BATCH_POSITIONS)
            yield from ((alike[start::batches], positions) for start in range(batches))

    def _input_ids(self, attention_mask: np.ndarray, pieces: list[int] | None) -> np.ndarray:
        if pieces is None:
            return attention_mask  # of the right shape, and nothing reads it
        special, ids = self.config.special_ids, np.full_like(attention_mask, self.config.special_ids["pad_token"])
        ids[:, 1:-1][attention_mask[:, 2:] > 0] = pieces
        ids[:, 0], ids[np.arange(len(ids)), attention_mask.sum(1) - 1] = special["cls_token"], special["sep_token"]
        return ids


class ExportedNetwork:
    """`splitter` is JSON, or empty for Unicode's rules. `reopen` makes the network anew, in another process."""

    def __init__(
        self,
        encoder: SentenceEncoder,
        word_graph: GraphSource | None,
        head_graph: GraphSource,
        heads: list[Head],
        splitter: str,
        reopen: Callable[[], "ExportedNetwork"],
    ) -> None:
        self._encoder, self.heads, self._reopen, self.is_small = encoder, heads, reopen, not encoder.config.layers
        graph = None if word_graph is None else Graph(word_graph, encoder.threads)
        self._words = WordReader(graph, encoder.tokenizer, encoder.config.word_width)
        self._heads, characters = Graph(head_graph, encoder.threads), encoder.tokenizer.renderer.fonts.characters
        self.splitter = (Splitter.from_json(splitter, characters) if splitter else Splitter(characters)).with_backbone(
            partial(encoder.run, self._words, gives_states=True), encoder.config.state_width
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def vectors(self, sentences: Sentences) -> np.ndarray:
        return self._encoder.run(self._words, sentences)

    def scores(self, vectors: np.ndarray) -> list[np.ndarray]:
        return self._heads(vectors=vectors)


def open_export(config: ExportConfig, files: Mapping[str, Path]) -> ExportedNetwork:
    vocabulary, splitter = (files[name].read_text(encoding="utf-8") for name in ("tokenizer.json", "splitter.json"))
    encoder = SentenceEncoder(
        config, files["fonts.zip"].read_bytes(), open_vocabulary(vocabulary), files[SENTENCE_GRAPH]
    )
    heads, reopen = list(map(recorded_head, config.heads)), partial(open_export, config, files)
    return ExportedNetwork(encoder, files.get(WORD_GRAPH), files[HEAD_GRAPH], heads, splitter, reopen)


def _layout_inputs(sizes: np.ndarray, lengths: np.ndarray, positions: int) -> dict[str, np.ndarray]:
    """For rows of `lengths` words, which have `sizes` positions each, and are padded to so many `positions`."""
    edges, first_words = np.concatenate([[0], sizes.cumsum()]), lengths.cumsum() - lengths
    filled = edges[first_words + lengths] - edges[first_words] + SPECIAL_POSITIONS
    row_starts = 1 + positions * np.arange(len(lengths)) - edges[first_words]
    return {
        "attention_mask": (np.arange(positions) < filled[:, None]).astype(np.int64),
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

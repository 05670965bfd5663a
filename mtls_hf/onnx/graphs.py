"""A tagger as three graphs. Our own small layers are written out, so that opening a model needs no `torch`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import ml_dtypes
import numpy as np
from onnx import ModelProto, TensorProto

from mtls_hf.backbones.catalogue import bears_int8
from mtls_hf.errors import MTLSError
from mtls_hf.onnx.building import GraphBuilder, Rounding, Value
from mtls_hf.onnx.folder import HEAD_GRAPH, SENTENCE_GRAPH, WORD_GRAPH
from mtls_hf.onnx.graph_cache import traced_backbone, traced_reader
from mtls_hf.onnx.parts import Parts, has_backbone, head_prefix
from mtls_hf.onnx.sessions import BuiltGraph
from mtls_hf.render.patches import INK, PATCH_PIXELS
from mtls_hf.text.spelling import HASHES_PER_WORD, pair_hashes

_SPREADS_OF_SKIP = 4.0  # of the widest unit, which the inputs of the later recurrent layers hardly ever exceed


@dataclass(frozen=True)
class _Module:
    """Stands for a module of the PyTorch model, whose children are its attributes. A call is that of a linear layer."""

    graphs: Graphs
    path: str
    rate_scale: float

    def __getattr__(self, child: str) -> _Module:
        return self[child]

    def __getitem__(self, child: str | int) -> _Module:
        return replace(self, path=f"{self.path}{child}.")

    def __bool__(self) -> bool:
        return any(name.startswith(self.path) for name in self.graphs.parts.weights)

    def __call__(self, inputs: Value) -> Value:
        return inputs.graph.linear(inputs, self.values("weight"), self.values("bias"))

    def values(self, name: str) -> np.ndarray:
        return self.graphs.weight(self.path + name) * np.float32(self.rate_scale)

    def activation(self, inputs: Value) -> Value:
        return inputs.graph.Gelu(inputs)

    def dropout(self, inputs: Value) -> Value:
        return inputs


class Graphs:
    """With `holds_tables`, they can be saved. Otherwise they look their tables up where those lie."""

    def __init__(self, parts: Parts, int8: bool, holds_tables: bool = False) -> None:
        self.parts, self._settings, self.int8, self._holds_tables = parts, parts.settings, int8, holds_tables
        self._reader = _Module(self, "mtls.embeddings.reader.", self._settings["reader_rate_scale"])
        self._context = _Module(self, "mtls.context.", self._settings["context_rate_scale"])
        self.backbone = traced_backbone(self._settings) if has_backbone(self._settings) else None
        self.used: set[str] = set()  # the names of the weights that have been read

    def weight(self, name: str) -> np.ndarray:
        self.used.add(name)
        return self.parts.weight(name)

    def _builder(self) -> GraphBuilder:
        return GraphBuilder("rows" if self.int8 else None)

    @property
    def _feeds_glyphs(self) -> bool:
        return bool(self._reader) and not self._settings["freeze_backbone"]

    @property
    def word_widths(self) -> tuple[int, int]:
        """Of the two parts of a word's vector: its glyphs for the backbone, and its share of the context's input."""
        has_share = self.parts.has_context and (self._reader or self._context.spelling)
        glyphs = self.backbone.embedding_size if self.backbone and self._feeds_glyphs else 0
        return glyphs, self._settings["word_width"] if has_share else 0

    @property
    def output_width(self) -> int:
        if self.backbone and not self.parts.has_context:
            return self.backbone.state_width
        return 2 * self._settings["context_width"] if self._settings["context_layers"] else self._settings["word_width"]

    def words(self) -> BuiltGraph | None:
        """All that depends on a word alone. The paper's reader takes the words of one sentence."""
        graph, context, fed, shares = self._builder(), self._context, [], []
        patches = graph.input("patches", np.uint8, "patches", PATCH_PIXELS)
        patch_ids, counts = _ids(graph, "patch_ids", "letters"), _ids(graph, "patch_counts", "words")
        hashes = _ids(graph, "spelling", "words", HASHES_PER_WORD)
        if self._reader.runs:
            raise MTLSError("a tagger that goes back to a search model runs only in PyTorch")
        if self._reader:
            glyphs = self._read(self._embed_patches(patches)[patch_ids], counts)
            fed = [glyphs] * self._feeds_glyphs
            shares = [context.glyphs(glyphs) if context.glyphs else glyphs] * self.parts.has_context
        if context.spelling:
            shares.append(self._spelling_share(hashes, slice(HASHES_PER_WORD), context.spelling.project.values("bias")))
        if not (vectors := fed + ([sum(shares[1:], shares[0])] if shares else [])):
            return None
        return graph.finish(WORD_GRAPH, {"word_vectors": graph.Concat(*vectors, axis=1)}, self._holds_tables)

    def _embed_patches(self, patches: Value) -> Value:
        graph, selective = patches.graph, self._reader.selective
        symbolic, gate = self._reader.symbolic, selective.gate
        # Never rounded: few patches are distinct, and a gate's choice is all or nothing.
        symbols = graph.MatMul(graph.Cast(patches, to=TensorProto.FLOAT), symbolic.values("weight").T / INK)
        symbols += symbolic.values("bias")
        if not selective:
            return symbols
        chances = graph.Softmax(graph.MatMul(symbols, gate.values("weight").T) + gate.values("bias"))
        weights, chosen = graph.node("TopK", [chances, [self._settings["active_experts"]]], outputs=2)
        # All experts run, most with a share of 0.
        shares, experts = graph.ScatterElements(chances * 0.0, chosen, weights, axis=1), selective.values("experts")
        inputs = graph.Flatten(graph.Unsqueeze(shares, [2]) * graph.Unsqueeze(symbols, [1]))
        return symbols + graph.MatMul(inputs, experts.reshape(-1, experts.shape[2]))

    def _read(self, symbols: Value, counts: Value) -> Value:
        graph, reader = symbols.graph, self._reader
        if self._settings["read_sentences"]:
            return self._insert(traced_reader(self._settings), symbols=symbols)
        last = graph.CumSum(counts, 0) - 1
        first = last - counts + 1
        places = graph.Unsqueeze(first, [1]) + graph.Range(0, graph.ReduceMax(counts, keepdims=0), 1)
        ends = graph.Unsqueeze(last, [1])
        is_own, patch_at = graph.LessOrEqual(places, ends), graph.Min(places, ends)  # [words, the most patches]
        if not reader.spatial:
            shares = graph.Cast(graph.Unsqueeze(is_own, [2]), to=TensorProto.FLOAT)
            sums, sizes = (graph.ReduceSum(one, [1], keepdims=0) for one in (symbols[patch_at] * shares, shares))
            return reader.project(graph.Div(sums, sizes))
        word_of, from_start = (graph.NonZero(is_own)[axis] for axis in (0, 1))
        hidden = self._convolve(symbols, from_start, counts[word_of] - from_start - 1)
        pooled = graph.Concat(graph.ReduceMax(hidden[patch_at], [1], keepdims=0), hidden[first], hidden[last], axis=1)
        return reader.project(graph.Gelu(reader.expand(pooled.normalised())))

    def _convolve(self, symbols: Value, from_start: Value, from_end: Value) -> Value:
        graph, spatial, width = symbols.graph, self._reader.spatial, self._settings["reader_width"]
        hidden = symbols.normalised() + graph.Gather(spatial.values("from_start"), from_start)
        hidden += graph.Gather(spatial.values("from_end"), from_end)
        own = graph.Range(0, symbols.size(), 1)
        before, after = (
            graph.Where(graph.Greater(gap, 0), own + step, -1) for gap, step in ((from_start, -1), (from_end, 1))
        )
        window = graph.Concat(*(graph.Unsqueeze(one, [1]) for one in (before, own, after)), axis=1)
        for layer in range(self._settings["spatial_layers"]):
            middle = hidden.normalised()
            padded = replace(graph.Pad(middle, [0, 0, 1, 0]), bound=middle.bound)  # with zeros beyond a word's edge
            values, gates = spatial.convolutions[layer](padded[window].reshaped(-1, 3 * width)).split([width] * 2, 1)
            hidden += values * graph.Sigmoid(gates)
        return hidden

    def _spelling_share(self, hashes: Value, which: slice, bias: np.ndarray | None) -> Value:
        """`which` says where these come among the hashes that the projection takes."""
        graph, table = hashes.graph, self.weight("mtls.context.spelling.table")
        weight = self._context.spelling.project.values("weight") * np.float32(self._settings["spelling_rate_scale"])
        weight = weight.reshape(len(weight), -1, table.shape[1])[:, which].reshape(len(weight), -1)
        rows = graph.table("spelling_table", table)[graph.Mod(hashes, len(table))]
        return graph.linear(graph.Flatten(rows), weight, bias)

    def sentences(self, gives_states: bool) -> BuiltGraph:
        """From the words' vectors to those that the heads read. With `gives_states`, the backbone's states follow."""
        graph, context, widths = self._builder(), self._context, self.word_widths
        input_ids = _ids(graph, "input_ids", "rows", "positions")
        for name, *axes in ("attention_mask", "rows", "positions"), ("word_starts", "words"), ("word_sizes", "words"):
            _ids(graph, name, *axes)  # for the traced backbone
        lengths = _ids(graph, "lengths", "rows")
        own, hashes = graph.input("word_vectors", np.float32, "words", sum(widths)), _ids(graph, "word_hashes", "words")
        glyphs, own = own.split(widths, 1) if all(widths) else (own, own)
        shares, outputs = [own] * bool(widths[1]), {}
        if self.backbone:
            states = self._insert(self.backbone.model, pieces=self._pieces(input_ids), glyphs=glyphs)
            if not self.parts.has_context:
                return graph.finish(SENTENCE_GRAPH, {"vectors": states}, self._holds_tables)
            shares.append(context.backbone(states))
            outputs = {"states": states} if gives_states else {}
        rows = _Rows(lengths)
        if context.spelling and self._settings["use_word_pairs"]:
            pairs = [graph.Unsqueeze(one, [1]) for one in pair_hashes(hashes, *rows.neighbours(hashes))]
            shares.append(self._spelling_share(graph.Concat(*pairs, axis=1), slice(HASHES_PER_WORD, None), None))
        vectors = self._read_sentences(sum(shares[1:], shares[0]).normalised(), rows)
        return graph.finish(SENTENCE_GRAPH, {"vectors": vectors} | outputs, self._holds_tables)

    def _pieces(self, input_ids: Value) -> Value:
        assert self.backbone is not None
        graph, table = input_ids.graph, self.parts.weights[self.backbone.table]
        if table.dtype == ml_dtypes.float8_e4m3fn:  # which ONNX Runtime cannot look up
            codes = graph.Cast(graph.table("vocabulary", table.view(np.uint8))[input_ids], to=TensorProto.INT32)
            return graph.Gather(np.arange(256, dtype=np.uint8).view(table.dtype).astype(np.float32), codes)
        rows = graph.table("vocabulary", table)[input_ids]
        rows = graph.Cast(rows, to=TensorProto.FLOAT8E4M3FN) if self.parts.rounds_backbone else rows
        return graph.Cast(rows, to=TensorProto.FLOAT)

    def _insert(self, traced: ModelProto, **given: Value) -> Value:
        rounding: Rounding = "rows" if bears_int8(self._settings["backbone_name"]) else "blocks"
        return next(iter(given.values())).graph.insert(traced, self.weight, rounding, **given)

    def _read_sentences(self, hidden: Value, rows: _Rows) -> Value:
        if not (layers := self._settings["context_layers"]):
            return hidden
        context, bound, width = self._context, hidden.bound or 0.0, self._settings["context_width"]
        total = context.skip(hidden)
        widest = _SPREADS_OF_SKIP * float(np.linalg.norm(context.skip.values("weight"), axis=1).max())
        for layer in range(layers):
            ways = context.forwards[layer], context.backwards[layer]
            stacked = (np.stack([way.values(name) for way in ways]) for name in ("from_input", "from_state", "bias"))
            weights = [own.reshape(2, 4, width, *own.shape[2:]) for own in stacked]
            states, own_width = hidden.graph.lstm(hidden, rows.word_at, rows.lengths, weights, bound)
            states = hidden.graph.Slice(states.reshaped(-1, own_width)[rows.state_places], [0], [width], [2])
            total = hidden = total + states.reshaped(-1, 2 * width)
            bound = widest + layer + 1
        return total

    def heads(self) -> BuiltGraph:
        graph, outputs = self._builder(), {}
        vectors = graph.input("vectors", np.float32, "words", self.output_width)
        for number, head in enumerate(self.parts.heads):
            layers = _Module(self, head_prefix(number), self._settings["head_rate_scale"])
            outputs[f"scores_{number}"] = graph.Concat(*head.score_parts(layers, vectors), axis=1)
        return graph.finish(HEAD_GRAPH, outputs, self._holds_tables)


def _ids(graph: GraphBuilder, name: str, *axes: str | int) -> Value:
    return graph.input(name, np.int64, *axes)


class _Rows:
    """Where the words of rows of these `lengths`, which lie end to end, are among a recurrent layer's steps."""

    def __init__(self, lengths: Value) -> None:
        graph, self.lengths = lengths.graph, lengths
        ends, steps = graph.CumSum(lengths, 0), graph.Range(0, graph.ReduceMax(lengths, keepdims=0), 1)
        self.word_at = graph.Min(ends - lengths + graph.Unsqueeze(steps, [1]), ends - 1)
        places = graph.NonZero(graph.Less(steps, graph.Unsqueeze(lengths, [1])))
        self._row, self._from_start, rows = places[0], places[1], lengths.size()
        forwards = graph.Unsqueeze(self._from_start * rows * 2 + self._row, [1])
        self.state_places = forwards + rows * [0, 1]

    def neighbours(self, values: Value) -> list[Any]:
        """Those of the words before and after, or 0."""
        graph, own = values.graph, values.graph.Range(0, values.size(), 1)
        gaps = (self._from_start, -1), (self.lengths[self._row] - self._from_start - 1, 1)
        return [graph.Pad(values, [0, 1])[graph.Where(graph.Greater(gap, 0), own + step, -1)] for gap, step in gaps]

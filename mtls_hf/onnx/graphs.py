"""A tagger as three networks without data-dependent shapes, which the ONNX exporter can trace.

They call the model's own modules, and write out only what those do in a way that cannot be traced.
"""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtls_hf.model.context import OneWayLSTM, pair_hashes
from mtls_hf.model.precision import narrowest
from mtls_hf.model.reader_parts import SelectiveEmbedding
from mtls_hf.model.scaled import ScaledLinear
from mtls_hf.model.sentence_reader import PatchRows, SentenceReader
from mtls_hf.model.sss_embedding import Glyphs
from mtls_hf.model.word_layout import WordLayout
from mtls_hf.modeling_mtls import MTLSForTokenClassification, MTLSModel
from mtls_hf.text.spelling import HASHES_PER_WORD


@torch.no_grad()
def prepare_weights(model: MTLSForTokenClassification) -> None:
    """Changes the model in place, into one that computes the same with fewer steps and a smaller table."""
    for module in model.float().eval().requires_grad_(False).modules():
        if isinstance(module, ScaledLinear):
            module.weight.mul_(module.rate_scale)
            module.bias.mul_(module.rate_scale)
            module.forward = partial(_plain_linear, module)  # type: ignore[method-assign]
        elif isinstance(module, SelectiveEmbedding):
            module.forward = partial(_all_experts, module)  # type: ignore[method-assign]
    table = model.get_input_embeddings()
    if (narrow := narrowest(table.weight.data)).itemsize == 1:  # ONNX Runtime cannot look up 8-bit floats
        table.weight.data = narrow.view(torch.uint8)
        values = torch.arange(256, dtype=torch.uint8).view(narrow.dtype).float()
        table.register_forward_hook(lambda _, ids, rows: values[rows.long()])
    elif narrow.itemsize == 2:
        table.half().register_forward_hook(lambda _, ids, rows: rows.float())


def _plain_linear(layer: ScaledLinear, inputs: Tensor) -> Tensor:
    return F.linear(inputs, layer.weight, layer.bias)


def _all_experts(layer: SelectiveEmbedding, symbols: Tensor) -> Tensor:
    """Those that were not chosen get a weight of 0. It costs little, since each distinct patch comes once."""
    weights, chosen = layer.choose(symbols)
    shares = symbols.new_zeros(symbols.shape[0], len(layer.experts)).scatter(1, chosen, weights * layer.rate_scale)
    return symbols + (shares[:, :, None] * symbols[:, None]).flatten(1) @ layer.experts.flatten(0, 1)


def _span_means(rows: Tensor, starts: Tensor, sizes: Tensor) -> Tensor:
    totals = F.pad(rows.double().cumsum(0), (0, 0, 1, 0))
    return (totals.index_select(0, starts + sizes) - totals.index_select(0, starts)).float() / sizes[:, None]


class _GivenLayout(WordLayout):
    def __init__(self, starts: Tensor, sizes: Tensor, lengths: Tensor, attention_mask: Tensor) -> None:
        self.starts, self.sizes, self.lengths, self.shape = starts, sizes, lengths, attention_mask.shape
        self.rows = starts // self.shape[1]
        self.from_start = torch.arange(starts.shape[0]) - (lengths.cumsum(0) - lengths).index_select(0, self.rows)
        self.from_end = lengths.index_select(0, self.rows) - 1 - self.from_start

    def pool(self, states: Tensor) -> Tensor:
        return _span_means(states.flatten(0, 1), self.starts, self.sizes)


class _OneRow(PatchRows):
    def __init__(self, patches: int) -> None:
        self.attention_mask, self.positions = None, torch.arange(patches)

    def pad(self, packed: Tensor) -> Tensor:
        return packed[None]

    def unpad(self, padded: Tensor) -> Tensor:
        return padded[0]


class _TwoWayLSTM(nn.Module):
    """As ONNX's own operator, which skips padding."""

    def __init__(self, forwards: Any, backwards: Any) -> None:
        super().__init__()
        self.width = forwards.width

        def gates(layer: OneWayLSTM, name: str) -> Tensor:  # ONNX has them in another order
            return (getattr(layer, name) * layer.rate_scale).unflatten(0, (4, -1))[[0, 3, 1, 2]].flatten(0, 1)

        self.from_input, self.from_state, bias = (
            nn.Buffer(torch.stack([gates(forwards, name), gates(backwards, name)]))
            for name in ("from_input", "from_state", "bias")
        )
        self.bias = nn.Buffer(F.pad(bias, (0, 4 * self.width)))

    def forward(self, layout: WordLayout, words: Tensor) -> Tensor:
        rows, steps = layout.shape
        ends = layout.lengths.cumsum(0)
        word_at = torch.minimum(ends - layout.lengths + torch.arange(steps)[:, None], ends - 1)
        states = torch.onnx.ops.symbolic(
            "LSTM",
            (F.embedding(word_at, words), self.from_input, self.from_state, self.bias, layout.lengths.int()),
            {"direction": "bidirectional", "hidden_size": self.width},
            dtype=words.dtype,
            shape=(steps, 2, rows, self.width),
        )
        places = (2 * rows * layout.from_start + layout.rows)[:, None] + rows * torch.arange(2)
        return F.embedding(places, states.flatten(0, 2)).flatten(1)


class WordGraph(nn.Module):
    """All that depends on a word alone: its glyph vector for the backbone, and its share of the context's input.

    The paper's reader takes the words of one sentence.
    """

    def __init__(self, model: MTLSModel) -> None:
        super().__init__()
        self.reader, self.context = model.embeddings.reader, model.context
        self.feeds_glyphs = model.embeddings.feeds_glyphs

    def forward(self, patches: Tensor, patch_ids: Tensor, patch_counts: Tensor, spelling: Tensor) -> Tensor:
        fed, parts = [], []
        if self.reader is not None:
            glyphs = self._read(self.reader.embed_patches(patches).index_select(0, patch_ids), patch_counts)
            fed = [glyphs] * self.feeds_glyphs
            parts = [] if self.context is None else [self.context.glyphs(glyphs)]
        if self.context is not None and (table := self.context.spelling) is not None:
            rows = table.rows(spelling)
            parts.append(F.linear(rows, table.project.weight[:, : rows.shape[1]], table.project.bias))
        return torch.cat([*fed, *([sum(parts[1:], parts[0])] if parts else [])], dim=1)

    def _read(self, symbols: Tensor, counts: Tensor) -> Tensor:
        if isinstance(self.reader, SentenceReader):
            return self.reader.read_rows(symbols, counts, _OneRow(symbols.shape[0]))[1]
        if self.reader.spatial is None:
            return self.reader.generate(_span_means(symbols, counts.cumsum(0) - counts, counts))
        return self.reader.generate(self.reader.spatial(symbols, counts))


class StateGraph(nn.Module):
    """What is read off the backbone for each word. Rows are padded on the right."""

    def __init__(self, model: MTLSModel) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, embedded: Tensor, attention_mask: Tensor, word_starts: Tensor, word_sizes: Tensor, lengths: Tensor
    ) -> Tensor:
        return self.states(embedded, attention_mask, _GivenLayout(word_starts, word_sizes, lengths, attention_mask))

    def states(self, embedded: Tensor, attention_mask: Tensor, layout: WordLayout) -> Tensor:
        model = self.model
        positions = (torch.arange(attention_mask.shape[1]) + model.config.first_position).expand_as(attention_mask)
        outputs = model.run_backbone(embedded, attention_mask, None, positions, output_hidden_states=True)
        if model.context is None:
            return outputs.last_hidden_state.flatten(0, 1).index_select(0, layout.starts)
        return model.word_states(outputs.hidden_states, layout)


class SentenceGraph(nn.Module):
    """From `WordGraph`'s vectors to those that the heads read. With `gives_states`, the backbone's states follow."""

    def __init__(self, model: MTLSModel, gives_states: bool) -> None:
        super().__init__()
        self.backbone, config, self.gives_states = StateGraph(model), model.config, gives_states
        self.glyph_width = config.embedding_size * (config.use_glyphs and not config.freeze_backbone)
        pairs = zip(model.context.forwards, model.context.backwards, strict=True) if model.context else ()
        self.layers = nn.ModuleList(_TwoWayLSTM(*pair) for pair in pairs)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        word_starts: Tensor,
        word_sizes: Tensor,
        lengths: Tensor,
        word_vectors: Tensor,
        word_hashes: Tensor,
    ) -> list[Tensor]:
        model, layout = self.backbone.model, _GivenLayout(word_starts, word_sizes, lengths, attention_mask)
        glyphs, own = Glyphs(word_vectors[:, : self.glyph_width], word_starts), word_vectors[:, self.glyph_width :]
        context: Any = model.context
        parts = [own] if own.shape[1] else []
        if model.config.num_hidden_layers:
            embedded = model.embeddings.combine(input_ids, glyphs if self.glyph_width else None)
            states = self.backbone.states(embedded, attention_mask, layout)
            if context is None:
                return [states]
            parts.append(context.backbone(states))
        if (table := context.spelling) is not None and table.use_word_pairs:
            weight = table.project.weight[:, HASHES_PER_WORD * table.table.shape[1] :]
            parts.append(F.linear(table.rows(pair_hashes(word_hashes, layout)), weight))
        vectors = context.read_sentences(sum(parts[1:], parts[0]), (partial(layer, layout) for layer in self.layers))
        return [vectors, states] if self.gives_states else [vectors]


class HeadGraph(nn.Module):
    def __init__(self, model: MTLSForTokenClassification) -> None:
        super().__init__()
        self.networks = nn.ModuleList(model.head_networks)

    def forward(self, vectors: Tensor) -> list[Tensor]:
        return [network(vectors) for network in self.networks]

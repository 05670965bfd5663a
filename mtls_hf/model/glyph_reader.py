"""The compact reader, which turns a word's patches into one vector whatever its context."""

import copy
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import initialization

from mtls_hf.model.dropout import QuickDropout
from mtls_hf.model.patch_runs import PatchRuns
from mtls_hf.model.reader_parts import Reader, patch_places
from mtls_hf.model.scaled import RateScaled, ScaledLinear
from mtls_hf.model.settings import ModelSettings
from mtls_hf.model.word_vectors import VectorCache, distinct_words, pack_words


def _normalise(inputs: Tensor) -> Tensor:
    """LayerNorm without weights, which the layer after it would only repeat."""
    return F.layer_norm(inputs, inputs.shape[-1:])


class SpatialEmbedding(RateScaled):
    """Reads a word's patches in order, with gated convolutions, and pools them."""

    def __init__(self, config: ModelSettings) -> None:
        super().__init__(config.reader_rate_scale)
        width = config.reader_width
        self.from_start = nn.Parameter(torch.empty(config.max_word_patches, width))
        self.from_end = nn.Parameter(torch.empty(config.max_word_patches, width))
        self.convolutions = nn.ModuleList(
            ScaledLinear(3 * width, 2 * width, self.rate_scale) for _ in range(config.spatial_layers)
        )
        self.dropout = QuickDropout(config.reader_dropout)

    def reset_parameters(self) -> None:
        initialization.normal_(self.from_start, std=0.3 / self.rate_scale)
        initialization.normal_(self.from_end, std=0.3 / self.rate_scale)

    def forward(self, symbols: Tensor, counts: Tensor) -> Tensor:  # [patches, width], [words] -> [words, 3 × width]
        index = torch.arange(symbols.shape[0], device=symbols.device)
        word_of, first, last = patch_places(counts, index)
        from_start, from_end = index - first[word_of], last[word_of] - index
        places = F.embedding(from_start, self.from_start) + F.embedding(from_end, self.from_end)
        hidden = _normalise(symbols) + places * self.rate_scale

        # Words lie end to end without padding, so a neighbour across a word's edge is masked.
        has_previous, has_next = (from_start > 0)[:, None], (from_end > 0)[:, None]
        for convolution in self.convolutions:
            middle = _normalise(hidden)
            window = torch.cat([middle.roll(1, 0) * has_previous, middle, middle.roll(-1, 0) * has_next], dim=-1)
            hidden = hidden + self.dropout(F.glu(convolution(window)))

        strongest = hidden.new_full((counts.shape[0], hidden.shape[1]), -torch.inf)
        strongest = strongest.scatter_reduce(0, word_of[:, None].expand_as(hidden), hidden, "amax")
        return _normalise(torch.cat([strongest, hidden.index_select(0, first), hidden.index_select(0, last)], dim=-1))


class Blend(RateScaled):
    """How much of its glyph vector a covered word adds to its first piece. It starts at zero."""

    def __init__(self, config: ModelSettings) -> None:
        super().__init__(config.blend_rate_scale)
        self.weight = nn.Parameter(torch.empty(config.embedding_size))

    def reset_parameters(self) -> None:
        initialization.zeros_(self.weight)

    def forward(self, glyphs: Tensor) -> Tensor:
        return glyphs * (self.weight * self.rate_scale)


class GlyphReader(Reader):
    gives_positions = False
    spread: Tensor

    def __init__(self, config: ModelSettings) -> None:
        super().__init__(config)
        self.spatial = None if config.symbolic_only else SpatialEmbedding(config)
        self.pooled_size = config.reader_width * (1 if config.symbolic_only else 3)
        inner_size = self.pooled_size if config.symbolic_only else config.reader_intermediate_size
        self.expand = None if config.symbolic_only else ScaledLinear(self.pooled_size, inner_size, self.rate_scale)
        self.project = ScaledLinear(inner_size, config.reader_output_size, self.rate_scale)
        self.runs = PatchRuns(config) if config.patch_run_rows else None
        self.blend = Blend(config) if config.use_vocabulary and not config.freeze_backbone else None
        # The standard deviation of the backbone's embedding table, which differs fivefold between backbones.
        self.register_buffer("spread", torch.empty(()))
        self.cache = VectorCache()

    @staticmethod
    def usual_sizes(config: ModelSettings) -> dict[str, int]:
        width = config.reader_output_size  # a small backbone gets a small reader
        return {"reader_width": min(ModelSettings.reader_width, width), "reader_intermediate_size": 2 * width}

    def set_spread(self, spread: float) -> None:
        initialization.constant_(self.spread, spread)

    def hidden_head(self) -> nn.Module:
        head = ScaledLinear(self.pooled_size, self.project.out_features, self.rate_scale)
        head.reset_parameters()
        return head

    def pretrained_part(self) -> Self:
        """Without the blend: it stays at zero, and DDP would wait for its gradient."""
        part = copy.copy(self)
        part._modules, part._buffers = self._modules.copy(), self._buffers.copy()
        part.blend = None
        return part

    def pool(self, symbols: Tensor, counts: Tensor) -> Tensor:  # [patches, width], [words] -> [words, pooled_size]
        if self.spatial is not None:
            return self.spatial(symbols, counts)
        sums = symbols.new_zeros(len(counts), self.pooled_size).index_add(0, torch.repeat_interleave(counts), symbols)
        return sums / counts[:, None]

    def generate(self, pooled: Tensor) -> Tensor:
        """The paper's `E_g`, in units of `spread`."""
        return self.project(pooled if self.expand is None else F.gelu(self.expand(pooled)))

    def encode(self, patches: Tensor, counts: Tensor, sentences: Tensor | None) -> tuple[Tensor, Tensor]:
        pooled = self.pool(self.embed_patches(patches), counts)
        return pooled, self.generate(pooled) + (0 if self.runs is None else self.runs(patches, counts))

    def forward(self, patches: Tensor, counts: Tensor, sentences: Tensor) -> Tensor:
        words, which = distinct_words(patches, counts)
        weights = list(self.parameters())  # a DataParallel replica has none, so it cannot tell when they change
        if self.training or torch.is_grad_enabled() or not weights:
            vectors = self._read(words)
        else:
            vectors = self.cache.get(words, self._read, weights)
        return vectors.index_select(0, which)

    def feed(self, generated: Tensor, is_covered: Tensor) -> Tensor:
        glyphs = generated * self.spread
        return glyphs if self.blend is None else torch.where(is_covered[:, None], self.blend(glyphs), glyphs)

    def _read(self, words: list[bytes]) -> Tensor:
        patches, counts = pack_words(words)
        return self.read_alone(patches.to(self.spread.device), counts.to(self.spread.device))

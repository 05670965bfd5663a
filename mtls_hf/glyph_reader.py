"""The compact reader: symbolic, selective and spatial embeddings that turn a word's patches into one vector."""

import logging
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import initialization

from .configuration_mtls import MTLSConfig
from .rendering import PATCH_PIXELS
from .word_vectors import VectorCache, distinct_words, pack_words


class RateScaled(nn.Module):
    """A module whose own weights are stored divided by `rate_scale`.

    Adam moves every stored weight at about the learning rate, so these learn `rate_scale` times as fast as the
    backbone's. One learning rate then suits the whole model, which is all that a stock `Trainer` offers.
    """

    def __init__(self, rate_scale: float) -> None:
        super().__init__()
        self.rate_scale = rate_scale

    def reset_parameters(self) -> None:
        raise NotImplementedError


def reset_own_weights(root: nn.Module) -> None:
    """Draws anew every weight that does not come from the backbone."""
    for module in root.modules():
        if isinstance(module, RateScaled):
            module.reset_parameters()


class ScaledLinear(RateScaled):
    # Not an nn.Linear, which LoRA and quantisers would wrap or replace without the scale.

    def __init__(self, in_features: int, out_features: int, rate_scale: float, std: float | None = None) -> None:
        super().__init__(rate_scale)
        self.in_features, self.out_features = in_features, out_features
        self.std = std or (3 * in_features) ** -0.5
        self.weight = nn.Parameter(torch.empty(out_features, in_features))
        self.bias = nn.Parameter(torch.empty(out_features))

    def reset_parameters(self) -> None:
        initialization.normal_(self.weight, std=self.std / self.rate_scale)
        initialization.zeros_(self.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs, self.weight, self.bias) * self.rate_scale


def _normalise(inputs: Tensor) -> Tensor:
    """LayerNorm without weights, which the layer after it would only repeat."""
    return F.layer_norm(inputs, inputs.shape[-1:])


class SelectiveEmbedding(RateScaled):
    """Adds to each patch the output of the few expert matrices that its gate picks (the paper's eq. 1-4)."""

    def __init__(self, config: MTLSConfig) -> None:
        super().__init__(config.reader_rate_scale)
        self.active_experts = config.active_experts
        self.gate = ScaledLinear(config.reader_width, config.num_experts, self.rate_scale)
        self.experts = nn.Parameter(torch.empty(config.num_experts, config.reader_width, config.reader_width))

    def reset_parameters(self) -> None:
        initialization.normal_(self.experts, std=self.experts.shape[1] ** -0.5 / self.rate_scale)

    def choose(self, symbols: Tensor) -> tuple[Tensor, Tensor]:  # weights and experts, each [patches, active]
        return self.gate(symbols).softmax(-1).topk(self.active_experts)

    def forward(self, symbols: Tensor) -> Tensor:  # [patches, width]
        weights, chosen = self.choose(symbols)
        # Grouped by expert, so that each multiplies only the patches that chose it.
        order = chosen.flatten().argsort(stable=True)
        patch_of = order // self.active_experts
        group_sizes = chosen.flatten().bincount(minlength=len(self.experts)).tolist()
        groups = symbols.index_select(0, patch_of).split(group_sizes)
        outputs = torch.cat([group @ expert for group, expert in zip(groups, self.experts.unbind(), strict=True)])
        bias = outputs * (weights.flatten().index_select(0, order) * self.rate_scale)[:, None]
        return symbols.index_add(0, patch_of, bias.to(symbols.dtype))


class SpatialEmbedding(RateScaled):
    """Reads a word's patches in order, with gated convolutions, and pools them."""

    def __init__(self, config: MTLSConfig) -> None:
        super().__init__(config.reader_rate_scale)
        width = config.reader_width
        self.from_start = nn.Parameter(torch.empty(config.max_word_patches, width))
        self.from_end = nn.Parameter(torch.empty(config.max_word_patches, width))
        self.convolutions = nn.ModuleList(
            ScaledLinear(3 * width, 2 * width, self.rate_scale) for _ in range(config.spatial_layers)
        )
        self.dropout = nn.Dropout(config.reader_dropout)

    def reset_parameters(self) -> None:
        initialization.normal_(self.from_start, std=0.3 / self.rate_scale)
        initialization.normal_(self.from_end, std=0.3 / self.rate_scale)

    def forward(self, symbols: Tensor, counts: Tensor) -> Tensor:  # [patches, width], [words] -> [words, 3 × width]
        last = counts.cumsum(0) - 1
        first = last - counts + 1
        word_of = torch.repeat_interleave(counts)
        index = torch.arange(len(symbols), device=symbols.device)
        from_start, from_end = index - first[word_of], last[word_of] - index
        places = F.embedding(from_start, self.from_start) + F.embedding(from_end, self.from_end)
        hidden = _normalise(symbols) + places * self.rate_scale

        # Words lie end to end without padding, so a neighbour across a word's edge is masked.
        has_previous, has_next = (from_start > 0)[:, None], (from_end > 0)[:, None]
        for convolution in self.convolutions:
            middle = _normalise(hidden)
            window = torch.cat([middle.roll(1, 0) * has_previous, middle, middle.roll(-1, 0) * has_next], dim=-1)
            hidden = hidden + self.dropout(F.glu(convolution(window)))

        strongest = hidden.new_full((len(counts), hidden.shape[1]), -torch.inf)
        strongest = strongest.scatter_reduce(0, word_of[:, None].expand_as(hidden), hidden, "amax")
        return _normalise(torch.cat([strongest, hidden.index_select(0, first), hidden.index_select(0, last)], dim=-1))


class Blend(RateScaled):
    """How much of its glyph vector a covered word adds to its first piece. It starts at zero."""

    def __init__(self, config: MTLSConfig) -> None:
        super().__init__(config.blend_rate_scale)
        self.weight = nn.Parameter(torch.empty(config.hidden_size))

    def reset_parameters(self) -> None:
        initialization.zeros_(self.weight)

    def forward(self, glyphs: Tensor) -> Tensor:
        return glyphs * (self.weight * self.rate_scale)


class GlyphReader(nn.Module):
    """Holds all that MTLS adds to the backbone's embeddings, so that an adapter can save it as one module."""

    spread: Tensor

    def __init__(self, config: MTLSConfig) -> None:
        super().__init__()
        self.rate_scale = config.reader_rate_scale
        self.symbolic = ScaledLinear(PATCH_PIXELS, config.reader_width, self.rate_scale)
        self.selective = SelectiveEmbedding(config) if config.num_experts else nn.Identity()
        self.spatial = SpatialEmbedding(config)
        self.expand = ScaledLinear(3 * config.reader_width, config.reader_intermediate_size, self.rate_scale)
        self.project = ScaledLinear(config.reader_intermediate_size, config.hidden_size, self.rate_scale)
        self.blend = Blend(config) if config.use_vocabulary else None
        # The standard deviation of the backbone's embedding table, which differs fivefold between backbones.
        self.register_buffer("spread", torch.empty(()))
        self.cache = VectorCache()

    def pool(self, patches: Tensor, counts: Tensor) -> Tensor:  # uint8 [patches, 256], [words] -> [words, 3 × width]
        return self.spatial(self.selective(self._symbols(patches)), counts)

    def chosen_experts(self, patches: Tensor) -> Tensor:  # -> [patches, active]
        if not isinstance(self.selective, SelectiveEmbedding):
            return torch.empty(len(patches), 0, dtype=torch.long)
        return self.selective.choose(self._symbols(patches))[1]

    def _symbols(self, patches: Tensor) -> Tensor:
        return self.symbolic(patches.to(self.symbolic.weight.dtype) / 255)

    def generate(self, pooled: Tensor) -> Tensor:
        """The paper's `E_g`, in units of `spread`."""
        return self.project(F.gelu(self.expand(pooled)))

    def forward(self, patches: Tensor, counts: Tensor, is_covered: Tensor) -> Tensor:  # -> [words, hidden]
        """What each word adds to its first position."""
        words, which = distinct_words(patches, counts)
        weights = list(self.parameters())  # a DataParallel replica has none, so it cannot tell when they change
        if self.training and torch.is_grad_enabled() and not self.symbolic.weight.requires_grad:
            _warn_of_frozen_reader()
        if self.training or torch.is_grad_enabled() or not weights:
            vectors = self._read(words)
        else:
            vectors = self.cache.get(words, self._read, weights)
        glyphs = (vectors * self.spread).index_select(0, which)
        return glyphs if self.blend is None else torch.where(is_covered[:, None], self.blend(glyphs), glyphs)

    def _read(self, words: list[bytes]) -> Tensor:
        patches, counts = pack_words(words)
        return self.generate(self.pool(patches.to(self.spread.device), counts.to(self.spread.device)))


@cache  # so that it is said once
def _warn_of_frozen_reader() -> None:
    logging.getLogger(__name__).warning(
        'The glyph reader is frozen, so it cannot learn a new script. With PEFT, pass modules_to_save=["reader"].'
    )

"""The paper's reader: a Transformer over all of a sentence's patches, which answers with each word's first.

Its layers are written out because `nn.Transformer` cannot take rate scales, multiplies padding, and crashes in bf16
evaluation on a CPU.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import initialization

from mtls_hf.errors import MTLSError
from mtls_hf.model.reader_parts import Reader
from mtls_hf.model.scaled import RateScaled, ScaledLinear
from mtls_hf.model.settings import ModelSettings

HEADS = 8
_POSITION_SCALE = 0.1  # at full size, the positions would drown a patch's few inked pixels


class PatchRows:
    """Patches lie end to end, and are padded into rows only for attention."""

    def __init__(self, sentence_of_patch: Tensor) -> None:
        lengths = sentence_of_patch.unique_consecutive(return_counts=True)[1]
        self.is_patch = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
        self.positions = self.is_patch.nonzero()[:, 1]
        self.attention_mask: Tensor | None = self.is_patch[:, None, None]

    def pad(self, packed: Tensor) -> Tensor:
        return packed.new_zeros(*self.is_patch.shape, packed.shape[-1]).index_put((self.is_patch,), packed)

    def unpad(self, padded: Tensor) -> Tensor:
        return padded[self.is_patch]


class _Norm(RateScaled):
    def __init__(self, config: ModelSettings) -> None:
        super().__init__(config.reader_rate_scale)
        self.weight = nn.Parameter(torch.empty(config.reader_width))
        self.bias = nn.Parameter(torch.empty(config.reader_width))

    def reset_parameters(self) -> None:
        initialization.constant_(self.weight, 1 / self.rate_scale)
        initialization.zeros_(self.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return F.layer_norm(inputs, self.weight.shape, self.weight * self.rate_scale, self.bias * self.rate_scale)


def _linear(config: ModelSettings, inputs: int, outputs: int) -> ScaledLinear:
    return ScaledLinear(inputs, outputs, config.reader_rate_scale, std=(2 / (inputs + outputs)) ** 0.5)


class _Attention(nn.Module):
    # No part is called "query" or "value", which LoRA's usual targets would match.

    def __init__(self, config: ModelSettings) -> None:
        super().__init__()
        width = config.reader_width
        self.to_queries, self.to_keys_and_values = _linear(config, width, width), _linear(config, width, 2 * width)
        self.merge, self.norm = _linear(config, width, width), _Norm(config)
        self.dropout = nn.Dropout(config.reader_dropout)

    def forward(self, hidden: Tensor, memory: Tensor, sentences: PatchRows) -> Tensor:
        packed = self.to_queries(hidden), *self.to_keys_and_values(memory).chunk(2, -1)
        queries, keys, values = (sentences.pad(part).unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in packed)
        mask, dropout = sentences.attention_mask, self.dropout.p * self.training
        attended = F.scaled_dot_product_attention(queries, keys, values, mask, dropout).transpose(1, 2).flatten(2)
        return self.norm(hidden + self.dropout(self.merge(sentences.unpad(attended))))


class _Layer(nn.Module):
    """Post-norm. A decoder's also attends to a memory, and has no causal mask."""

    def __init__(self, config: ModelSettings, is_decoder: bool) -> None:
        super().__init__()
        self.to_itself = _Attention(config)
        self.to_memory = _Attention(config) if is_decoder else None
        self.expand = _linear(config, config.reader_width, config.reader_intermediate_size)
        self.project = _linear(config, config.reader_intermediate_size, config.reader_width)
        self.norm, self.dropout = _Norm(config), nn.Dropout(config.reader_dropout)

    def forward(self, hidden: Tensor, memory: Tensor, sentences: PatchRows) -> Tensor:
        hidden = self.to_itself(hidden, hidden, sentences)
        if self.to_memory is not None:
            hidden = self.to_memory(hidden, memory, sentences)
        return self.norm(hidden + self.dropout(self.project(self.dropout(self.expand(hidden).relu()))))


class _Stack(nn.Module):
    gradient_checkpointing = False  # `transformers` sets both
    _gradient_checkpointing_func: Callable[..., Tensor]

    def __init__(self, config: ModelSettings, is_decoder: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_Layer(config, is_decoder) for _ in range(config.spatial_layers))
        self.norm = _Norm(config)

    def forward(self, hidden: Tensor, memory: Tensor, sentences: PatchRows) -> Tensor:
        for layer in self.layers:
            if self.gradient_checkpointing and self.training:
                hidden = self._gradient_checkpointing_func(layer, hidden, memory, sentences)
            else:
                hidden = layer(hidden, memory, sentences)
        return self.norm(hidden)


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """Fixed, since a sentence may have any number of patches."""
    angles = positions[:, None] * 10_000 ** -(torch.arange(0, width, 2, device=positions.device) / width)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class SentenceReader(Reader):
    gives_positions = True
    spread = 1.0

    def __init__(self, config: ModelSettings) -> None:
        super().__init__(config)
        if config.reader_width != config.embedding_size or config.reader_width % HEADS:
            raise MTLSError(f"with read_sentences, reader_width must be the backbone's and a multiple of {HEADS}.")
        self.encoder = None if config.symbolic_only else _Stack(config, is_decoder=False)
        self.decoder = None if config.symbolic_only else _Stack(config, is_decoder=True)

    @staticmethod
    def usual_sizes(config: ModelSettings) -> dict[str, int]:
        return {"reader_width": config.embedding_size, "reader_intermediate_size": config.embedding_size * 8 // 3}

    @staticmethod
    def check_settings(config: ModelSettings) -> None:
        if config.use_vocabulary or config.freeze_backbone:
            raise MTLSError(
                "read_sentences replaces the whole embedding, so it takes no vocabulary or frozen backbone."
            )

    def encode(self, patches: Tensor, counts: Tensor, sentences: Tensor | None) -> tuple[Tensor, Tensor]:
        if sentences is None:
            raise MTLSError("the `paper` preset learns from TeacherSentences, not from TeacherWords.")
        return self.read_rows(self.embed_patches(patches), counts, PatchRows(sentences.repeat_interleave(counts)))

    def read_rows(self, meta: Tensor, counts: Tensor, rows: PatchRows) -> tuple[Tensor, Tensor]:
        meta = meta + (sinusoids(rows.positions, meta.shape[1]) * _POSITION_SCALE).to(self.symbolic.weight.dtype)
        hidden = meta if self.encoder is None else self.encoder(meta, meta, rows)
        generated = meta if self.decoder is None else self.decoder(hidden, meta, rows)
        first_patches = counts.cumsum(0) - counts
        return hidden.index_select(0, first_patches), generated.index_select(0, first_patches)

    def forward(self, patches: Tensor, counts: Tensor, sentences: Tensor) -> Tensor:
        self._warn_if_frozen()
        return self.encode(patches, counts, sentences)[1]

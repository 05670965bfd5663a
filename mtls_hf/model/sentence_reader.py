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
from mtls_hf.model.reader_parts import Reader, SelectiveEmbedding, patch_places
from mtls_hf.model.scaled import Primed, RateScaled, ScaledLinear
from mtls_hf.model.settings import ModelSettings

HEADS = 8
_POSITION_SCALE, _WORD_POSITION_SCALE = 0.1, 0.3  # at full size, they would drown a patch's few inked pixels
# At the usual size, each attention adds the sentence's mean to every patch, and 18 of them make all words alike.
RESIDUAL_START = 0.1
_FAINT = 1e-3  # for the pixels in the features of the word's number. Zeros would look like a damaged file
_WORD_GAIN, _OTHER_GAIN = 2.0, 0.15  # of the first queries and keys, on the word's number and on the other features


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


def _linear(config: ModelSettings, inputs: int, outputs: int, gain: float = 1.0) -> ScaledLinear:
    return ScaledLinear(inputs, outputs, config.reader_rate_scale, std=gain * (2 / (inputs + outputs)) ** 0.5)


class _Attention(nn.Module):
    # No part is called "query" or "value", which LoRA's usual targets would match.

    def __init__(self, config: ModelSettings) -> None:
        super().__init__()
        width = config.reader_width
        self.to_queries, self.to_keys_and_values = _linear(config, width, width), _linear(config, width, 2 * width)
        self.merge, self.norm = _linear(config, width, width, RESIDUAL_START), _Norm(config)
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
        self.project = _linear(config, config.reader_intermediate_size, config.reader_width, RESIDUAL_START)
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


def _distinct_codes(numbers: Tensor, width: int) -> Tensor:
    """Sinusoids of evenly spaced frequencies, by which even neighbours are orthogonal."""
    angles = numbers[:, None] * (torch.arange(width // 2, device=numbers.device) + 0.5) * (2 * torch.pi / width)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


def word_positions(positions: Tensor, counts: Tensor, width: int) -> Tensor:
    """A quarter of the features number the patch's word, and an eighth each count from that word's start and end."""
    index = torch.arange(positions.shape[0], device=positions.device)
    word_of, first, last = patch_places(counts, index)
    codes = [
        _distinct_codes(word_of - word_of[index - positions], width // 4),
        _distinct_codes(index - first[word_of], width // 8),
        _distinct_codes(last[word_of] - index, width // 8),
    ]
    return F.pad(joined := torch.cat(codes, dim=-1), (0, width - joined.shape[1]))


class SentenceReader(Reader, Primed):
    gives_positions = True
    spread = 1.0

    def __init__(self, config: ModelSettings) -> None:
        super().__init__(config)
        if config.use_vocabulary or config.freeze_backbone:
            raise MTLSError("read_sentences is the whole embedding, so it takes no vocabulary or frozen backbone.")
        if config.reader_width != config.embedding_size or config.reader_width % HEADS:
            raise MTLSError(f"with read_sentences, reader_width must be the backbone's and a multiple of {HEADS}.")
        self.has_word_positions = config.word_positions
        self.encoder = None if config.symbolic_only else _Stack(config, is_decoder=False)
        self.decoder = None if config.symbolic_only else _Stack(config, is_decoder=True)

    @staticmethod
    def usual_sizes(config: ModelSettings) -> dict[str, int]:
        return {"reader_width": config.embedding_size, "reader_intermediate_size": config.embedding_size * 8 // 3}

    @torch.no_grad()
    def prime(self) -> None:
        """Lets each patch start by attending to its own word, which a short run would never find out."""
        if not self.has_word_positions:
            return
        numbered = self.symbolic.out_features // 4
        self.symbolic.weight[:numbered] *= _FAINT
        if isinstance(self.selective, SelectiveEmbedding):
            self.selective.experts[..., :numbered] *= _FAINT
        for attention in (module for module in self.modules() if isinstance(module, _Attention)):
            queries = attention.to_queries.weight
            queries[:, :numbered] *= _WORD_GAIN
            queries[:, numbered:] *= _OTHER_GAIN
            attention.to_keys_and_values.weight[: len(queries)] = queries

    def residual_parameters(self) -> list[nn.Parameter]:
        """Those that add to every patch. If they learn quickly, all words become alike again."""
        return [weight for name, weight in self.named_parameters() if ".merge." in name or ".project." in name]

    def encode(self, patches: Tensor, counts: Tensor, sentences: Tensor | None) -> tuple[Tensor, Tensor]:
        if sentences is None:
            raise MTLSError("the `paper` preset learns from TeacherSentences, not from TeacherWords.")
        return self.read_rows(self.embed_patches(patches), counts, PatchRows(sentences.repeat_interleave(counts)))

    def read_rows(self, meta: Tensor, counts: Tensor, rows: PatchRows) -> tuple[Tensor, Tensor]:
        if self.has_word_positions:
            positions = word_positions(rows.positions, counts, meta.shape[1]) * _WORD_POSITION_SCALE
        else:
            positions = sinusoids(rows.positions, meta.shape[1]) * _POSITION_SCALE
        meta = meta + positions.to(self.symbolic.weight.dtype)
        hidden = meta if self.encoder is None else self.encoder(meta, meta, rows)
        generated = meta if self.decoder is None else self.decoder(hidden, meta, rows)
        first_patches = counts.cumsum(0) - counts
        return hidden.index_select(0, first_patches), generated.index_select(0, first_patches)

    def forward(self, patches: Tensor, counts: Tensor, sentences: Tensor) -> Tensor:
        return self.encode(patches, counts, sentences)[1]

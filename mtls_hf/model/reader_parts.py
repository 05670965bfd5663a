"""The interface of a reader, and the parts that both have: the symbolic and selective embeddings."""

from typing import ClassVar, Self

import torch
from torch import Tensor, nn
from transformers import initialization

from mtls_hf.model.scaled import RateScaled, ScaledLinear
from mtls_hf.model.settings import ModelSettings
from mtls_hf.render.patches import INK, PATCH_PIXELS


def patch_places(counts: Tensor, index: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each patch's word, and each word's first and last patch. `index` numbers all the patches."""
    last = counts.cumsum(0) - 1
    first = last - counts + 1
    return torch.zeros_like(index).scatter(0, first, 1).cumsum(0) - 1, first, last


class SelectiveEmbedding(RateScaled):
    """Adds to each patch the output of the few expert matrices that its gate picks (the paper's eq. 1-4)."""

    def __init__(self, config: ModelSettings) -> None:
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


class Reader(nn.Module):
    """Holds all that MTLS adds to the backbone's embeddings, so that an adapter can save it as one module.

    Its methods take uint8 `patches` [patches, 256], the words end to end, and their `counts` [words].
    `sentences` numbers the sentence of each word.
    """

    gives_positions: ClassVar[bool]  # its vectors stand for the whole embedding module, not only for the vocabulary
    spread: Tensor | float  # the unit of its generated vectors

    def __init__(self, config: ModelSettings) -> None:
        super().__init__()
        self.rate_scale = config.reader_rate_scale
        # The same as a convolution whose kernel and stride are the patch.
        self.symbolic = ScaledLinear(PATCH_PIXELS, config.reader_width, self.rate_scale)
        has_experts = config.num_experts and not config.symbolic_only
        self.selective = SelectiveEmbedding(config) if has_experts else nn.Identity()

    def embed_patches(self, patches: Tensor) -> Tensor:
        """The paper's `E_meta`."""
        return self.selective(self._symbols(patches))

    def chosen_experts(self, patches: Tensor) -> Tensor:  # -> [patches, active]
        if not isinstance(self.selective, SelectiveEmbedding):
            return torch.empty(len(patches), 0, dtype=torch.long)
        return self.selective.choose(self._symbols(patches))[1]

    @staticmethod
    def usual_sizes(config: ModelSettings) -> dict[str, int]:
        """The `reader_width` and `reader_intermediate_size` that suit the backbone."""
        raise NotImplementedError

    def set_spread(self, spread: float) -> None:
        """Takes the standard deviation of the backbone's embedding table, if it needs it."""

    def encode(self, patches: Tensor, counts: Tensor, sentences: Tensor | None) -> tuple[Tensor, Tensor]:
        """For each word, what `hidden_head` makes into the paper's `E_h`, and the paper's `E_g`."""
        raise NotImplementedError

    def hidden_head(self) -> nn.Module:
        """Only pre-training needs it, so it is no part of the saved model."""
        return nn.Identity()

    def pretrained_part(self) -> Self:
        """A reader that shares the weights which pre-training teaches, and has no others."""
        return self

    def read_alone(self, patches: Tensor, counts: Tensor) -> Tensor:  # -> [words, embedding size]
        """`E_g` for each word without its context."""
        return self.encode(patches, counts, torch.arange(len(counts), device=counts.device))[1]

    def forward(self, patches: Tensor, counts: Tensor, sentences: Tensor) -> Tensor:
        """`E_g` for each word."""
        raise NotImplementedError

    def feed(self, generated: Tensor, is_covered: Tensor) -> Tensor:
        """What each word adds to its first position in the backbone's input."""
        return generated

    def _symbols(self, patches: Tensor) -> Tensor:
        return self.symbolic(patches.to(self.symbolic.weight.dtype) / INK)

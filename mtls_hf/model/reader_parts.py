"""What both readers are made of: rate-scaled weights, and the symbolic and selective embeddings."""

import logging
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import initialization

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.render.patches import INK, PATCH_PIXELS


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


class Reader(nn.Module):
    """Holds all that MTLS adds to the backbone's embeddings, so that an adapter can save it as one module.

    Its methods take uint8 `patches` [patches, 256], the words end to end, and their `counts` [words].
    """

    def __init__(self, config: MTLSConfig) -> None:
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

    def read_alone(self, patches: Tensor, counts: Tensor) -> Tensor:  # -> [words, hidden]
        """The paper's `E_g`, for each word without its context."""
        raise NotImplementedError

    def _symbols(self, patches: Tensor) -> Tensor:
        return self.symbolic(patches.to(self.symbolic.weight.dtype) / INK)

    def _warn_if_frozen(self) -> None:
        if self.training and torch.is_grad_enabled() and not self.symbolic.weight.requires_grad:
            _warn_of_frozen_reader()


@cache  # so that it is said once
def _warn_of_frozen_reader() -> None:
    logging.getLogger(__name__).warning(
        'The glyph reader is frozen, so it cannot learn a new script. With PEFT, pass modules_to_save=["reader"].'
    )

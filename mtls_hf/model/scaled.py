"""Weights that learn faster than the backbone's at the same learning rate."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import initialization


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


class Primed(nn.Module):
    """A module that adjusts its parts' new weights to each other, once all are drawn."""

    def prime(self) -> None:
        raise NotImplementedError


def reset_own_weights(root: nn.Module) -> None:
    """Draws anew every weight that does not come from the backbone."""
    for module in root.modules():
        if isinstance(module, RateScaled):
            module.reset_parameters()
    for module in root.modules():
        if isinstance(module, Primed):
            module.prime()


def takes_sparse_gradient(table: Tensor) -> bool:
    """Once a large table has a gradient, a lookup can add to its few rows, and need not make a whole new one."""
    return table.is_cpu and table.is_leaf and table.grad is not None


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

"""Dropout that costs little on a CPU."""

import math

import torch
from torch import Tensor, nn

_LEVELS, _FEW_VALUES = 256, 2**13


class QuickDropout(nn.Dropout):
    """PyTorch's draws a whole random number for each value, which takes a fifth of a small network's time."""

    def forward(self, values: Tensor) -> Tensor:
        is_worth_it = self.training and values.is_cpu and values.numel() > _FEW_VALUES
        if not (is_worth_it and 0 < (dropped := round(self.p * _LEVELS)) < _LEVELS):
            return super().forward(values)
        noise = torch.empty(math.ceil(values.numel() / 8), dtype=torch.long).random_(-(2**63), None)
        is_kept = noise.view(torch.uint8)[: values.numel()].view(values.shape).ge_(dropped)
        return values * is_kept.to(values.dtype).mul_(_LEVELS / (_LEVELS - dropped))

"""Wraps a module without renaming its weights."""

from typing import Any, Self

from torch import nn


class StandIn(nn.Module):
    """Takes the place of `original`, which stays whole and runs its own `forward`.

    The two share one set of children and buffers. So weights, adapters and LoRA targets have the names that they have
    in the original, and a child that is replaced in one is replaced in both.
    """

    original: Any

    def stand_in_for(self, original: nn.Module) -> None:
        self._modules, self._buffers = original._modules, original._buffers
        self._non_persistent_buffers_set = original._non_persistent_buffers_set
        vars(self)["original"] = original  # not as a child, or every weight would be listed twice

    def train(self, mode: bool = True) -> Self:
        self.original.training = mode
        return super().train(mode)

    def _replicate_for_data_parallel(self) -> Self:
        replica = super()._replicate_for_data_parallel()
        replica.stand_in_for(self.original._replicate_for_data_parallel())
        return replica

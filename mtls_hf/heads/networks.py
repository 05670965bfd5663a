"""The parts that heads build their networks from, and how a network's weights carry over into one with more labels."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtls_hf.heads.base import IGNORED_LABEL, Head
from mtls_hf.model.dropout import QuickDropout
from mtls_hf.model.scaled import ScaledLinear
from mtls_hf.model.settings import ModelSettings


def hidden_layer(settings: ModelSettings, inputs: int, outputs: int) -> ScaledLinear:
    return ScaledLinear(inputs, outputs, settings.head_rate_scale)


def label_layer(settings: ModelSettings, inputs: int, outputs: int) -> ScaledLinear:
    return ScaledLinear(inputs, outputs, settings.head_rate_scale, std=0.02)


def summed_loss(logits: Tensor, right: Tensor, **options: Any) -> Tensor:
    return F.cross_entropy(logits, right, ignore_index=IGNORED_LABEL, reduction="sum", **options)


class Layers(nn.Module):
    """Named layers, and a head's function from them and the words' vectors to the parts of its scores."""

    def __init__(self, run: Callable[[Any, Tensor], list[Tensor]], dropout: float = 0.0, **layers: nn.Module) -> None:
        super().__init__()
        self._run, self.activation, self.dropout = run, nn.GELU(), QuickDropout(dropout)
        for name, layer in layers.items():
            self.add_module(name, layer)

    def forward(self, words: Tensor) -> Tensor:
        return torch.cat(self._run(self, words), dim=-1)


class Networks(nn.Module):
    """Not a ModuleList, which an adapter cannot save."""

    def __init__(self, networks: Iterable[nn.Module]) -> None:
        super().__init__()
        for index, network in enumerate(networks):
            self.add_module(str(index), network)

    def forward(self, words: Tensor) -> list[Tensor]:
        return [network(words) for network in self.children()]


def by_label(network: nn.Module) -> ScaledLinear:
    return getattr(network, "by_label", network)  # type: ignore[arg-type]


def without_labels(network: nn.Module) -> nn.Module:
    """Changes it, so that its output ends in what its labels' rows would multiply. Several languages can share that."""
    if by_label(network) is network:
        return nn.Identity()
    network.by_label = nn.Identity()
    return network


@torch.no_grad()
def carry_over(
    old_head: Head, old: nn.Module, head: Head, new: nn.Module, margin: float, likes: Mapping[str, str]
) -> None:
    """A new label starts `margin` below the old one that it is like, or else below their mean. So no answer changes."""
    before, after = by_label(old), by_label(new)
    for weight, old_weight in zip(new.parameters(), old.parameters(), strict=True):
        if weight is not after.weight and weight is not after.bias:
            weight.copy_(old_weight)
    places = {label: row for row, label in enumerate(old_head.labels)}
    old_rows, old_biases = (weight.view(len(places), -1) for weight in (before.weight, before.bias))
    rows, biases = (weight.view(len(head.labels), -1) for weight in (after.weight, after.bias))
    for row, label in enumerate(head.labels):
        sources = [places[name] for name in ([label] if label in places else old_head.stand_ins(likes.get(label)))]
        rows[row], biases[row] = old_rows[sources].mean(0), old_biases[sources].mean(0)
        if label not in places:
            biases[row] -= biases.new_tensor(head.handicap(label, margin)) / after.rate_scale

"""The weights of each kind of head. Their sizes are part of the saved format."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtls_hf.heads.base import Head
from mtls_hf.heads.lemmas import LemmaHead
from mtls_hf.heads.trees import ARC_FACTS, ARC_WIDTH, DISTANCES, RELATION_WIDTH, TreeHead
from mtls_hf.model.scaled import ScaledLinear
from mtls_hf.model.settings import ModelSettings
from mtls_hf.text.lemma_rules import CASINGS

_HIDDEN = 96
_TREE_DROPOUT = 0.2


def make_network(head: Head, settings: ModelSettings) -> nn.Module:
    """If it has several layers, the one with rows for each label is called `by_label`."""
    if isinstance(head, LemmaHead):
        return LemmaNetwork(settings, len(head.labels))
    if isinstance(head, TreeHead):
        return TreeNetwork(settings, len(head.labels))
    return ScaledLinear(settings.output_size, len(head.labels), settings.head_rate_scale, std=0.02)


class Networks(nn.Module):
    """Not a ModuleList, which an adapter cannot save."""

    def __init__(self, networks: Iterable[nn.Module]) -> None:
        super().__init__()
        for index, network in enumerate(networks):
            self.add_module(str(index), network)

    def forward(self, words: Tensor) -> list[Tensor]:
        return [network(words) for network in self.children()]


class LemmaNetwork(nn.Module):
    def __init__(self, settings: ModelSettings, rules: int) -> None:
        super().__init__()
        self.hidden = ScaledLinear(settings.output_size, _HIDDEN, settings.head_rate_scale)
        self.casing = ScaledLinear(_HIDDEN, len(CASINGS), settings.head_rate_scale, std=0.02)
        self.by_label = ScaledLinear(_HIDDEN, rules, settings.head_rate_scale, std=0.02)

    def forward(self, words: Tensor) -> Tensor:
        hidden = F.gelu(self.hidden(words))
        return torch.cat([self.casing(hidden), self.by_label(hidden)], dim=-1)


class TreeNetwork(nn.Module):
    """It gives the `Roles`, side by side."""

    def __init__(self, settings: ModelSettings, relations: int) -> None:
        super().__init__()
        scale, self.sizes = settings.head_rate_scale, [ARC_WIDTH, ARC_WIDTH, _HIDDEN, _HIDDEN]
        self.hidden = ScaledLinear(settings.output_size, sum(self.sizes), scale)
        self.child = ScaledLinear(ARC_WIDTH, ARC_WIDTH + DISTANCES, scale)
        self.relation_parent = ScaledLinear(_HIDDEN, RELATION_WIDTH, scale)
        self.by_label = ScaledLinear(_HIDDEN, relations * (RELATION_WIDTH + ARC_FACTS), scale, std=0.02)
        self.dropout = nn.Dropout(_TREE_DROPOUT * bool(settings.head_dropout))

    def forward(self, words: Tensor) -> Tensor:
        child, parent, relation_parent, relation_child = self.dropout(F.gelu(self.hidden(words))).split(self.sizes, -1)
        roles = self.child(child), parent, self.relation_parent(relation_parent), self.by_label(relation_child)
        return torch.cat(roles, dim=-1)

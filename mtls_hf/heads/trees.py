"""Dependency trees: biaffine scores for arcs and for their relations."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mtls_hf.heads.base import IGNORED_LABEL, Answers, Head
from mtls_hf.heads.spanning_tree import best_parents
from mtls_hf.model.scaled import ScaledLinear
from mtls_hf.model.settings import ModelSettings
from mtls_hf.text.sentence import UNLABELLED

ROOT_RELATION = "root"
LONGEST_PART = 256  # words. A longer sentence is parsed in parts, whose roots then hang from the first one's

# These are part of the saved format.
_ARC, _RELATION_CHILD, _RELATION_PARENT = 128, 96, 28
_DISTANCE_EDGES = (-20, -10, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 7, 11, 21)
_DISTANCES = len(_DISTANCE_EDGES) + 1
_ARC_FACTS = 4
_HIDDEN_DROPOUT = 0.2


class _Roles(NamedTuple):
    """What the network says of each word. The biaffine matrices are multiplied into the child's side already."""

    child: Tensor
    distance: Tensor  # how likely its parent is at each distance
    parent: Tensor
    relation_parent: Tensor
    relation_child: Tensor

    @classmethod
    def of(cls, scores: Tensor) -> "_Roles":
        sizes = [_ARC, _DISTANCES, _ARC, _RELATION_PARENT]
        return cls(*scores.float().split([*sizes, scores.shape[-1] - sum(sizes)], dim=-1))


class TreeNetwork(nn.Module):
    def __init__(self, settings: ModelSettings, relations: int) -> None:
        super().__init__()
        scale, self.sizes = settings.head_rate_scale, [_ARC, _ARC, _RELATION_CHILD, _RELATION_CHILD]
        self.hidden = ScaledLinear(settings.output_size, sum(self.sizes), scale)
        self.child = ScaledLinear(_ARC, _ARC + _DISTANCES, scale)
        self.relation_parent = ScaledLinear(_RELATION_CHILD, _RELATION_PARENT, scale)
        self.by_label = ScaledLinear(_RELATION_CHILD, relations * (_RELATION_PARENT + _ARC_FACTS), scale, std=0.02)
        self.dropout = nn.Dropout(_HIDDEN_DROPOUT * bool(settings.head_dropout))

    def forward(self, words: Tensor) -> Tensor:
        child, parent, relation_parent, relation_child = self.dropout(F.gelu(self.hidden(words))).split(self.sizes, -1)
        roles = self.child(child), parent, self.relation_parent(relation_parent), self.by_label(relation_child)
        return torch.cat(roles, dim=-1)


class TreeHead(Head):
    """Its labels are relations. The root counts as its own parent.

    A word's targets are how far back and how far ahead its parent is, which holds in any window, and its relation.
    """

    kind, width = "trees", 3

    @property
    def name(self) -> str:
        return "deps"

    @property
    def columns(self) -> tuple[str, ...]:
        return "deprel", "head"

    def network(self, settings: ModelSettings) -> nn.Module:
        return TreeNetwork(settings, len(self.labels))

    def targets(self, words: Sequence[str], columns: Mapping[str, Sequence[str]]) -> list[list[int]]:
        rows = []
        for number, (head, relation) in enumerate(
            zip(columns["head"], self._label_ids(columns["deprel"]), strict=True)
        ):
            ahead = 0 if head in (UNLABELLED, "0") else int(head) - 1 - number
            rows.append(
                [IGNORED_LABEL] * self.width if head == UNLABELLED else [max(0, -ahead), max(0, ahead), relation]
            )
        return rows

    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        roles, sizes = _Roles.of(scores), targets.new_tensor(lengths)
        rows, ahead = torch.repeat_interleave(sizes), targets[:, 1] - targets[:, 0]
        places = torch.arange(len(rows), device=rows.device) - (sizes.cumsum(0) - sizes)[rows]
        is_known = (targets[:, 0] >= 0) & (places + ahead >= 0) & (places + ahead < sizes[rows])
        arcs = _arc_scores(*(pad_sequence(list(role.split(list(lengths))), batch_first=True) for role in roles[:3]))
        is_padding = torch.arange(arcs.shape[-1], device=rows.device) >= sizes[rows, None]
        arcs = arcs[rows, places].masked_fill(is_padding, -1e4)
        answers = torch.stack([places + ahead, targets[:, 2]]).masked_fill(~is_known, IGNORED_LABEL)
        both = zip((arcs, _relation_scores(roles, ahead * is_known)), answers, strict=True)
        return torch.stack([F.cross_entropy(*pair, ignore_index=IGNORED_LABEL, reduction="sum") for pair in both]).sum()

    def answer(self, scores: Tensor, sentences: Sequence[Sequence[str]]) -> Answers:
        heads: list[str] = []
        ahead: list[int] = []
        chances: list[float] = []
        for rows in scores.split(list(map(len, sentences))):
            parents, its_chances = _parse(rows)
            heads += ["0" if parent == word else str(parent + 1) for word, parent in enumerate(parents)]
            ahead += [parent - word for word, parent in enumerate(parents)]
            chances += its_chances
        offsets = torch.tensor(ahead, dtype=torch.long)
        relations = _relation_scores(_Roles.of(scores), offsets)
        is_root_label = torch.tensor([label.casefold() == ROOT_RELATION for label in self.labels])
        if is_root_label.any():
            relations = relations.masked_fill(is_root_label != (offsets == 0)[:, None], -1e4)
        relation_chances, best = relations.softmax(-1).max(-1)
        columns = {"deprel": [self.labels[label] for label in best.tolist()], "head": heads}
        return Answers(columns, (relation_chances * torch.tensor(chances)).tolist())


def _arc_scores(child: Tensor, distance: Tensor, parent: Tensor) -> Tensor:  # -> [..., child, parent]
    places = torch.arange(child.shape[-2], device=child.device)
    steps = torch.bucketize(places - places[:, None], places.new_tensor(_DISTANCE_EDGES), right=True)
    by_distance = distance.gather(-1, steps.expand(*child.shape[:-1], -1))
    return (child @ parent.transpose(-1, -2)).float() / math.sqrt(_ARC) + by_distance


def _relation_scores(roles: _Roles, ahead: Tensor) -> Tensor:  # -> [words, relations]
    parents = roles.relation_parent.index_select(0, torch.arange(len(ahead), device=ahead.device) + ahead)
    facts = torch.stack([ahead < 0, ahead == 0, ahead > 0, ahead.abs() == 1], dim=1)
    arcs = torch.cat([parents / math.sqrt(_RELATION_PARENT), facts], dim=1)
    return (roles.relation_child.unflatten(1, (-1, arcs.shape[1])) * arcs[:, None]).sum(-1)


def _parse(scores: Tensor) -> tuple[list[int], list[float]]:
    """Each word's parent in one sentence, and the probability of that."""
    parents: list[int] = []
    chances: list[float] = []
    root = None
    for part in scores.tensor_split(math.ceil(len(scores) / LONGEST_PART)) if len(scores) else ():
        arcs, start = _arc_scores(*_Roles.of(part)[:3]).log_softmax(-1).double().numpy(), len(parents)
        for word, parent in enumerate(best_parents(arcs)):
            root = start + word if parent == word and root is None else root
            parents.append(root if parent == word and root is not None else start + parent)
            chances.append(math.exp(arcs[word, parent]))
    return parents, chances

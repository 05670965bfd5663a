"""Dependency trees: biaffine scores for arcs and for their relations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mtls_hf.heads.base import IGNORED_LABEL, NEVER, Answers, Columns, Head, Scores, Sentences, blocks, chances_of
from mtls_hf.heads.comparison import Comparison, Outcome
from mtls_hf.heads.spanning_tree import best_parents, find_broken
from mtls_hf.text.sentence import UNLABELLED, Sentence

if TYPE_CHECKING:
    from torch import Tensor, nn

    from mtls_hf.model.settings import ModelSettings

ROOT_RELATION, _ANY_RELATION = "root", "dep"
LONGEST_PART = 256  # words. A longer sentence is parsed in parts, whose roots then hang from the first one's

# These are part of the saved format.
ARC_WIDTH, RELATION_WIDTH, ARC_FACTS = 128, 28, 4
DISTANCE_EDGES = (-20, -10, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 7, 11, 21)
DISTANCES = len(DISTANCE_EDGES) + 1
_ROLE_WIDTHS = ARC_WIDTH, DISTANCES, ARC_WIDTH, RELATION_WIDTH
_HIDDEN = 96
_HIDDEN_PARTS = [ARC_WIDTH, ARC_WIDTH, _HIDDEN, _HIDDEN]
_DROPOUT = 0.33


class Roles(NamedTuple):
    """What the network says of each word. The biaffine matrices are multiplied into the child's side already."""

    child: Any
    distance: Any  # how likely its parent is at each distance
    parent: Any
    relation_parent: Any
    relation_child: Any

    @classmethod
    def of(cls, scores: np.ndarray) -> Roles:
        return cls(*(scores[:, start:stop] for start, stop in pairwise([0, *accumulate(_ROLE_WIDTHS), None])))


class TreeHead(Head):
    """Its labels are relations. The root counts as its own parent.

    A word's targets are how far back and how far ahead its parent is, which holds in any window, and its relation.
    """

    kind, fills, label_noun, width, difficulty = "trees", "deps", "relations", 3, 3

    @property
    def columns(self) -> tuple[str, ...]:
        return "deprel", "head"

    def _needed_labels(self, sentences: Sequence[Sentence]) -> set[str]:
        labels = super()._needed_labels(sentences).union(self.labels) - {UNLABELLED}
        return labels if len(labels) > 1 else {*labels, _ANY_RELATION, ROOT_RELATION}

    def network(self, settings: ModelSettings) -> nn.Module:
        from mtls_hf.heads.networks import Layers, hidden_layer, label_layer

        return Layers(
            self.score_parts,
            _DROPOUT * settings.dropout_share * bool(settings.head_dropout),
            hidden=hidden_layer(settings, settings.output_size, sum(_HIDDEN_PARTS)),
            child=hidden_layer(settings, ARC_WIDTH, ARC_WIDTH + DISTANCES),
            relation_parent=hidden_layer(settings, _HIDDEN, RELATION_WIDTH),
            by_label=label_layer(settings, _HIDDEN, len(self.labels) * (RELATION_WIDTH + ARC_FACTS)),
        )

    @staticmethod
    def score_parts(layers: Any, words: Any) -> list[Any]:
        """The `Roles`."""
        hidden = layers.dropout(layers.activation(layers.hidden(words)))
        child, parent, relation_parent, relation_child = hidden.split(_HIDDEN_PARTS, -1)
        return [layers.child(child), parent, layers.relation_parent(relation_parent), layers.by_label(relation_child)]

    def targets(self, words: Sequence[str], columns: Columns) -> list[list[int]]:
        rows, relations = [], self._label_ids(columns["deprel"])
        for number, (head, relation) in enumerate(zip(columns["head"], relations, strict=True)):
            ahead = 0 if head in (UNLABELLED, "0") else int(head) - 1 - number
            rows.append([IGNORED_LABEL] * 3 if head == UNLABELLED else [max(0, -ahead), max(0, ahead), relation])
        return rows

    def choices(self, scores: Tensor, targets: Tensor, lengths: Sequence[int]) -> list[Tensor]:
        """Of each word's parent, and of its relation to the one in `targets`."""
        return _choices(scores, targets, lengths)[0]

    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        from mtls_hf.heads.networks import summed_loss

        arcs, relations = map(summed_loss, *_choices(scores, targets, lengths))
        return arcs + relations

    def parts(self, label: str) -> Sequence[str]:
        return list(dict.fromkeys([label.partition(":")[0], label]))

    def stand_ins(self, like: str | None) -> Sequence[str]:
        """Not the root's relation, which a word with a parent can never have."""
        return [label for label in (like and [like]) or self.labels if label != ROOT_RELATION] or self.labels

    def handicap(self, label: str, margin: float) -> Sequence[float]:
        return [*[0.0] * RELATION_WIDTH, margin, margin, margin, 0.0]  # an arc has just one of the first three facts

    def answer(self, scores: Scores, sentences: Sentences, with_chances: bool = False) -> Answers:
        lengths = list(map(len, sentences))
        parents, chances = _parents(scores, lengths, with_chances, self.temperature)
        as_parent = np.empty((len(scores), RELATION_WIDTH), np.float32)
        for block in blocks(0, len(scores)):
            as_parent[block] = Roles.of(scores[block]).relation_parent
        ahead, best = parents - np.arange(len(scores)), np.empty(len(scores), np.intp)
        is_root_label = np.array([label.casefold() == ROOT_RELATION for label in self.labels])
        for block in blocks(0, len(scores)):
            relations = relation_scores(Roles.of(scores[block]), as_parent[parents[block]], ahead[block])
            relations[(is_root_label != (ahead[block, None] == 0)) & is_root_label.any()] = NEVER
            best[block] = relations.argmax(1)
            if with_chances:
                chances[block] *= chances_of(relations, best[block], self.temperature)
        starts = np.repeat(np.cumsum([0, *lengths])[:-1], lengths)
        heads = list(map(str, np.where(ahead == 0, 0, parents + 1 - starts).tolist()))
        columns = {"deprel": list(map(self.labels.__getitem__, best.tolist())), "head": heads}
        return Answers(columns, chances.tolist())

    def outcomes(self, comparison: Comparison) -> dict[str, list[Outcome]]:
        (right, found), (relations, guessed) = comparison.parents, comparison.column("deprel")
        outcomes = {"UAS": comparison.paired(list(map(str, right)), list(map(str, found)))}
        if any(relations):
            names = _plain_relations(right, relations), _plain_relations(found, guessed)
            outcomes["LAS"] = comparison.paired(*names, lambda ours, theirs: found[ours] == right[theirs])
        return outcomes


def _plain_relations(parents: Sequence[int | str], relations: Sequence[str]) -> list[str]:
    """Without subtypes, such as the `pass` of `nsubj:pass`."""
    arcs = zip(parents, relations, strict=True)
    return [UNLABELLED if parent == UNLABELLED else relation.partition(":")[0] for parent, relation in arcs]


def _choices(scores: Tensor, targets: Tensor, lengths: Sequence[int]) -> tuple[list[Tensor], Tensor]:
    """`arc_scores` and `relation_scores` for a whole batch in `torch`, and the right option in each."""
    import torch
    from torch.nn.utils.rnn import pad_sequence

    roles = Roles(*scores.float().split([*_ROLE_WIDTHS, scores.shape[1] - sum(_ROLE_WIDTHS)], dim=1))
    sizes = targets.new_tensor(lengths)
    rows, ahead = torch.repeat_interleave(sizes), targets[:, 1] - targets[:, 0]
    words = torch.arange(len(rows), device=rows.device)
    places = words - (sizes.cumsum(0) - sizes)[rows]
    is_known = (targets[:, 0] >= 0) & (places + ahead >= 0) & (places + ahead < sizes[rows])
    right = torch.stack([places + ahead, targets[:, 2]]).masked_fill(~is_known, IGNORED_LABEL)

    child, distance, parent = (pad_sequence(list(role.split(list(lengths))), batch_first=True) for role in roles[:3])
    options = words[: child.shape[1]]
    steps = torch.bucketize(options - options[:, None], options.new_tensor(DISTANCE_EDGES), right=True)
    by_distance = distance.gather(-1, steps.expand(*child.shape[:-1], -1))
    arcs = (child @ parent.transpose(-1, -2)).float() / math.sqrt(ARC_WIDTH) + by_distance
    arcs = arcs[rows, places].masked_fill(options >= sizes[rows, None], NEVER)

    ahead = ahead * is_known
    facts = torch.stack([ahead < 0, ahead == 0, ahead > 0, ahead.abs() == 1], dim=1)
    links = torch.cat([roles.relation_parent.index_select(0, words + ahead) / math.sqrt(RELATION_WIDTH), facts], dim=1)
    return [arcs, (roles.relation_child.unflatten(1, (-1, links.shape[1])) * links[:, None]).sum(-1)], right


def arc_scores(roles: Roles) -> np.ndarray:
    """[child, parent] in one sentence."""
    arcs = roles.child @ roles.parent.T
    arcs /= math.sqrt(ARC_WIDTH)
    arcs += roles.distance.take(_distance_places(len(arcs)))
    return arcs


def relation_scores(roles: Roles, parents: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """[words, relations], from each word's parent's `relation_parent`, and how far ahead that is."""
    facts = np.stack([ahead < 0, ahead == 0, ahead > 0, abs(ahead) == 1], axis=1)
    arcs = np.concatenate([parents / math.sqrt(RELATION_WIDTH), facts], axis=1)
    return (roles.relation_child.reshape(len(arcs), -1, arcs.shape[1]) @ arcs[:, :, None])[:, :, 0]


@lru_cache(maxsize=128)
def _distance_places(words: int) -> np.ndarray:
    """[child, parent]: where the score of their distance is in the flattened `Roles.distance`."""
    places = np.arange(words)
    steps = np.searchsorted(DISTANCE_EDGES, places - places[:, None], side="right")
    return (steps + DISTANCES * places[:, None]).astype(np.int16)


def _parents(
    scores: Scores, lengths: list[int], with_chances: bool, temperature: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each word's parent, numbered through all sentences, and the probability of that."""
    parents, chances = np.empty(len(scores), np.intp), np.empty(len(scores) * with_chances)
    sentences = [_parts(*edges) for edges in pairwise(accumulate(lengths, initial=0))]
    parts = [part for own in sentences for part in own]
    for part in parts:
        parents[part] = part.start + arc_scores(Roles.of(scores[part])).argmax(1)
    broken = set(find_broken(parents, [part.start for part in parts]))
    for number in range(len(parts)) if with_chances else broken:
        arcs = arc_scores(Roles.of(scores[part := parts[number]]))
        if number in broken:
            parents[part] = part.start + best_parents(arcs)
        if with_chances:
            chances[part] = chances_of(arcs, parents[part] - part.start, temperature)
    for own in sentences:
        if len(own) > 1:
            words = np.arange(own[0].start, own[-1].stop)
            roots = words[parents[words] == words]
            parents[roots] = roots[0]
    return parents, chances


def _parts(start: int, stop: int) -> list[slice]:
    """Of even length, the longer ones first."""
    if stop - start <= LONGEST_PART:
        return [slice(start, stop)] * (stop > start)
    parts = np.array_split(np.arange(start, stop), math.ceil((stop - start) / LONGEST_PART))
    return [slice(int(part[0]), int(part[-1]) + 1) for part in parts]

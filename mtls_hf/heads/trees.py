"""Dependency trees: biaffine scores for arcs and for their relations."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from mtls_hf.heads.base import IGNORED_LABEL, NEVER, Answers, Head, Scores, blocks, chances_of
from mtls_hf.heads.spanning_tree import best_parents, find_broken
from mtls_hf.text.sentence import UNLABELLED

ROOT_RELATION = "root"
LONGEST_PART = 256  # words. A longer sentence is parsed in parts, whose roots then hang from the first one's

# These are part of the saved format.
ARC_WIDTH, RELATION_WIDTH, ARC_FACTS = 128, 28, 4
DISTANCE_EDGES = (-20, -10, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 7, 11, 21)
DISTANCES = len(DISTANCE_EDGES) + 1


class Roles(NamedTuple):
    """What the network says of each word. The biaffine matrices are multiplied into the child's side already."""

    child: Any
    distance: Any  # how likely its parent is at each distance
    parent: Any
    relation_parent: Any
    relation_child: Any

    @classmethod
    def of(cls, scores: Any) -> "Roles":
        """From an array or a tensor."""
        edges = [0, *accumulate((ARC_WIDTH, DISTANCES, ARC_WIDTH, RELATION_WIDTH)), None]
        return cls(*(scores[:, start:stop] for start, stop in pairwise(edges)))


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

    def answer(self, scores: Scores, sentences: Sequence[Sequence[str]], with_chances: bool = False) -> Answers:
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

"""Entity tags, which follow each other as their scheme demands and are scored by whole entities."""

from collections.abc import Sequence

import numpy as np

from mtls_hf.heads.base import Scores, Tags
from mtls_hf.heads.schemes import scheme_of
from mtls_hf.heads.tags import TagHead
from mtls_hf.text.entity_tags import OUTSIDE, find_entities
from mtls_hf.text.fields import Field
from mtls_hf.text.sentence import UNLABELLED


class EntityHead(TagHead):
    kind, metric = "entities", "f1"

    def __init__(self, field: Field, labels: Sequence[str], is_strict: bool) -> None:
        super().__init__(field, labels)
        self.is_strict = is_strict

    def decode(self, scores: Scores, lengths: Sequence[int]) -> np.ndarray:
        best = super().decode(scores, lengths)
        if self.is_strict:
            scheme, edges = scheme_of(self.labels), np.cumsum([0, *lengths])
            for sentence in scheme.ill_formed(best, edges):
                start, stop = edges[sentence : sentence + 2].tolist()
                best[start:stop] = scheme.best_path(scores, start, stop)
        return best

    def score(self, gold: Tags, predicted: Tags) -> dict[str, float]:
        """As the CoNLL script counts. An unlabelled word is outside all entities, on both sides."""
        matches = wanted = found = 0
        for right, tags in zip(gold, predicted, strict=True):
            labelled = [OUTSIDE if truth == UNLABELLED else tag for truth, tag in zip(right, tags, strict=True)]
            theirs, ours = set(find_entities(right)), set(find_entities(labelled))
            matches, wanted, found = matches + len(theirs & ours), wanted + len(theirs), found + len(ours)
        return super().score(gold, predicted) | {
            "precision": matches / max(1, found),
            "recall": matches / max(1, wanted),
            "f1": 2 * matches / max(1, wanted + found),
        }

    def count_items(self, gold: Tags) -> int:
        return sum(len(find_entities(tags)) for tags in gold)

"""Entity tags, which follow each other as their scheme demands and are scored by whole entities."""

from collections.abc import Sequence

from torch import Tensor

from mtls_hf.heads.base import Tags
from mtls_hf.heads.schemes import best_path, scheme_loss
from mtls_hf.heads.tags import TagHead
from mtls_hf.model.settings import ModelSettings
from mtls_hf.text.entities import OUTSIDE, find_entities
from mtls_hf.text.fields import Field
from mtls_hf.text.sentence import UNLABELLED

_WORD_LOSS_WEIGHT = 0.25  # enough that a word's own probabilities still mean something


class EntityHead(TagHead):
    kind, metric = "entities", "f1"

    def __init__(self, field: Field, labels: Sequence[str], is_strict: bool) -> None:
        super().__init__(field, labels)
        self.is_strict = is_strict

    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        by_word = super().loss(scores, targets, lengths, settings)
        if not (self.is_strict and settings.use_scheme_loss and len(scores)):
            return by_word
        return _WORD_LOSS_WEIGHT * by_word + scheme_loss(scores, targets, lengths, self.labels)

    def decode(self, scores: Tensor, lengths: Sequence[int]) -> list[int]:
        if not self.is_strict:
            return super().decode(scores, lengths)
        sentences = scores.cpu().double().split(list(lengths))
        return [label for rows in sentences if len(rows) for label in best_path(rows.numpy(), self.labels)]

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

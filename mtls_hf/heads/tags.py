"""One label a word, each chosen alone."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from mtls_hf.heads.base import Answers, Columns, Head, Scores, Sentences, blocks, chances_of

if TYPE_CHECKING:
    from torch import Tensor, nn

    from mtls_hf.heads.comparison import Comparison, Outcome
    from mtls_hf.model.settings import ModelSettings

_UNIVERSAL_FEATURES = frozenset(
    "Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood Number NumType Person Polarity Polite Poss "
    "PronType Reflex Tense VerbForm Voice".split()
)


class LabelHead(Head):
    """Its network gives each word a score for each label."""

    def network(self, settings: ModelSettings) -> nn.Module:
        from mtls_hf.heads.networks import label_layer

        return label_layer(settings, settings.output_size, len(self.labels))

    def targets(self, words: Sequence[str], columns: Columns) -> list[list[int]]:
        return [[label] for label in self._label_ids(columns[self.name])]

    def choices(self, scores: Tensor, targets: Tensor, lengths: Sequence[int]) -> list[Tensor]:
        return [scores.float()]

    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        from mtls_hf.heads.networks import summed_loss

        return summed_loss(scores.float(), targets[:, 0], label_smoothing=settings.label_smoothing)

    def outcomes(self, comparison: Comparison) -> dict[str, list[Outcome]]:
        if self.name == "feats":
            right, found = (list(map(_universal, side)) for side in comparison.column("feats"))
            return {"UFeats": comparison.paired(right, found)}
        return {self.name.upper() if self.name in ("upos", "xpos") else self.name: comparison.judged(self)}


class TagHead(LabelHead):
    kind, is_tag = "tags", True

    def decode(self, scores: Scores, lengths: Sequence[int]) -> np.ndarray:
        """Each word's index into `labels`."""
        best = np.empty(len(scores), np.intp)
        for block in blocks(0, len(scores)):
            best[block] = scores[block].argmax(1)
        return best

    def answer(self, scores: Scores, sentences: Sentences, with_chances: bool = False) -> Answers:
        best, chances = self.decode(scores, list(map(len, sentences))), []
        for block in blocks(0, len(scores) * with_chances):
            chances += chances_of(scores[block], best[block], self.temperature).tolist()
        return Answers({self.name: list(map(self.labels.__getitem__, best.tolist()))}, chances)

    def rivals(self, scores: np.ndarray, sentences: Sentences, given: Sequence[str]) -> tuple[list[str], list[float]]:
        """The likeliest other tag, and the chance of all others.

        A tagger that was trained on a slip may have learned it by heart, but it is still least sure there.
        """
        weights = np.exp((scores.astype(float) - scores.max(1, keepdims=True)) / self.temperature)
        others = weights * (np.array(given)[:, None] != np.array(self.labels))
        return [self.labels[best] for best in others.argmax(1)], (others.sum(1) / weights.sum(1)).tolist()


@lru_cache(maxsize=2**14)
def _universal(features: str) -> str:
    kept = {one for one in features.split("|") if one.partition("=")[0] in _UNIVERSAL_FEATURES}
    return features and ("|".join(sorted(kept)) or "_")

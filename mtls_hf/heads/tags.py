"""One label a word, each chosen alone."""

from collections.abc import Mapping, Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from mtls_hf.heads.base import IGNORED_LABEL, Answers, Head
from mtls_hf.model.scaled import ScaledLinear
from mtls_hf.model.settings import ModelSettings


class TagHead(Head):
    kind = "tags"

    def network(self, settings: ModelSettings) -> nn.Module:
        return ScaledLinear(settings.output_size, len(self.labels), settings.head_rate_scale, std=0.02)

    def targets(self, words: Sequence[str], columns: Mapping[str, Sequence[str]]) -> list[list[int]]:
        return [[label] for label in self._label_ids(columns[self.name])]

    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        return F.cross_entropy(
            scores.float(),
            targets,
            ignore_index=IGNORED_LABEL,
            reduction="sum",
            label_smoothing=settings.label_smoothing,
        )

    def decode(self, scores: Tensor, lengths: Sequence[int]) -> list[int]:
        """Each word's index into `labels`."""
        return scores.argmax(-1).tolist()

    def answer(self, scores: Tensor, sentences: Sequence[Sequence[str]]) -> Answers:
        best = self.decode(scores, list(map(len, sentences)))
        chances = scores.softmax(-1)[range(len(best)), best]
        return Answers({self.name: [self.labels[label] for label in best]}, chances.tolist())

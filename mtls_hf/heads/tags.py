"""One label a word, each chosen alone."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from mtls_hf.heads.base import IGNORED_LABEL, Head, Tags
from mtls_hf.model.scaled import ScaledLinear
from mtls_hf.model.settings import ModelSettings
from mtls_hf.text.sentence import UNLABELLED


class TagHead(Head):
    kind, metric = "tags", "accuracy"

    def network(self, settings: ModelSettings) -> nn.Module:
        return ScaledLinear(settings.output_size, len(self.labels), settings.head_rate_scale, std=0.02)

    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        return F.cross_entropy(
            scores.float(),
            targets,
            ignore_index=IGNORED_LABEL,
            reduction="sum",
            label_smoothing=settings.label_smoothing,
        )

    def decode(self, scores: Tensor, lengths: Sequence[int]) -> list[int]:
        return scores.argmax(-1).tolist()

    def score(self, gold: Tags, predicted: Tags) -> dict[str, float]:
        pairs = (pair for tags in zip(gold, predicted, strict=True) for pair in zip(*tags, strict=True))
        matches = [right == tag for right, tag in pairs if right != UNLABELLED]
        return {"accuracy": sum(matches) / max(1, len(matches))}

    def count_items(self, gold: Tags) -> int:
        return sum(tag != UNLABELLED for tags in gold for tag in tags)

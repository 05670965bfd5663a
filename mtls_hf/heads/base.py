"""The interface of a head: all that training, tagging and scoring know of what a model predicts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from torch import Tensor, nn

from mtls_hf.model.settings import ModelSettings
from mtls_hf.text.fields import Field

IGNORED_LABEL = -100

Tags = Sequence[Sequence[str]]  # for each sentence, for each word


class Head(ABC):
    """It holds no weights: the model owns what `network` builds, so that adapters can wrap it.

    `scores` are that network's output for word vectors, with sentences of the given `lengths` end to end.
    """

    kind: ClassVar[str]  # its name in the config
    metric: ClassVar[str]  # the key of `score` that judges a model

    def __init__(self, field: Field, labels: Sequence[str]) -> None:
        self.field, self.labels = field, tuple(labels)

    @abstractmethod
    def network(self, settings: ModelSettings) -> nn.Module: ...

    @abstractmethod
    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        """The sum over the words whose target is not `IGNORED_LABEL`."""

    @abstractmethod
    def decode(self, scores: Tensor, lengths: Sequence[int]) -> list[int]:
        """Each word's index into `labels`."""

    @abstractmethod
    def score(self, gold: Tags, predicted: Tags) -> dict[str, float]:
        """Figures from 0 to 1, over the words that have a gold label."""

    @abstractmethod
    def count_items(self, gold: Tags) -> int:
        """How many things the metric judges."""

    def percent(self, gold: Tags, predicted: Tags) -> float:
        return round(100 * self.score(gold, predicted)[self.metric], 2)

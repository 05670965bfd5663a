"""The interface of a head: all that training, tagging and scoring know of what a model predicts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from torch import Tensor, nn

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.model.settings import ModelSettings
from mtls_hf.text.fields import Field
from mtls_hf.text.sentence import UNLABELLED

IGNORED_LABEL = -100

Tags = Sequence[Sequence[str]]  # for each sentence, for each word


class Answers(NamedTuple):
    """For each word, with the sentences end to end."""

    columns: dict[str, list[str]]
    chances: list[float]  # the probability of its answer


class Head(ABC):
    """It holds no weights: the model owns what `network` builds, so that adapters can wrap it.

    `scores` are that network's output for word vectors, with sentences of the given `lengths` end to end.
    """

    kind: ClassVar[str]  # its name in the config
    metric: ClassVar[str] = "accuracy"  # the key of `score` that judges a model
    width: ClassVar[int] = 1  # how many targets a word has

    def __init__(self, field: Field, labels: Sequence[str]) -> None:
        self.field, self.labels = field, tuple(labels)

    @property
    def name(self) -> str:
        """As `--fields` takes it."""
        return self.columns[0]

    @property
    def columns(self) -> tuple[str, ...]:
        """The keys of `Sentence.fields` that it learns and fills. The first gives a word's tag."""
        return (self.field.name if isinstance(self.field.name, str) else self.field.conllu_name,)

    @abstractmethod
    def network(self, settings: ModelSettings) -> nn.Module:
        """If it has several layers, the one with rows for each label is called `by_label`."""

    @abstractmethod
    def targets(self, words: Sequence[str], columns: Mapping[str, Sequence[str]]) -> list[list[int]]:
        """`width` numbers for each word of a sentence, each from 0 or else `IGNORED_LABEL`."""

    @abstractmethod
    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        """The sum over the words. `targets` is [words, width], or [words] if that is 1."""

    @abstractmethod
    def answer(self, scores: Tensor, sentences: Sequence[Sequence[str]]) -> Answers: ...

    def score(self, gold: Tags, predicted: Tags) -> dict[str, float]:
        """Figures from 0 to 1, over the words that have a gold tag."""
        pairs = (pair for tags in zip(gold, predicted, strict=True) for pair in zip(*tags, strict=True))
        matches = [right == tag for right, tag in pairs if right != UNLABELLED]
        return {"accuracy": sum(matches) / max(1, len(matches))}

    def count_items(self, gold: Tags) -> int:
        """How many things the metric judges."""
        return sum(tag != UNLABELLED for tags in gold for tag in tags)

    def percent(self, gold: Tags, predicted: Tags) -> float:
        return round(100 * self.score(gold, predicted)[self.metric], 2)

    def _label_ids(self, tags: Sequence[str]) -> list[int]:
        ids = {label: index for index, label in enumerate(self.labels)} | {UNLABELLED: IGNORED_LABEL}
        if unknown := [tag for tag in tags if tag not in ids]:
            raise MTLSError(f"the model has no label {quoted(unknown[0])} in its field {quoted(self.name)}.")
        return [ids[tag] for tag in tags]

"""The interface of a head: all that tagging and scoring know of what a model predicts. It needs no `torch`."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.fields import Field
from mtls_hf.text.sentence import UNLABELLED

IGNORED_LABEL = -100
NEVER = -1e4  # the score of an answer that is ruled out
BLOCK_WORDS = 400  # whose scores are held at a time, since a head can have thousands a word

Tags = Sequence[Sequence[str]]  # for each sentence, for each word


class Scores(Protocol):
    """A head's network's output [words, …], with the sentences end to end. It may be computed slice by slice."""

    def __len__(self) -> int: ...

    def __getitem__(self, words: slice, /) -> np.ndarray: ...


class Answers(NamedTuple):
    """For each word, with the sentences end to end."""

    columns: dict[str, list[str]]
    chances: list[float]  # the probability of its answer, if that was asked for


def blocks(start: int, stop: int) -> Iterator[slice]:
    return (slice(first, min(stop, first + BLOCK_WORDS)) for first in range(start, stop, BLOCK_WORDS))


def chances_of(scores: np.ndarray, chosen: np.ndarray, temperature: float) -> np.ndarray:
    """The softmax of each row, at its chosen column."""
    weights = np.exp((scores - scores.max(1, keepdims=True)) / temperature)
    return weights[np.arange(len(scores)), chosen] / weights.sum(1)


class Head(ABC):
    """It holds no weights: the model owns its network, so that adapters can wrap that."""

    kind: ClassVar[str]  # its name in the config
    metric: ClassVar[str] = "accuracy"  # the key of `score` that judges a model
    width: ClassVar[int] = 1  # how many targets a word has
    temperature = 1.0  # it divides the scores where they become probabilities, and changes no answer

    def __init__(self, field: Field, labels: Sequence[str]) -> None:
        self.field, self.labels = field, tuple(labels)

    def at_temperature(self, temperature: float) -> Self:
        head = copy.copy(self)
        head.temperature = temperature
        return head

    @property
    def name(self) -> str:
        """As `--fields` takes it."""
        return self.columns[0]

    @property
    def columns(self) -> tuple[str, ...]:
        """The keys of `Sentence.fields` that it learns and fills. The first gives a word's tag."""
        return (self.field.name if isinstance(self.field.name, str) else self.field.conllu_name,)

    @abstractmethod
    def targets(self, words: Sequence[str], columns: Mapping[str, Sequence[str]]) -> list[list[int]]:
        """`width` numbers for each word of a sentence, each from 0 or else `IGNORED_LABEL`."""

    @abstractmethod
    def answer(self, scores: Scores, sentences: Sequence[Sequence[str]], with_chances: bool = False) -> Answers: ...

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

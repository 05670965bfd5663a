"""The interface of a head: all that training, tagging and scoring know of what a model predicts.

An export uses heads without `torch`, so the methods for training import it themselves.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.fields import Field
from mtls_hf.text.sentence import UNLABELLED, Sentence

if TYPE_CHECKING:
    from torch import Tensor, nn

    from mtls_hf.heads.comparison import Comparison, Outcome
    from mtls_hf.model.settings import ModelSettings

IGNORED_LABEL = -100
NEVER = -1e4  # the score of an answer that is ruled out
BLOCK_WORDS = 400  # whose scores are held at a time, since a head can have thousands a word

Sentences = Sequence[Sequence[str]]  # the words of each
Columns = Mapping[str, Sequence[str]]  # a value for each word, by the keys of `Sentence.fields`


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


@dataclass(eq=False)
class Head(ABC):
    """Its dataclass fields are its record. It holds no weights: the model does, so that adapters can wrap them."""

    kind: ClassVar[str]  # its name in the config
    fills: ClassVar[str | None] = None  # the one field that this kind is for, if it is not for any tags
    label_noun: ClassVar[str] = "labels"
    metric: ClassVar[str] = "accuracy"  # what `judge` measures
    width: ClassVar[int] = 1  # how many targets a word has
    difficulty: ClassVar[int] = 1  # how many times as long as tags it takes to learn
    is_tag: ClassVar[bool] = False  # a word's answer is the label with its score, so plain `labels` can teach it
    writes_labels: ClassVar[bool] = True  # its labels are values of its first column, and mean something to people

    field: Field
    labels: Sequence[str] = ()
    _: KW_ONLY
    temperature: float = 1.0  # it divides the scores where they become probabilities, and changes no answer

    def __post_init__(self) -> None:
        self.labels = tuple(self.labels)

    @property
    def name(self) -> str:
        """As `--fields` takes it."""
        return self.fills or self.columns[0]

    @property
    def conllu_name(self) -> str:
        """Its `name`, or for a column with a general one such as `tag`, the field that it fills in CoNLL-U."""
        return self.fills or self.field.conllu_name

    @property
    def columns(self) -> tuple[str, ...]:
        """The keys of `Sentence.fields` that it learns and fills. The first gives a word's tag."""
        return (self.field.name if isinstance(self.field.name, str) else self.field.conllu_name,)

    @property
    def is_calibrated(self) -> bool:
        return self.temperature != 1

    def __getstate__(self) -> dict[str, Any]:
        """Without what it has worked out and cached."""
        return {own.name: getattr(self, own.name) for own in fields(self)}

    def record(self) -> dict[str, Any]:
        return {"kind": self.kind, **self.__getstate__(), "field": self.field._asdict(), "labels": list(self.labels)}

    # Its labels

    def with_labels_of(self, sentences: Sequence[Sentence]) -> Self:
        """With the labels that the `fields` of these sentences need too. All else stays as it is."""
        new = self._needed_labels(sentences) - {UNLABELLED, *self.labels}
        return replace(self, labels=sorted({*new, *self.labels})) if new else self

    def fitted_to(self, sentences: Sequence[Sentence]) -> Self:
        """Ready to be trained on them: with their labels, and all else that it counts in data."""
        return replace(self.with_labels_of(sentences), temperature=1.0)

    def is_continued_by(self, later: Self) -> bool:
        """Whether the head that was fitted to further data still has this one's task."""
        return self.name == later.name and (not self.is_tag or {*self.labels} <= {*later.labels})

    def _needed_labels(self, sentences: Sequence[Sentence]) -> set[str]:
        return {label for sentence in sentences for label in sentence.fields[self.columns[0]]}

    def labelled_words(self, sentences: Sequence[Sentence]) -> list[tuple[str, str]]:
        """Each with its value in the first column."""
        pairs = (pair for one in sentences for pair in zip(one.words, one.fields[self.columns[0]], strict=True))
        return [(word, value) for word, value in pairs if value != UNLABELLED]

    def _label_ids(self, tags: Sequence[str]) -> list[int]:
        ids = {label: index for index, label in enumerate(self.labels)} | {UNLABELLED: IGNORED_LABEL}
        if unknown := [tag for tag in tags if tag not in ids]:
            raise MTLSError(f"the model has no label {quoted(unknown[0])} in its field {quoted(self.name)}.")
        return [ids[tag] for tag in tags]

    # Its network, and how that learns

    @abstractmethod
    def network(self, settings: ModelSettings) -> nn.Module:
        """Its sizes are part of the saved format. Of several layers, `by_label` has the rows for each label."""

    @staticmethod
    def score_parts(layers: Any, words: Any) -> list[Any]:
        """What its network computes, from `layers` and vectors either of PyTorch or of an ONNX graph."""
        return [layers(words)]

    @abstractmethod
    def targets(self, words: Sequence[str], columns: Columns) -> list[list[int]]:
        """`width` numbers for each word of a sentence, each from 0 or else `IGNORED_LABEL`."""

    @abstractmethod
    def choices(self, scores: Tensor, targets: Tensor, lengths: Sequence[int]) -> list[Tensor]:
        """For each thing that it decides about a word, the logits [words, options]. `targets` is [words, width]."""

    @abstractmethod
    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        """Summed over the words of sentences that lie end to end."""

    def parts(self, label: str) -> Sequence[str]:
        """What a label is made of. In a model of several languages, its row is the sum of theirs, which all share."""
        return (label,)

    def stand_ins(self, like: str | None) -> Sequence[str]:
        """The labels whose mean row a new label starts below, so that it cannot win before it is trained."""
        return [like] if like else self.labels

    def handicap(self, label: str, margin: float) -> Sequence[float]:
        """What to take off the biases of a label, for its score to fall by `margin`."""
        return [margin]

    # Its answers, and how they are judged

    @abstractmethod
    def answer(self, scores: Scores, sentences: Sentences, with_chances: bool = False) -> Answers: ...

    def answer_after(self, earlier: Columns, scores: Scores, sentences: Sentences, with_chances: bool) -> Answers:
        """Knowing what the `earlier` heads of its model have answered."""
        return self.answer(scores, sentences, with_chances)

    def spelt(self, columns: Columns) -> list[str]:
        """Each word's whole answer as one text, or `UNLABELLED` if a part of it is missing."""
        cells = zip(*(columns[name] for name in self.columns), strict=True)
        return [" ".join(own) if all(own) else UNLABELLED for own in cells]

    def mistakes(self, gold: Columns, found: Columns) -> np.ndarray:
        """Whether each word's answer contradicts a label."""
        pairs = (zip(gold[name], found[name], strict=True) for name in self.columns)
        return np.any([[right not in (UNLABELLED, value) for right, value in own] for own in pairs], axis=0)

    def rivals(self, scores: np.ndarray, sentences: Sentences, given: Sequence[str]) -> tuple[list[str], list[float]]:
        """For words whose labels are `given`, as `spelt` has them: another answer, and the chance that it is better."""
        columns, chances = self.answer(scores, sentences, with_chances=True)
        return self.spelt(columns), chances

    def judge(self, comparison: Comparison) -> list[Outcome]:
        """What its `metric` counts."""
        return comparison.paired(*comparison.column(self.columns[0]))

    @abstractmethod
    def outcomes(self, comparison: Comparison) -> dict[str, list[Outcome]]:
        """For each of its figures in the CoNLL 2018 shared task."""

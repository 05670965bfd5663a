"""Sets predicted sentences beside gold ones, with the same words or with words that were split anew."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from mtls_hf.heads.base import Head
from mtls_hf.heads.several import joined_columns
from mtls_hf.text.sentence import UNLABELLED, Sentence

ROOT, _NO_MATCH = -1, -2

Parents = list[int | str]


def f1(matches: int, gold_and_predicted: int) -> float:
    return round(200 * matches / max(1, gold_and_predicted), 2)


class Outcome(NamedTuple):
    """A gold word or entity, a predicted one, or a pair of them. `None` is the label of a side that has nothing."""

    words: Sequence[int]  # the gold ones where it lies
    gold: str | None
    found: str | None
    is_right: bool = False


def totals(outcomes: Sequence[Outcome]) -> tuple[int, int, int]:
    """How many are right, how many are in the gold sentences, and how many were predicted."""
    _, gold, found, is_right = zip(*outcomes, strict=True) if outcomes else ((),) * 4
    return sum(is_right), len(gold) - gold.count(None), len(found) - found.count(None)


def score_of(outcomes: Sequence[Outcome]) -> float:
    """F1 from 0 to 100, which is the accuracy where every word has a pair."""
    right, gold, found = totals(outcomes)
    return f1(right, gold + found)


class Comparison:
    """Words are numbered through all sentences. `pairs` maps predicted words to gold ones, if they differ.

    A gold word without a label is left out, and so is the predicted word that it is paired with.
    """

    def __init__(
        self,
        heads: Sequence[Head],
        gold: Sequence[Sentence],
        predicted: Sequence[Sentence],
        pairs: dict[int, int] | None = None,
    ) -> None:
        self.heads, self.gold, self.predicted = heads, gold, predicted
        self.pairs = {word: word for word in range(sum(len(s.words) for s in gold))} if pairs is None else pairs
        self._columns = joined_columns(heads, gold), joined_columns(heads, predicted)
        self._judged: dict[Head, list[Outcome]] = {}

    @cached_property
    def near(self) -> list[int]:
        """For each predicted word its gold one, or else that of the last word that has one."""
        words = range(sum(len(sentence.words) for sentence in self.predicted))
        return list(accumulate((self.pairs.get(word, 0) for word in words), max))

    def column(self, name: str) -> tuple[list[str], list[str]]:
        """Its gold values and its predicted ones."""
        return self._columns[0][name].copy(), self._columns[1][name].copy()

    @cached_property
    def parents(self) -> tuple[Parents, Parents]:
        """Those of the gold words and of the predicted ones, all as gold words."""
        right, found = map(_parents, (self.gold, self.predicted))
        return right, [self.pairs.get(p, _NO_MATCH) if isinstance(p, int) and p != ROOT else p for p in found]

    def judged(self, head: Head) -> list[Outcome]:
        if head not in self._judged:
            self._judged[head] = head.judge(self)
        return self._judged[head]

    @property
    def main(self) -> list[Outcome]:
        """What the first head's metric counts."""
        return self.judged(self.heads[0])

    @cached_property
    def outcomes(self) -> dict[str, list[Outcome]]:
        """For each figure of the fields that the gold sentences have."""
        labelled = (head for head in self.heads if any(self._columns[0][head.columns[-1]]))
        return {name: own for head in labelled for name, own in head.outcomes(self).items()}

    def verdicts(self, head: Head) -> tuple[list[float], list[bool]]:
        """For each labelled word that has a pair, the head's score and whether its answer was right."""
        scores = [score for sentence in self.predicted for score in sentence.scores[head.name]]
        right, found = map(head.spelt, self._columns)
        pairs = [(ours, theirs) for ours, theirs in self.pairs.items() if right[theirs]]
        return [scores[ours] for ours, _ in pairs], [found[ours] == right[theirs] for ours, theirs in pairs]

    def paired(
        self, right: Sequence[str], found: Sequence[str], also: Callable[[int, int], bool] | None = None
    ) -> list[Outcome]:
        """Word by word. A pair is right if its labels are equal, and `also` holds of its predicted and gold word."""
        outcomes, paired = [], set(self.pairs.values())
        for ours, label in enumerate(found):
            if (theirs := self.pairs.get(ours)) is None:
                outcomes.append(Outcome((self.near[ours],), None, label))
            elif right[theirs] != UNLABELLED:
                is_right = right[theirs] == label and (also is None or also(ours, theirs))
                outcomes.append(Outcome((theirs,), right[theirs], label, is_right))
        missed = (Outcome((word,), label, None) for word, label in enumerate(right) if label and word not in paired)
        return [*outcomes, *missed]


def starts_of(sentences: Sequence[Sentence]) -> list[int]:
    return list(accumulate((len(sentence.words) for sentence in sentences), initial=0))[:-1]


def _parents(sentences: Sequence[Sentence]) -> Parents:
    return [
        UNLABELLED if head == UNLABELLED else ROOT if head == "0" else start + int(head) - 1
        for sentence, start in zip(sentences, starts_of(sentences), strict=True)
        for head in sentence.fields.get("head", [UNLABELLED] * len(sentence.words))
    ]

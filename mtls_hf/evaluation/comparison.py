"""Scores predicted fields against gold ones as the CoNLL 2018 shared task does, on given words or on split ones."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

from mtls_hf.heads.base import Head
from mtls_hf.text.entity_tags import OUTSIDE, find_entities
from mtls_hf.text.sentence import UNLABELLED, Sentence

_UNIVERSAL_FEATURES = frozenset(
    "Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood Number NumType Person Polarity Polite Poss "
    "PronType Reflex Tense VerbForm Voice".split()
)
_METRIC_NAMES = {"upos": "UPOS", "xpos": "XPOS"}
_ROOT, _NO_MATCH = -1, -2


def f1(matches: int, gold_and_predicted: int) -> float:
    return round(200 * matches / max(1, gold_and_predicted), 2)


class Outcome(NamedTuple):
    """A gold word or entity, a predicted one, or a pair of them. `None` is the label of a side that has nothing."""

    words: Sequence[int]  # the gold ones where it lies
    gold: str | None
    found: str | None
    is_right: bool = False


def score_of(outcomes: Sequence[Outcome]) -> float:
    """F1, which is the accuracy where every word has a pair."""
    sides = sum((one.gold is not None) + (one.found is not None) for one in outcomes)
    return f1(sum(one.is_right for one in outcomes), sides)


class Comparison:
    """Words are numbered through all sentences. `pairs` maps predicted words to gold ones, if they differ.

    A gold word without a label is left out, and so is the predicted word that it is paired with.
    """

    def __init__(
        self, gold: Sequence[Sentence], predicted: Sequence[Sentence], pairs: dict[int, int] | None = None
    ) -> None:
        self.gold, self.predicted = gold, predicted
        self.pairs = {word: word for word in range(sum(len(s.words) for s in gold))} if pairs is None else pairs

    @cached_property
    def _near(self) -> list[int]:
        """For each predicted word its gold one, or else that of the last word that has one."""
        words = range(sum(len(sentence.words) for sentence in self.predicted))
        return list(accumulate((self.pairs.get(word, 0) for word in words), max))

    def scores(self, heads: Sequence[Head]) -> dict[str, float]:
        """From 0 to 100, for the fields that the gold sentences have."""
        return {name: score_of(own) for name, own in self.outcomes(heads).items()}

    def outcomes(self, heads: Sequence[Head]) -> dict[str, list[Outcome]]:
        outcomes: dict[str, list[Outcome]] = {}
        for head in heads:
            right, found = (column_of(side, head.columns[-1]) for side in (self.gold, self.predicted))
            if not any(right):
                continue
            if head.kind == "trees":
                outcomes |= self._attachments()
            elif head.kind == "lemmas":  # here the shared task counts a word without a label as right
                free = {ours for ours, theirs in self.pairs.items() if right[theirs] == UNLABELLED}
                guesses = ["_" if word in free else lemma for word, lemma in enumerate(found)]
                outcomes["Lemmas"] = self._paired([lemma or "_" for lemma in right], guesses)
            elif head.name == "feats":
                outcomes["UFeats"] = self._paired(list(map(_universal, right)), list(map(_universal, found)))
            else:
                compare = self.entities if head.field.is_entities else self.tags
                outcomes[_METRIC_NAMES.get(head.name, head.name)] = compare(head.name)
        return outcomes

    def tag_f1(self) -> float:
        return score_of(self.tags())

    def entity_f1(self) -> float:
        return score_of(self.entities())

    def tags(self, column: str | None = None) -> list[Outcome]:
        """Of a field, or else of the tags."""
        return self._paired(column_of(self.gold, column), column_of(self.predicted, column))

    def entities(self, column: str | None = None) -> list[Outcome]:
        """A wrong entity is paired with a gold one that it overlaps, which changes no score but shows the confusion."""
        right, found = column_of(self.gold, column), column_of(self.predicted, column)
        for ours, theirs in self.pairs.items():
            found[ours] = OUTSIDE if right[theirs] == UNLABELLED else found[ours]
        wanted = {range(first, last + 1): kind for kind, first, last in _entities(self.gold, right)}
        span_at, outcomes = {word: span for span in wanted for word in span}, []
        for kind, first, last in _entities(self.predicted, found):
            own = range(self._near[first], self._near[last] + 1)
            overlapped = own if first in self.pairs or last in self.pairs else ()
            span = next((span_at[word] for word in overlapped if span_at.get(word) in wanted), None)
            is_exact = span == own and first in self.pairs and last in self.pairs
            if span is None:
                outcomes.append(Outcome(own, None, kind))
            else:
                outcomes.append(Outcome(span, (gold := wanted.pop(span)), kind, is_exact and gold == kind))
        return outcomes + [Outcome(span, kind, None) for span, kind in wanted.items()]

    def verdicts(self, head: Head) -> tuple[list[float], list[bool]]:
        """For each labelled word that has a pair, the first head's score and whether its answer was right."""
        scores = [score for sentence in self.predicted for score in sentence.scores[head.name]]
        right, found = (
            list(zip(column_of(side), *(column_of(side, name) for name in head.columns[1:]), strict=True))
            for side in (self.gold, self.predicted)
        )
        pairs = [(ours, theirs) for ours, theirs in self.pairs.items() if all(right[theirs])]
        return [scores[ours] for ours, _ in pairs], [found[ours] == right[theirs] for ours, theirs in pairs]

    def found_parents(self) -> list[int | str]:
        """Each predicted word's, as a gold word."""
        parents = parents_of(self.predicted)
        return [self.pairs.get(p, _NO_MATCH) if isinstance(p, int) and p != _ROOT else p for p in parents]

    def _attachments(self) -> dict[str, list[Outcome]]:
        right, found = parents_of(self.gold), self.found_parents()
        outcomes = {"UAS": self._paired(list(map(str, right)), list(map(str, found)))}
        if any(relations := column_of(self.gold, "deprel")):
            names = _plain_relations(right, relations), _plain_relations(found, column_of(self.predicted, "deprel"))
            outcomes["LAS"] = self._paired(*names, lambda ours, theirs: found[ours] == right[theirs])
        return outcomes

    def _paired(
        self, right: Sequence[str], found: Sequence[str], also: Callable[[int, int], bool] | None = None
    ) -> list[Outcome]:
        outcomes, paired = [], set(self.pairs.values())
        for ours, label in enumerate(found):
            if (theirs := self.pairs.get(ours)) is None:
                outcomes.append(Outcome((self._near[ours],), None, label))
            elif right[theirs] != UNLABELLED:
                is_right = right[theirs] == label and (also is None or also(ours, theirs))
                outcomes.append(Outcome((theirs,), right[theirs], label, is_right))
        return outcomes + [
            Outcome((word,), label, None) for word, label in enumerate(right) if label and word not in paired
        ]


def column_of(sentences: Sequence[Sentence], name: str | None = None) -> list[str]:
    return [cell for sentence in sentences for cell in (sentence.tags if name is None else sentence.fields[name])]


def _starts(sentences: Sequence[Sentence]) -> list[int]:
    return list(accumulate((len(sentence.words) for sentence in sentences), initial=0))[:-1]


def _entities(sentences: Sequence[Sentence], tags: list[str]) -> list[tuple[str, int, int]]:
    """Each one's kind, and its first and last word."""
    return [
        (kind or "entity", start + first, start + stop - 1)
        for sentence, start in zip(sentences, _starts(sentences), strict=True)
        for kind, first, stop in find_entities(tags[start : start + len(sentence.words)])
    ]


def parents_of(sentences: Sequence[Sentence]) -> list[int | str]:
    return [
        UNLABELLED if head == UNLABELLED else _ROOT if head == "0" else start + int(head) - 1
        for sentence, start in zip(sentences, _starts(sentences), strict=True)
        for head in sentence.fields["head"]
    ]


def _plain_relations(parents: Sequence[int | str], relations: Sequence[str]) -> list[str]:
    """Without subtypes, such as the `pass` of `nsubj:pass`."""
    arcs = zip(parents, relations, strict=True)
    return [UNLABELLED if parent == UNLABELLED else relation.partition(":")[0] for parent, relation in arcs]


@lru_cache(maxsize=2**14)
def _universal(features: str) -> str:
    kept = {one for one in features.split("|") if one.partition("=")[0] in _UNIVERSAL_FEATURES}
    return features and ("|".join(sorted(kept)) or "_")

"""Scores predicted fields against gold ones as the CoNLL 2018 shared task does, on given words or on split ones."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import accumulate

from mtls_hf.heads.base import Head
from mtls_hf.text.entities import OUTSIDE, find_entities
from mtls_hf.text.sentence import UNLABELLED, Sentence

_UNIVERSAL_FEATURES = frozenset(
    "Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood Number NumType Person Polarity Polite Poss "
    "PronType Reflex Tense VerbForm Voice".split()
)
_METRIC_NAMES = {"upos": "UPOS", "xpos": "XPOS"}
_ROOT, _NO_MATCH = -1, -2


def f1(matches: int, gold_and_predicted: int) -> float:
    return round(200 * matches / max(1, gold_and_predicted), 2)


class Comparison:
    """Words are numbered through all sentences. `pairs` maps predicted words to gold ones, if they differ.

    A gold word without a label is left out, and so is the predicted word that it is paired with.
    """

    def __init__(
        self, gold: Sequence[Sentence], predicted: Sequence[Sentence], pairs: dict[int, int] | None = None
    ) -> None:
        self.gold, self.predicted = gold, predicted
        self.pairs = {word: word for word in range(sum(len(s.words) for s in gold))} if pairs is None else pairs

    def scores(self, heads: Sequence[Head]) -> dict[str, float]:
        """From 0 to 100, for the fields that the gold sentences have."""
        scores: dict[str, float] = {}
        for head in heads:
            right, found = (_column(side, head.columns[-1]) for side in (self.gold, self.predicted))
            if not any(right):
                continue
            if head.kind == "trees":
                scores |= self._attachments()
            elif head.kind == "lemmas":  # here the shared task counts a word without a label as right
                free = {ours for ours, theirs in self.pairs.items() if right[theirs] == UNLABELLED}
                guesses = ["_" if word in free else lemma for word, lemma in enumerate(found)]
                scores["Lemmas"] = self._f1([lemma or "_" for lemma in right], guesses)
            elif head.name == "feats":
                scores["UFeats"] = self._f1(list(map(_universal, right)), list(map(_universal, found)))
            else:
                score = self.entity_f1 if head.field.is_entities else self.tag_f1
                scores[_METRIC_NAMES.get(head.name, head.name)] = score(head.name)
        return scores

    def tag_f1(self, column: str | None = None) -> float:
        """Of a field, or else of the tags."""
        return self._f1(_column(self.gold, column), _column(self.predicted, column))

    def entity_f1(self, column: str | None = None) -> float:
        right, found = _column(self.gold, column), _column(self.predicted, column)
        for ours, theirs in self.pairs.items():
            found[ours] = OUTSIDE if right[theirs] == UNLABELLED else found[ours]
        wanted, at = _entities(self.gold, right), self.pairs.get
        placed = [(kind, at(first), at(last)) for kind, first, last in _entities(self.predicted, found)]
        return f1(len({*wanted}.intersection(placed)), len(wanted) + len(placed))

    def _attachments(self) -> dict[str, float]:
        right = _parents(self.gold)
        found = [
            self.pairs.get(p, _NO_MATCH) if isinstance(p, int) and p != _ROOT else p for p in _parents(self.predicted)
        ]
        scores = {"UAS": self._f1(right, found)}
        if any(relations := _column(self.gold, "deprel")):
            scores["LAS"] = self._f1(_labelled(right, relations), _labelled(found, _column(self.predicted, "deprel")))
        return scores

    def _f1(self, right: Sequence[Hashable], found: Sequence[Hashable]) -> float:
        scored = [(right[theirs], found[ours]) for ours, theirs in self.pairs.items() if right[theirs] != UNLABELLED]
        total = sum(value != UNLABELLED for value in right) + len(found) - (len(self.pairs) - len(scored))
        return f1(sum(truth == value for truth, value in scored), total)


def _column(sentences: Sequence[Sentence], name: str | None) -> list[str]:
    return [cell for sentence in sentences for cell in (sentence.tags if name is None else sentence.fields[name])]


def _starts(sentences: Sequence[Sentence]) -> list[int]:
    return list(accumulate((len(sentence.words) for sentence in sentences), initial=0))[:-1]


def _entities(sentences: Sequence[Sentence], tags: list[str]) -> list[tuple[str, int, int]]:
    """Each one's kind, and its first and last word."""
    return [
        (kind, start + first, start + stop - 1)
        for sentence, start in zip(sentences, _starts(sentences), strict=True)
        for kind, first, stop in find_entities(tags[start : start + len(sentence.words)])
    ]


def _parents(sentences: Sequence[Sentence]) -> list[int | str]:
    return [
        UNLABELLED if head == UNLABELLED else _ROOT if head == "0" else start + int(head) - 1
        for sentence, start in zip(sentences, _starts(sentences), strict=True)
        for head in sentence.fields["head"]
    ]


def _labelled(parents: Sequence[Hashable], relations: Sequence[str]) -> list[Hashable]:
    """Without subtypes, such as the `pass` of `nsubj:pass`."""
    arcs = zip(parents, relations, strict=True)
    return [UNLABELLED if UNLABELLED in arc else (arc[0], arc[1].partition(":")[0]) for arc in arcs]


@lru_cache(maxsize=2**14)
def _universal(features: str) -> Hashable:
    return features and frozenset(one for one in features.split("|") if one.partition("=")[0] in _UNIVERSAL_FEATURES)

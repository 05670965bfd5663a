"""Lemmas: a choice among the edit rules that fit a word, and of capitals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mtls_hf.heads.base import IGNORED_LABEL, NEVER, Answers, Columns, Head, Scores, Sentences, blocks, chances_of
from mtls_hf.text.lemma_rules import (
    CASINGS,
    MOST_CANDIDATES,
    Rule,
    RuleTable,
    learn_hashes,
    learn_rules,
    lemma_hashes,
    sealed_label,
    unpack_hashes,
)
from mtls_hf.text.sentence import UNLABELLED, Sentence

if TYPE_CHECKING:
    from torch import Tensor, nn

    from mtls_hf.heads.comparison import Comparison, Outcome
    from mtls_hf.model.settings import ModelSettings

# These are part of the saved format.
_SCORE_PER_LETTER = 0.4  # a rule that matches a whole irregular word starts ahead, since it has few steps to learn in
_SCORE_IF_KNOWN = 4.0  # for a result that is a lemma of the training data, and again for ending like one

_HIDDEN = 96
_CACHED = 2**14


class _Lemmatiser:
    """What is worth remembering of a head's rules, since a config makes its heads anew each time."""

    def __init__(self, labels: Sequence[str], hashes: str) -> None:
        self.table, self._known = RuleTable(labels), unpack_hashes(hashes)
        self.head_starts = np.array([_SCORE_PER_LETTER * rule.matched_letters for rule in self.table.rules], np.float32)
        self.candidates = lru_cache(_CACHED)(self._candidates)
        self.bonus, self.lemma = lru_cache(_CACHED)(self._bonus), lru_cache(_CACHED)(self._lemma)

    def _candidates(self, word: str) -> bytes:
        return np.array(_padded(self.table.find_candidates(word), MOST_CANDIDATES), np.int32).tobytes()

    def _bonus(self, word: str, rule: int) -> float:
        """Training does without it, since there every right lemma is a known one."""
        return _SCORE_IF_KNOWN * len(self._known.intersection(lemma_hashes(self._lemma(word, rule, 0))))

    def _lemma(self, word: str, rule: int, casing: int) -> str:
        return self.table.rules[rule].apply(word, casing)


_lemmatiser = lru_cache(maxsize=4)(_Lemmatiser)


@dataclass(eq=False)
class LemmaHead(Head):
    """Its labels are rules. A word's targets are its casing, how many rules are right, and those before the others."""

    kind, fills, label_noun, writes_labels = "lemmas", "lemma", "edit rules", False
    width = 2 + MOST_CANDIDATES

    labels: Sequence[str] = (Rule().label,)
    hashes: str = ""  # from `learn_hashes`

    def __post_init__(self) -> None:
        self.labels = tuple(map(sealed_label, self.labels))

    @property
    def _rules(self) -> _Lemmatiser:
        return _lemmatiser(self.labels, self.hashes)

    def _pairs(self, sentences: Sequence[Sentence]) -> list[tuple[str, str]]:
        pairs = (pair for one in sentences for pair in zip(one.words, one.fields[self.name], strict=True))
        return [(word, lemma) for word, lemma in pairs if lemma != UNLABELLED]

    def _needed_labels(self, sentences: Sequence[Sentence]) -> set[str]:
        """A second way to a lemma that it can give already would only compete with the trained one."""
        ways_to = self._rules.table.ways_to
        return {rule.label for rule in learn_rules([pair for pair in self._pairs(sentences) if not ways_to(*pair)[0]])}

    def with_labels_of(self, sentences: Sequence[Sentence]) -> Self:
        hashes = learn_hashes([lemma for _, lemma in self._pairs(sentences)], self.hashes)
        return replace(super().with_labels_of(sentences), hashes=hashes)

    def network(self, settings: ModelSettings) -> nn.Module:
        from mtls_hf.heads.networks import Layers, hidden_layer, label_layer

        return Layers(
            _forward,
            hidden=hidden_layer(settings, settings.output_size, _HIDDEN),
            casing=label_layer(settings, _HIDDEN, len(CASINGS)),
            by_label=label_layer(settings, _HIDDEN, len(self.labels)),
        )

    def targets(self, words: Sequence[str], columns: Columns) -> list[list[int]]:
        table, rows = self._rules.table, []
        for word, lemma in zip(words, columns[self.name], strict=True):
            right, casing = ((), None) if lemma == UNLABELLED else table.ways_to(word, lemma)
            wrong = [rule for rule in table.candidates(word) if rule not in right]
            row = [IGNORED_LABEL if casing is None else casing, len(right), *right, *wrong] if right else []
            rows.append(_padded(row, self.width))
        return rows

    def choices(self, scores: Tensor, targets: Tensor, lengths: Sequence[int]) -> list[Tensor]:
        scores, rules = scores.float(), targets[:, 2:].clamp(min=0)
        merits = scores.gather(1, len(CASINGS) + rules) + scores.new_tensor(self._rules.head_starts)[rules]
        return [scores[:, : len(CASINGS)], merits.masked_fill(targets[:, 2:] < 0, NEVER)]

    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        """Any rule that gives the lemma will do."""
        from mtls_hf.heads.networks import summed_loss

        is_labelled = targets[:, 1] > 0
        casings, merits = self.choices(scores[is_labelled], targets := targets[is_labelled], lengths)
        is_wrong = targets.new_tensor(range(MOST_CANDIDATES)) >= targets[:, 1:2]
        rights = merits.log_softmax(-1).masked_fill(is_wrong, NEVER).logsumexp(-1)
        return summed_loss(casings, targets[:, 0]) - rights.sum()

    def stand_ins(self, like: str | None) -> Sequence[str]:
        return [Rule().label]  # the only rule that fits every word

    def handicap(self, label: str, margin: float) -> Sequence[float]:
        return [margin + 2 * _SCORE_IF_KNOWN + float(self._rules.head_starts[self.labels.index(label)])]

    def answer(self, scores: Scores, sentences: Sentences, with_chances: bool = False) -> Answers:
        lemmatiser, all_words = self._rules, list(chain.from_iterable(sentences))
        lemmas: list[str] = []
        chances: list[float] = []
        for block in blocks(0, len(all_words)):
            words, own = all_words[block], scores[block]
            rules = np.frombuffer(b"".join(map(lemmatiser.candidates, words)), np.int32).reshape(len(words), -1)
            rows, places = (rules >= 0).nonzero()
            fitting, merits = rules[rows, places], np.full(rules.shape, NEVER, np.float32)
            merits[rows, places] = own[rows, len(CASINGS) + fitting] + lemmatiser.head_starts[fitting]
            if not with_chances:  # a bonus is slow to find, and matters only where it could change the order
                is_near = merits >= merits.max(1, keepdims=True) - 2 * _SCORE_IF_KNOWN
                rows, places = (is_near & (is_near.sum(1, keepdims=True) > 1)).nonzero()
            cases = map(words.__getitem__, rows.tolist()), rules[rows, places].tolist()
            merits[rows, places] += list(map(lemmatiser.bonus, *cases))
            best, casings = merits.argmax(1), own[:, : len(CASINGS)].argmax(1)
            lemmas += map(lemmatiser.lemma, words, rules[np.arange(len(words)), best].tolist(), casings.tolist())
            chances += chances_of(merits, best, self.temperature).tolist() if with_chances else ()
        return Answers({self.name: lemmas}, chances)

    def outcomes(self, comparison: Comparison) -> dict[str, list[Outcome]]:
        """Here the shared task counts a word without a label as right."""
        right, found = comparison.column(self.name)
        free = {ours for ours, theirs in comparison.pairs.items() if right[theirs] == UNLABELLED}
        guesses = ["_" if word in free else lemma for word, lemma in enumerate(found)]
        return {"Lemmas": comparison.paired([lemma or "_" for lemma in right], guesses)}


def _forward(layers: Any, words: Tensor) -> list[Tensor]:
    hidden = layers.activation(layers.hidden(words))
    return [layers.casing(hidden), layers.by_label(hidden)]


def _padded(numbers: Sequence[int], width: int) -> list[int]:
    return [*numbers, *[IGNORED_LABEL] * (width - len(numbers))]

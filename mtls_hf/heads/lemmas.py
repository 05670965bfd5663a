"""Lemmas: a choice among the edit rules that fit a word, and of capitals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mtls_hf.heads.base import IGNORED_LABEL, NEVER, Answers, Columns, Head, Scores, Sentences, blocks, chances_of
from mtls_hf.text.inner_edits import learn_editor, part_edits
from mtls_hf.text.lemma_rules import (
    CASINGS,
    MOST_CANDIDATES,
    Rule,
    learn_rules,
    sealed_label,
    small_letters,
)
from mtls_hf.text.lemmatiser import Lemmatiser
from mtls_hf.text.letter_map import LetterMap, learn_letters
from mtls_hf.text.sentence import UNLABELLED, Sentence

if TYPE_CHECKING:
    from torch import Tensor, nn

    from mtls_hf.heads.comparison import Comparison, Outcome
    from mtls_hf.model.settings import ModelSettings

# A rule that matches a whole irregular word starts ahead, since it has few steps to learn in. Part of the saved format.
_SCORE_PER_LETTER = 0.4

_HIDDEN = 96
_CACHED = 2**16


class _Lemmatiser(Lemmatiser):
    """What is worth remembering of a head, since a config makes its heads anew each time."""

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.head_starts = (_SCORE_PER_LETTER * self.matched_letters.astype(float)).astype(np.float32)
        self.packed_candidates = lru_cache(_CACHED)(self._packed)

    def _packed(self, word: str) -> bytes:
        return np.array(_padded(self.find_candidates(word), MOST_CANDIDATES), np.int32).tobytes()


_lemmatiser = lru_cache(maxsize=4)(_Lemmatiser)


@dataclass(eq=False)
class EditHead(Head):
    """Its labels are rules. A word's targets are its casing, how many rules are right, and those before the others."""

    kind, label_noun, writes_labels = "edits", "edit rules", False
    width = 2 + MOST_CANDIDATES

    labels: Sequence[str] = (Rule().label,)
    hashes: str = ""  # of the lemmas that it knows
    letters: Sequence[Any] = ()  # a `LetterMap`
    editor: Sequence[str] = ()  # from `learn_editor`

    def __post_init__(self) -> None:
        self.labels = tuple(map(sealed_label, self.labels))

    @cached_property
    def _rules(self) -> _Lemmatiser:
        letters = LetterMap(*self.letters) if self.letters else None
        return _lemmatiser(self.labels, self.hashes, letters, tuple(self.editor), bool(self.fills))

    def _pairs(self, sentences: Sequence[Sentence]) -> list[tuple[str, str]]:
        return [pair for one in sentences for pair in _taught(one.words, one.fields[self.name]) if pair[1]]

    def fitted_to(self, sentences: Sequence[Sentence]) -> Self:
        """Only a new head learns its letters and its editor, since its rules depend on both."""
        if self.hashes or self.letters or self.labels[1:]:
            return super().fitted_to(sentences)
        letters = learn_letters(pairs := set(self._pairs(sentences)))
        small = [(small_letters(letters.read(word)), small_letters(letters.plain(lemma))) for word, lemma in pairs]
        cases, rules, editor = part_edits(set(small)), learn_rules(small), []
        fewer = learn_rules((word, draft) for (word, _), (draft, _) in cases.items())
        if 2 * len(fewer) <= len(rules):  # or else it errs more than the rules that it spares, as with Greek accents
            rules, editor = fewer, learn_editor(list(cases.values()))
        labels = sorted(rule.label for rule in rules)
        return replace(self, labels=labels, letters=list(letters), editor=editor).with_labels_of(sentences)

    def _needed_labels(self, sentences: Sequence[Sentence]) -> set[str]:
        """A second way to a lemma that it can give already would only compete with the trained one."""
        rules, pairs = self._rules, self._pairs(sentences)
        lacking = [pair for pair, (right, _) in zip(pairs, rules.ways(pairs), strict=True) if not right]
        return {rule.label for rule in learn_rules((rules.read(word), rules.plain(lemma)) for word, lemma in lacking)}

    def with_labels_of(self, sentences: Sequence[Sentence]) -> Self:
        hashes = self._rules.hashes_with({lemma for _, lemma in self._pairs(sentences)})
        return Head.with_labels_of(replace(self, hashes=hashes), sentences)

    def network(self, settings: ModelSettings) -> nn.Module:
        from mtls_hf.heads.networks import Layers, hidden_layer, label_layer

        return Layers(
            self.score_parts,
            hidden=hidden_layer(settings, settings.output_size, _HIDDEN),
            casing=label_layer(settings, _HIDDEN, len(CASINGS)),
            by_label=label_layer(settings, _HIDDEN, len(self.labels)),
        )

    @staticmethod
    def score_parts(layers: Any, words: Any) -> list[Any]:
        hidden = layers.activation(layers.hidden(words))
        return [layers.casing(hidden), layers.by_label(hidden)]

    def targets(self, words: Sequence[str], columns: Columns) -> list[list[int]]:
        rules, pairs, rows = self._rules, _taught(words, columns[self.name]), []
        for word, (right, casing) in zip(words, rules.ways(pairs), strict=True):
            wrong = [rule for rule in rules.candidates(word) if rule not in right]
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
        return [margin + self._rules.most_bonus + float(self._rules.head_starts[self.labels.index(label)])]

    def answer(self, scores: Scores, sentences: Sentences, with_chances: bool = False) -> Answers:
        lemmatiser, all_words = self._rules, list(chain.from_iterable(sentences))
        lemmas: list[str] = []
        chances: list[float] = []
        for block in blocks(0, len(all_words)):
            words, own = all_words[block], scores[block]
            rules = np.frombuffer(b"".join(map(lemmatiser.packed_candidates, words)), np.int32).reshape(len(words), -1)
            rows, places = (rules >= 0).nonzero()
            fitting, merits = rules[rows, places], np.full(rules.shape, NEVER, np.float32)
            merits[rows, places] = own[rows, len(CASINGS) + fitting] + lemmatiser.head_starts[fitting]
            if with_chances:
                self._add_bonuses(merits, words, rules, rows, places)
            else:
                self._add_deciding_bonuses(merits, words, rules)
            best, casings = merits.argmax(1), own[:, : len(CASINGS)].argmax(1)
            lemmas += lemmatiser.lemmas(words, rules[np.arange(len(words)), best].tolist(), casings.tolist())
            chances += chances_of(merits, best, self.temperature).tolist() if with_chances else ()
        return Answers({self.name: lemmas}, chances)

    def _add_bonuses(self, merits: np.ndarray, words: list[str], rules: np.ndarray, *cells: np.ndarray) -> None:
        cases = map(words.__getitem__, cells[0].tolist()), rules[cells].tolist()
        merits[cells] += list(map(self._rules.bonus, *cases))

    def _add_deciding_bonuses(self, merits: np.ndarray, words: list[str], rules: np.ndarray) -> None:
        """A bonus is slow to find. So first the leader gets its own, and then only the rules that could overtake it."""
        most, least = merits + self._rules.most_bonus, merits + self._rules.least_bonus[rules.clip(min=0)]
        rows = np.flatnonzero((most >= least.max(1, keepdims=True)).sum(1) > 1)
        self._add_bonuses(merits, words, rules, rows, leaders := least[rows].argmax(1))
        most[rows, leaders] = -np.inf
        among, places = (most[rows] >= merits[rows, leaders, None]).nonzero()
        self._add_bonuses(merits, words, rules, rows[among], places)

    def outcomes(self, comparison: Comparison) -> dict[str, list[Outcome]]:
        return {self.name: comparison.judged(self)}


class LemmaHead(EditHead):
    kind, fills = "lemmas", "lemma"

    def outcomes(self, comparison: Comparison) -> dict[str, list[Outcome]]:
        """Here the shared task counts a word without a label as right."""
        right, found = comparison.column(self.name)
        free = {ours for ours, theirs in comparison.pairs.items() if right[theirs] == UNLABELLED}
        guesses = ["_" if word in free else lemma for word, lemma in enumerate(found)]
        return {"Lemmas": comparison.paired([lemma or "_" for lemma in right], guesses)}


def _taught(words: Sequence[str], lemmas: Sequence[str]) -> list[tuple[str, str]]:
    """Of a word that was typed with a space, the first half has the lemma of the whole. That teaches nothing."""
    pairs = list(zip(words, lemmas, strict=True))
    for place, ((word, lemma), (later, its_lemma)) in enumerate(pairwise(pairs)):
        if lemma and not its_lemma and lemma.lower().startswith((word + later[:2]).lower()):
            pairs[place] = word, UNLABELLED
    return pairs


def _padded(numbers: Sequence[int], width: int) -> list[int]:
    return [*numbers, *[IGNORED_LABEL] * (width - len(numbers))]

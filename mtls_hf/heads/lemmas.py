"""Lemmas: a choice among the edit rules that fit a word, and of capitals."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from mtls_hf.heads.base import IGNORED_LABEL, NEVER, Answers, Head, Scores, blocks, chances_of
from mtls_hf.text.fields import Field
from mtls_hf.text.lemma_rules import CASINGS, MOST_CANDIDATES, RuleTable, lemma_hashes, unpack_hashes
from mtls_hf.text.sentence import UNLABELLED

# These are part of the saved format.
_SCORE_PER_LETTER = 0.4  # a rule that matches a whole irregular word starts ahead, since it has few steps to learn in
_SCORE_IF_KNOWN = 4.0  # for a result that is a lemma of the training data, and again for ending like one

_CACHED = 2**14


class _Lemmatiser:
    """What is worth remembering of a head's rules, since a config makes its heads anew each time."""

    def __init__(self, labels: tuple[str, ...], hashes: str) -> None:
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


class LemmaHead(Head):
    """Its labels are rules. A word's targets are its casing, how many rules are right, and those before the others."""

    kind, width = "lemmas", 2 + MOST_CANDIDATES

    def __init__(self, field: Field, labels: Sequence[str], hashes: str) -> None:
        super().__init__(field, labels)
        self.hashes = hashes  # from `learn_hashes`

    @property
    def head_starts(self) -> np.ndarray:
        """What is added to each rule's score."""
        return _lemmatiser(self.labels, self.hashes).head_starts

    def targets(self, words: Sequence[str], columns: Mapping[str, Sequence[str]]) -> list[list[int]]:
        table, rows = _lemmatiser(self.labels, self.hashes).table, []
        for word, lemma in zip(words, columns[self.name], strict=True):
            right, casing = ((), None) if lemma == UNLABELLED else table.ways_to(word, lemma)
            wrong = [rule for rule in table.candidates(word) if rule not in right]
            row = [IGNORED_LABEL if casing is None else casing, len(right), *right, *wrong] if right else []
            rows.append(_padded(row, self.width))
        return rows

    def answer(self, scores: Scores, sentences: Sequence[Sequence[str]], with_chances: bool = False) -> Answers:
        lemmatiser, all_words = _lemmatiser(self.labels, self.hashes), list(chain.from_iterable(sentences))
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


def _padded(numbers: Sequence[int], width: int) -> list[int]:
    return [*numbers, *[IGNORED_LABEL] * (width - len(numbers))]

"""An open-ended field that a word's letters do not tell, such as a gloss: only a word that training showed has one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from typing import Self

import numpy as np

from mtls_hf.heads.base import Answers, Columns, Scores, Sentences, blocks, chances_of
from mtls_hf.heads.tags import LabelHead
from mtls_hf.text.characters import nfc
from mtls_hf.text.privacy import FREQUENT, digest, holds_secret, is_private, seal, unseal
from mtls_hf.text.sentence import NO_VALUE, Sentence
from mtls_hf.text.word_boundaries import with_plain_apostrophes


@dataclass(eq=False)
class GlossHead(LabelHead):
    """It chooses among the values that a word has had. Its labels are the frequent values, and `_` for any other."""

    kind, label_noun, writes_labels = "glosses", "frequent values", False

    labels: Sequence[str] = (NO_VALUE,)
    values: Mapping[str, str] = field(default_factory=dict)  # by a word's digest, and sealed under the word

    def _savable(self, sentences: Sequence[Sentence]) -> list[tuple[str, str]]:
        pairs = self.labelled_words(sentences)
        return [(_key(word)[0], value) for word, value in pairs if not (is_private(word) or holds_secret(value))]

    def _needed_labels(self, sentences: Sequence[Sentence]) -> set[str]:
        counts = Counter(value for _, value in self._savable(sentences))
        return {value for value, count in counts.items() if count >= FREQUENT}

    def with_labels_of(self, sentences: Sequence[Sentence]) -> Self:
        """Of a word's rare values the first is given, so newer and more frequent ones go first."""
        by_word: defaultdict[str, list[str]] = defaultdict(list)
        for (word, value), _ in Counter(self._savable(sentences)).most_common():
            by_word[word].append(value)
        merged = {word: "\t".join(dict.fromkeys([*own, *self._values_of(word)])) for word, own in by_word.items()}
        values = {**self.values, **{_key(word)[1]: seal(own, word) for word, own in merged.items()}}
        return replace(super().with_labels_of(sentences), values=dict(sorted(values.items())))

    def _values_of(self, word: str) -> Sequence[str]:
        key, name = _key(word)
        return _opened(self.values[name], key) if name in self.values else ()

    def targets(self, words: Sequence[str], columns: Columns) -> list[list[int]]:
        cells = [cell and (cell if cell in self.labels else NO_VALUE) for cell in columns[self.name]]
        return super().targets(words, {self.name: cells})

    def answer(self, scores: Scores, sentences: Sentences, with_chances: bool = False) -> Answers:
        words, cells, chances = list(chain.from_iterable(sentences)), [], []
        ids = defaultdict(lambda: self.labels.index(NO_VALUE), {label: n for n, label in enumerate(self.labels)})
        for block in blocks(0, len(words)):
            own, all_values = scores[block], list(map(self._values_of, words[block]))
            best = [
                values[row[[ids[value] for value in values]].argmax() if values[1:] else 0] if values else NO_VALUE
                for row, values in zip(own, all_values, strict=True)
            ]
            cells += best
            if with_chances:
                sure = chances_of(own, np.array([ids[value] for value in best]), self.temperature)
                chances += (sure * list(map(bool, all_values))).tolist()
        return Answers({self.name: cells}, chances)


@lru_cache(maxsize=2**14)
def _key(word: str) -> tuple[str, str]:
    """The word as it is looked up, and its digest."""
    key = with_plain_apostrophes(nfc(word).lower())
    return key, digest(key, size=6)


@lru_cache(maxsize=2**14)
def _opened(sealed: str, key: str) -> tuple[str, ...]:
    return tuple(unseal(sealed, key).split("\t"))

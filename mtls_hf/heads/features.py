"""Morphological features, chosen key by key, so that a word can get a combination that training never showed.

The keys alone are right less often than whole combinations are, so the known combinations get a score too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Self

import numpy as np

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.heads.base import IGNORED_LABEL, NEVER, Answers, Columns, Scores, Sentences, blocks, chances_of
from mtls_hf.heads.tags import LabelHead
from mtls_hf.text.sentence import NO_VALUE, UNLABELLED, Sentence

if TYPE_CHECKING:
    from torch import Tensor

    from mtls_hf.model.settings import ModelSettings

# These are part of the saved format.
_SINGLE = "+"  # opens the label of one feature, in any combination
_LEAD_IF_NEW = 7.0  # by which the keys must prefer a new combination to the best known one

_KEY_LOSS = 0.03  # Adam trains the keys' own rows as fast at any weight, and a higher one harms the word vectors


class _Inventory:
    """What is worth remembering of a head, since a config makes its heads anew each time."""

    def __init__(self, labels: Sequence[str], seen: Sequence[str]) -> None:
        ids = {label: number for number, label in enumerate(labels)}
        by_key: defaultdict[str, list[int]] = defaultdict(lambda: [ids[NO_VALUE]])
        for label in (label for label in labels if label.startswith(_SINGLE)):
            by_key[label.partition("=")[0]].append(ids[label])
        self.options = list(by_key.values())  # the labels of each key. The first says that it is absent
        self.table = np.full((len(by_key), max(map(len, self.options))), -1)
        for row, own in zip(self.table, self.options, strict=True):
            row[: len(own)] = own
        self._features = [[labels[number].removeprefix(_SINGLE) for number in own] for own in self.options]
        self._places = {name: (key, at) for key, own in enumerate(self._features) for at, name in enumerate(own)}
        self.spelt, self.parsed = lru_cache(2**14)(self._spelt), lru_cache(2**14)(self._parsed)

        self.cells = cells = {
            cell: row for row, cell in enumerate(one for one in labels if not one.startswith(_SINGLE))
        }
        self.sets = np.array([ids[cell] for cell in cells])  # the labels of the combinations
        self.chosen = np.array(list(map(self._parsed, cells)))

        pairs = [entry.split("\t") for entry in seen]
        self.tags = {tag: row for row, tag in enumerate(sorted({tag for tag, _ in pairs} - {UNLABELLED}))}
        is_seen = np.zeros((len(self.tags) + 1, len(cells)), bool)  # the last row is for any other part of speech
        for tag, cell in pairs:
            is_seen[[self.tags[tag], -1] if tag else slice(None), cells[cell]] = True
        self.has_key = is_seen @ (self.chosen > 0)  # [tags, keys]
        self.suits = ~(~self.has_key @ (self.chosen > 0).T)  # [tags, combinations]

    def _parsed(self, cell: str) -> list[int]:
        """Its option for each key."""
        if unknown := [feature for feature in cell.split("|") if feature not in self._places]:
            raise MTLSError(f"the model has no feature {quoted(unknown[0])}.")
        own = dict(map(self._places.__getitem__, cell.split("|")))
        return [own.get(key, 0) for key in range(len(self.options))]

    def _spelt(self, chosen: tuple[int, ...]) -> str:
        features = (own[at] for own, at in zip(self._features, chosen, strict=True) if at)
        return "|".join(sorted(features, key=str.lower)) or NO_VALUE


_inventory = lru_cache(maxsize=4)(_Inventory)


@dataclass(eq=False)
class FeatureHead(LabelHead):
    """A word's targets are its combination, and its option for each key."""

    kind, label_noun, writes_labels = "features", "features and combinations", False

    labels: Sequence[str] = (NO_VALUE,)
    seen: Sequence[str] = ()  # each part of speech with each of its combinations, parted by a tab

    @cached_property
    def _keys(self) -> _Inventory:
        return _inventory(self.labels, tuple(self.seen))

    @property
    def width(self) -> int:  # type: ignore[override]
        return 1 + len(self._keys.options)

    def _needed_labels(self, sentences: Sequence[Sentence]) -> set[str]:
        cells = super()._needed_labels(sentences) - {UNLABELLED, NO_VALUE}
        return cells | {_SINGLE + feature for cell in cells for feature in cell.split("|")}

    def with_labels_of(self, sentences: Sequence[Sentence]) -> Self:
        seen = set(self.seen)
        for sentence in sentences:
            cells = sentence.fields[self.name]
            tags = sentence.fields.get("upos", [UNLABELLED] * len(cells))
            seen.update(f"{tag}\t{cell}" for tag, cell in zip(tags, cells, strict=True) if cell != UNLABELLED)
        return replace(super().with_labels_of(sentences), seen=sorted(seen))

    def targets(self, words: Sequence[str], columns: Columns) -> list[list[int]]:
        """A new combination of known features teaches only its keys."""
        keys, blank = self._keys, [IGNORED_LABEL] * self.width
        return [
            [keys.cells.get(cell, IGNORED_LABEL), *keys.parsed(cell)] if cell else blank for cell in columns[self.name]
        ]

    def choices(self, scores: Tensor, targets: Tensor, lengths: Sequence[int]) -> list[Tensor]:
        return [scores[:, own].float() for own in (self._keys.sets.tolist(), *self._keys.options)]

    def loss(self, scores: Tensor, targets: Tensor, lengths: Sequence[int], settings: ModelSettings) -> Tensor:
        from mtls_hf.heads.networks import summed_loss

        scores, (sets, table) = scores.float(), map(targets.new_tensor, (self._keys.sets, self._keys.table))
        by_key = summed_loss(scores[:, table].masked_fill(table < 0, NEVER).flatten(0, 1), targets[:, 1:].flatten())
        return _KEY_LOSS * by_key + summed_loss(
            scores[:, sets], targets[:, 0], label_smoothing=settings.label_smoothing
        )

    def parts(self, label: str) -> Sequence[str]:
        return label.split("|")

    def stand_ins(self, like: str | None) -> Sequence[str]:
        return [like if like and like in self.labels else NO_VALUE]

    def answer(self, scores: Scores, sentences: Sentences, with_chances: bool = False) -> Answers:
        return self.answer_after({}, scores, sentences, with_chances)

    def answer_after(self, earlier: Columns, scores: Scores, sentences: Sentences, with_chances: bool) -> Answers:
        """The best known combination of the keys that the word's part of speech has had, or a far better new one."""
        keys, cells, chances = self._keys, list[str](), []
        all_tags = np.array([keys.tags.get(tag, -1) for tag in earlier.get("upos", [UNLABELLED] * len(scores))])
        for block in blocks(0, len(scores)):
            tags, own = all_tags[block], scores[block]
            logits = np.where(keys.table < 0, np.float32(NEVER), own[:, keys.table])  # [words, keys, options]
            by_set = np.where(keys.suits[tags], own[:, keys.sets], NEVER)
            known, free = keys.chosen[by_set.argmax(1)], logits.argmax(2) * keys.has_key[tags]
            merits = np.take_along_axis(logits, np.stack([free, known], axis=2), 2).sum(1)
            is_new = merits[:, 0] > merits[:, 1] + _LEAD_IF_NEW
            is_new[is_new] = [keys.spelt(tuple(row)) not in keys.cells for row in free[is_new].tolist()]
            best = np.where(is_new[:, None], free, known)
            cells += map(keys.spelt, map(tuple, best.tolist()))
            if with_chances:
                by_key = chances_of(logits.reshape(best.size, -1), best.ravel(), self.temperature).reshape(best.shape)
                whole = chances_of(own[:, keys.sets], by_set.argmax(1), self.temperature)
                chances += np.where(is_new, by_key.prod(1) * (1 - whole), whole).tolist()
        return Answers({self.name: cells}, chances)

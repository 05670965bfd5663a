"""Learns word links from a bitext alone: IBM model 1 and then a position model, in both directions at once.

The two directions count a link only as far as they agree on it (Liang et al., 2006). A sentence is never judged by its
own counts, since a rare word would otherwise collect all the words around it.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mtls_hf.translation.jumps import Jumps

WordPair = tuple[Sequence[str], Sequence[str]]

_KEPT_TYPES = (1.0, 0.5, 0.2, 0.05)  # words are also cut to the shortest beginnings that tell this share of them apart
_FEWEST_TYPES = 100
_PLAIN_ROUNDS, _ROUNDS_WITH_JUMPS = 3, 3
_PRIOR = 3.0  # links that every word is taken to have with words at random
_SAME_SPELLING = 3.0  # links that two words start with if they are spelt alike
_DIAGONAL = 2.0  # how much model 1 prefers words at like places
_ALONE = 0.6  # how well a word does without a partner, where 1 is a partner at random
_AGREEMENT = 0.85  # the power of the product of the two directions
_OWN_WEIGHT = 0.6  # of the counts, beside hints
_BATCH_CELLS = 100_000
_LEAST_KEPT_COUNT, _MOST_KEPT_PAIRS = 0.5, 300_000


@dataclass
class _Batch:
    pairs: list[int]
    masks: tuple[np.ndarray, np.ndarray]  # [pairs, words] for each side
    hints: np.ndarray | None  # [pairs, source, target], as is all below
    links: np.ndarray
    cells: list[np.ndarray] = field(default_factory=list)  # for each view, the number of each pair of words
    forms: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)  # for each view, those of the words


class _Counts(NamedTuple):
    pairs: np.ndarray
    sides: tuple[np.ndarray, np.ndarray]


class _View:
    """The words cut to one length, with what is known of each pair of them."""

    def __init__(self, share: float) -> None:
        self.share, self.lengths = share, list[int]()
        self.earlier: dict[tuple[str, str], float] = {}  # the counts from earlier parts of the bitext

    def index(self, sides: Sequence[list[list[str]]], batches: list[_Batch]) -> None:
        types = [sorted({word for words in side for word in words}) for side in sides]
        self.lengths = self.lengths or [_length_for(own, self.share) for own in types]
        self.names, numbers = [], []
        for own, length in zip(types, self.lengths, strict=True):
            ids: dict[str, int] = {"": 0}
            numbers.append({word: ids.setdefault(word[:length], len(ids)) for word in own})
            self.names.append(ids)
        for batch in batches:
            forms = [np.zeros(mask.shape, np.int64) for mask in batch.masks]
            for form, mask, side, ids in zip(forms, batch.masks, sides, numbers, strict=True):
                form[mask] = [ids[word] for pair in batch.pairs for word in side[pair]]
            batch.forms.append((forms[0], forms[1]))
        width = len(self.names[1])
        keys = [source[:, :, None] * width + target[:, None] for source, target in (b.forms[-1] for b in batches)]
        self.keys, cells = np.unique(np.concatenate([own.ravel() for own in keys]), return_inverse=True)
        for batch, part in zip(batches, np.split(cells, np.cumsum([key.size for key in keys])[:-1]), strict=True):
            batch.cells.append(part.astype(np.int32).reshape(batch.links.shape))
        words = (np.concatenate([batch.forms[-1][at][batch.masks[at]] for batch in batches]) for at in (0, 1))
        self.shares = [((np.bincount(found) + 1e-3) / len(found)).astype(np.float32) for found in words]
        self.start = self._start()

    def _start(self) -> np.ndarray:
        source, target = self.names
        known = {(name, name): _SAME_SPELLING for name in source if len(name) > 2 or not name.isalpha()} | self.earlier
        found = [(source[s] * len(target) + target[t], n) for (s, t), n in known.items() if s in source and t in target]
        keys, counts = np.array(found).reshape(-1, 2).T
        places = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.bincount(places, counts * (self.keys[places] == keys) * (keys > 0), len(self.keys))

    def count(self, number: int, batches: list[_Batch]) -> None:
        cells = np.concatenate([batch.cells[number].ravel() for batch in batches])
        pairs = self.start + np.bincount(cells, np.concatenate([b.links.ravel() for b in batches]), len(self.keys))
        source, target = (np.bincount(own, pairs).astype(np.float32) for own in divmod(self.keys, len(self.names[1])))
        self.counts = _Counts(pairs.astype(np.float32), (source, target))

    def fits(self, number: int, batch: _Batch) -> tuple[np.ndarray, np.ndarray]:
        """How much likelier than usual each target word is beside each source word, and the other way round."""
        source, target = batch.forms[number]
        same_source, same_target = ((own[:, :, None] == own[:, None]).astype(np.float32) for own in (source, target))
        by_source, by_target = same_source @ batch.links, batch.links @ same_target
        others = np.maximum(0, self.counts.pairs[batch.cells[number]] - by_source @ same_target)
        of_source = np.maximum(0, self.counts.sides[0][source] - by_source.sum(2))[:, :, None]
        of_target = np.maximum(0, self.counts.sides[1][target] - by_target.sum(1))[:, None]
        return (
            (others / self.shares[1][target][:, None] + _PRIOR) / (of_source + _PRIOR),
            (others / self.shares[0][source][:, :, None] + _PRIOR) / (of_target + _PRIOR),
        )

    def remember(self) -> None:
        source, target = map(list, self.names)
        kept = (self.counts.pairs > _LEAST_KEPT_COUNT).nonzero()[0]
        for key, count in zip(self.keys[kept].tolist(), self.counts.pairs[kept].tolist(), strict=True):
            self.earlier[source[key // len(target)], target[key % len(target)]] = count
        self.earlier = dict(sorted(self.earlier.items(), key=lambda item: -item[1])[:_MOST_KEPT_PAIRS])


class StatisticalAligner:
    """A long bitext is given in parts, and each starts from what the earlier ones taught."""

    def __init__(self) -> None:
        self._views, self._jumps, self._has_learned = list(map(_View, _KEPT_TYPES)), (Jumps(), Jumps()), False

    def chances(self, pairs: Sequence[WordPair], hints: Sequence[np.ndarray] | None = None) -> list[np.ndarray]:
        """[source, target] for each pair: how likely each link is. `hints` are factors from other evidence."""
        found = [np.zeros((len(source), len(target)), np.float32) for source, target in pairs]
        if not (batches := list(_batches(pairs, hints))):
            return found
        sides = [[list(map(_plain, pair[side])) for pair in pairs] for side in (0, 1)]
        for view in self._views:
            if self._has_learned:
                view.remember()
            view.index(sides, batches)
        for round in range(_PLAIN_ROUNDS + _ROUNDS_WITH_JUMPS):
            for number, view in enumerate(self._views):
                view.count(number, batches)
            for batch in batches:
                forward, backward = self._posteriors(batch, round >= _PLAIN_ROUNDS)
                batch.links = (forward * backward) ** _AGREEMENT
                if round == _PLAIN_ROUNDS + _ROUNDS_WITH_JUMPS - 1:
                    for pair, both in zip(batch.pairs, (forward + backward) / 2, strict=True):
                        found[pair] = both[: len(pairs[pair][0]), : len(pairs[pair][1])].copy()
            for jumps in self._jumps if round >= _PLAIN_ROUNDS else ():
                jumps.update()
        self._has_learned = True
        return found

    def _posteriors(self, batch: _Batch, has_jumps: bool) -> tuple[np.ndarray, np.ndarray]:
        by_view = [view.fits(number, batch) for number, view in enumerate(self._views)]
        is_source, is_target = batch.masks
        found = []
        for side, fits in enumerate(zip(*by_view, strict=True)):
            fit = np.exp(np.log(fits).mean(0))
            fit = fit if batch.hints is None else fit**_OWN_WEIGHT * batch.hints
            if has_jumps:
                fit, masks = (fit, batch.masks) if side else (fit.swapaxes(1, 2), (is_target, is_source))
                own = self._jumps[side].posteriors(fit, _ALONE, *masks)
                found.append(own if side else own.swapaxes(1, 2))
            else:
                near = _near_diagonal(is_source, is_target)
                fit = fit * near
                found.append(
                    fit / (fit.sum(1 + side, keepdims=True) + 0.25 * _ALONE * near.sum(1 + side, keepdims=True) + 1e-9)
                )
        return found[0], found[1]


def _plain(word: str) -> str:
    """In NFD, so that a Hangul syllable can be cut too."""
    return unicodedata.normalize("NFD", word.casefold()) or " "


def _length_for(types: list[str], share: float) -> int:
    longest = max(map(len, types))
    fitting = (
        n
        for n in range(1, min(longest, 20))
        if len({word[:n] for word in types}) >= max(share * len(types), _FEWEST_TYPES)
    )
    return next(fitting, longest) if share < 1 else 10_000


def _near_diagonal(is_source: np.ndarray, is_target: np.ndarray) -> np.ndarray:
    source, target = ((mask.cumsum(1) - 0.5) / mask.sum(1, keepdims=True) for mask in (is_source, is_target))
    distances = abs(source.astype(np.float32)[:, :, None] - target.astype(np.float32)[:, None])
    return np.exp(-_DIAGONAL * distances) * (is_source[:, :, None] & is_target[:, None])


def _batches(pairs: Sequence[WordPair], hints: Sequence[np.ndarray] | None) -> Iterator[_Batch]:
    """Of pairs of like lengths. Those with an empty side are in none."""
    sizes = [(len(source), len(target)) for source, target in pairs]
    order = sorted(
        (index for index, size in enumerate(sizes) if all(size)), key=lambda i: (sizes[i][0] // 4, sizes[i][1])
    )
    groups: list[list[int]] = []
    longest = 0
    for index in order:
        longest = max(longest, *sizes[index])
        if (
            not groups
            or (len(groups[-1]) + 1) * longest**2 > _BATCH_CELLS
            or sizes[index][1] < sizes[groups[-1][-1]][1]
        ):
            groups.append([])
            longest = max(sizes[index])
        groups[-1].append(index)
    for group in groups:
        lengths = np.array([sizes[index] for index in group])
        is_source, is_target = (np.arange(own.max()) < own[:, None] for own in lengths.T)
        near, padded = _near_diagonal(is_source, is_target), None
        if hints is not None:
            padded = np.zeros_like(near)
            for row, index in zip(padded, group, strict=True):
                row[: sizes[index][0], : sizes[index][1]] = hints[index]
            near *= padded
        links = near / np.sqrt(near.sum(1, keepdims=True) * near.sum(2, keepdims=True) + 1e-20)
        yield _Batch(group, (is_source, is_target), padded, links)

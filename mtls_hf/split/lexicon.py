"""The training words as hashes, and the cheapest ways to cover a passage with them."""

from typing import NamedTuple

import numpy as np

from mtls_hf.split.passage import Integers, Passage, top_bits

MAX_WORD_UNITS = 16
COSTS_PER_BIT = 4  # costs are whole numbers, so that every platform finds the same path
UNKNOWN_WORD_COST = 8 * COSTS_PER_BIT
_NEVER = 10**9
_FILTER_BITS = 20
_LENGTHS = np.arange(1, MAX_WORD_UNITS + 1)


class Lattice(NamedTuple):
    """What the lexicon says of a passage, for each gap or each [start, length - 1]."""

    entries: Integers  # the span's cost and tag in one number; 0 if it is no known word
    word_starts: Integers  # of the likeliest word that ends at the gap
    word_ends: Integers  # of the likeliest word that starts at the gap
    cover_starts: Integers  # of the likeliest known word that reaches across the gap
    cover_ends: Integers
    margins: Integers  # how much cheaper the passage is with a cut at the gap than without

    def costs_and_tags(self, starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
        """Of these spans. Both are 0 where it is no known word."""
        entries = self.entries[starts, np.minimum(ends - starts - 1, MAX_WORD_UNITS)]
        return entries >> 8, entries & 255


def word_keys(passage: Passage, starts: Integers, ends: Integers) -> Integers:
    return top_bits(passage.span_hashes(starts, ends).view(np.uint64), 32)


class Lexicon:
    def __init__(self, keys: Integers, costs: Integers, tags: Integers, unit_cost: int) -> None:
        """`keys` ascend. `costs` and `tags` fit a byte each; `unit_cost` is paid for each unit of an unknown word."""
        self.keys, self.costs, self.tags, self.unit_cost = keys, costs, tags, unit_cost
        self._entries = costs * 256 + tags
        self._may_hold = np.zeros(2**_FILTER_BITS, bool)
        self._may_hold[keys >> (32 - _FILTER_BITS)] = True

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.keys, self.costs, self.tags, self.unit_cost)

    def lattice(self, passage: Passage) -> Lattice:
        size = passage.size
        starts, lengths, entry = self._find_words(passage)
        ends, costs = starts + lengths, entry >> 8
        entries = np.zeros((size + 1, MAX_WORD_UNITS + 1), np.int64)
        entries[starts, lengths - 1] = entry

        before, open_before, word_starts = self._cheapest_paths(passage.is_space, starts, ends, costs)
        mirrored = np.argsort(-ends, kind="stable")
        after, open_after, word_ends = self._cheapest_paths(
            passage.is_space[::-1], size - ends[mirrored], size - starts[mirrored], costs[mirrored]
        )[:, ::-1]

        # Each word offers its best total to the gaps inside it, with its own place in the low digits.
        offers = ((before[starts] + costs + after[ends]) << 20) + (starts << 5) + lengths
        words, steps = np.nonzero(lengths[:, None] > _LENGTHS)
        covers = np.full(size + 1, _NEVER << 20)
        np.minimum.at(covers, starts[words] + steps + 1, offers[words])
        cover_starts = (covers >> 5) & (2**15 - 1)
        uncut = np.minimum(covers >> 20, open_before + open_after - UNKNOWN_WORD_COST)
        return Lattice(
            entries, word_starts, size - word_ends, cover_starts, cover_starts + (covers & 31), uncut - before - after
        )

    def _find_words(self, passage: Passage) -> tuple[Integers, Integers, Integers]:
        """The start, length and entry of every known word in the passage, in order of start."""
        all_starts = np.arange(passage.size)[:, None]
        keys = word_keys(passage, all_starts, np.minimum(all_starts + _LENGTHS, passage.size))
        starts, columns = np.nonzero(self._may_hold[keys >> (32 - _FILTER_BITS)])
        keys = keys[starts, columns]
        rows = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        # A span can have a word's key by chance. That is harmless unless it reaches through the padding.
        double_spaces = (passage.is_space[:-1] & passage.is_space[1:]).nonzero()[0]
        limits = np.concatenate([double_spaces, [passage.size - 1]])
        found = (self.keys[rows] == keys) & (starts + columns <= limits[limits.searchsorted(starts)])
        return starts[found], columns[found] + 1, self._entries[rows[found]]

    def _cheapest_paths(self, is_space: np.ndarray, starts: Integers, ends: Integers, costs: Integers) -> Integers:
        """For each gap: the least cost up to a cut there, the same in an unknown word, and the last word's start."""
        best = [0] + [_NEVER] * len(is_space)
        inside_unknown = [_NEVER] * len(best)
        origins = [0] * len(best)
        words = zip(starts.tolist(), ends.tolist(), costs.tolist(), strict=True)
        start, end, cost = next(words, (-1, 0, 0))
        unknown, unknown_start, unit_cost = _NEVER, 0, self.unit_cost
        for gap, space in enumerate(is_space.tolist()):
            here = best[gap]
            if space:
                unknown, unknown_start, total = _NEVER, gap, here
            else:
                if here + UNKNOWN_WORD_COST < unknown:
                    unknown, unknown_start = here + UNKNOWN_WORD_COST, gap
                unknown = total = inside_unknown[gap + 1] = unknown + unit_cost
            if total < best[gap + 1]:
                best[gap + 1], origins[gap + 1] = total, unknown_start
            while start == gap:
                if here + cost < best[end]:
                    best[end], origins[end] = here + cost, gap
                start, end, cost = next(words, (-1, 0, 0))
        return np.array([best, inside_unknown, origins], np.int64)

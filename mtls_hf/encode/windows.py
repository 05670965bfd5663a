"""Fits a sentence of any length into the backbone, so that each word gets exactly one answer."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from mtls_hf.encode.words import WordTokenizer
from mtls_hf.text.limits import check_sentence_length

# A sentence past the backbone's limit is cut to this, not to the limit: taggers are trained on short sentences.
LONG_SENTENCE_WINDOW = 128
SPECIAL_POSITIONS = 2


class Window(NamedTuple):
    """Words that are read together. It answers for those in `own`; the others are context from its neighbours."""

    words: Sequence[Any]  # or their numbers
    own: range
    positions: int


def cut_windows(tokenizer: WordTokenizer, words: Sequence[str], position_limit: int) -> Iterator[Window]:
    check_sentence_length(len(words))
    return windows_of(words, [len(tokenizer.encode_word(word).ids) for word in words], position_limit)


def windows_of(words: Sequence[Any], sizes: Sequence[int], position_limit: int) -> Iterator[Window]:
    """`sizes` are the words' numbers of positions."""
    edges = list(accumulate(sizes, initial=0))
    room = position_limit - SPECIAL_POSITIONS
    if edges[-1] > room:
        room = min(room, max(LONG_SENTENCE_WINDOW - SPECIAL_POSITIONS, 2 * max(sizes)))
    context, own_start = room // 6, 0
    while own_start < len(words):
        start = bisect_left(edges, edges[own_start] - context)
        stop = max(own_start + 1, bisect_right(edges, edges[start] + room) - 1)
        own_stop = stop if stop == len(words) else max(own_start + 1, bisect_right(edges, edges[stop] - context) - 1)
        own = range(own_start - start, own_stop - start)
        yield Window(words[start:stop], own, edges[stop] - edges[start] + SPECIAL_POSITIONS)
        own_start = own_stop


def count_positions(tokenizer: WordTokenizer, sentences: Iterable[Sequence[str]], position_limit: int) -> int:
    return sum(window.positions for words in sentences for window in cut_windows(tokenizer, words, position_limit))


def group_by_length(windows: Sequence[Window], position_budget: int) -> Iterator[list[int]]:
    """Indices of windows of like length, in batches that hold at most `position_budget` positions with padding."""
    batch: list[int] = []
    filled = 0
    for index in sorted(range(len(windows)), key=lambda index: windows[index].positions):
        length = windows[index].positions
        # Starting another batch costs about as much as a twelfth of a full one.
        if batch and (
            (len(batch) + 1) * length > position_budget or len(batch) * length - filled > position_budget / 12
        ):
            yield batch
            batch, filled = [], 0
        batch.append(index)
        filled += length
    if batch:
        yield batch

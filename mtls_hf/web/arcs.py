"""Lays out a dependency tree as arcs over its words."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_LEVEL_HEIGHT, _CORNER, _SPACING, _MOST_OFFSET = 20, 7, 4, 20  # in pixels


class Tree(NamedTuple):
    """A head counts from 1, and is 0 for the root. A word whose head is None has no arc."""

    heads: Sequence[int | None]
    relations: Sequence[str]
    styles: Sequence[str] = ()  # a CSS class for each word's arc
    name: str = ""


class Arc(NamedTuple):
    word: int
    head: int
    path: str
    label_at: tuple[float, float]
    relation: str
    style: str


def lay_out(tree: Tree, middles: Sequence[float], is_above: bool) -> tuple[list[Arc], int]:
    """The arcs, and the height that they need. Any heads can be drawn, even those of a broken tree."""
    heads = {word: head for word, head in enumerate(tree.heads, 1) if head is not None and 0 <= head <= len(middles)}
    levels = _levels(heads, len(middles))
    height = max(levels.values(), default=0) * _LEVEL_HEIGHT + 12
    base, up = (height, -1) if is_above else (0, 1)
    # Of the arcs that leave a word on one side, the highest starts nearest to its middle, so that they do not cross.
    leaving, arcs = defaultdict[tuple[int, bool], int](int), []
    for word in sorted(heads, key=lambda word: -levels[word]):
        head, end, top = heads[word], middles[word - 1], base + up * levels[word] * _LEVEL_HEIGHT
        if head in (0, word):
            start, path = end, f"M{end} {top}"
        else:
            leaving[head, word > head] += 1
            side = 1 if end > middles[head - 1] else -1
            start = middles[head - 1] + side * min(_MOST_OFFSET, 3 + _SPACING * leaving[head, word > head])
            bend, turn = top - up * _CORNER, side * _CORNER
            path = f"M{start} {base}V{bend}Q{start} {top} {start + turn} {top}H{end - turn}Q{end} {top} {end} {bend}"
        path += f"V{base}m-3 {5 * up}l3 {-5 * up}l3 {5 * up}"
        style = tree.styles[word - 1] if tree.styles else ""
        arcs.append(Arc(word, head, path, (_label_place(start, end), top + 4), tree.relations[word - 1], style))
    return arcs, height


def _levels(heads: dict[int, int], count: int) -> dict[int, int]:
    """Each arc is a level above the shorter ones that it overlaps. The root's comes from above them all."""
    between, levels = [0] * count, {}
    for word in sorted(heads, key=lambda word: abs(word - heads[word]) if heads[word] else count):
        low, high = sorted((word - 1, (heads[word] or word) - 1))
        levels[word] = 1 + max(between[low:high] or between)
        between[low:high] = [levels[word]] * (high - low)
    return levels


def _label_place(start: float, end: float) -> float:
    """The middle of a long arc may be out of sight, so its label stays near the word that it describes."""
    return end + max(-150, min(150, (start - end) / 2))

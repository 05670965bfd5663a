"""Lays out a wrong sentence: its words in columns, gold beside predicted labels, and the two trees as arcs."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from mtls_hf.heads.comparison import ROOT, Comparison
from mtls_hf.text.entity_tags import OUTSIDE, find_entities

MOST_SENTENCES = 300
MOST_WORDS = 150  # of a longer sentence, those around its first error are shown
_NARROWEST, _WIDEST, _PADDING = 44, 200, 12  # in pixels
_LETTER, _WIDE_LETTER, _LABEL_LETTER = 11, 19, 7.5
_LEVEL_HEIGHT = 17
_LONGEST_LABEL = 11  # letters, after which it wraps


class Cell(NamedTuple):
    text: str
    span: int = 1
    style: str = ""


class Arc(NamedTuple):
    child: float
    parent: float
    height: float
    relation: str
    is_wrong: bool


class WrongSentence(NamedTuple):
    number: int
    line: int | None
    shown: range  # of its words
    length: int
    is_right_to_left: bool
    words: list[str]
    widths: list[int]
    rows: list[tuple[str, list[Cell]]]
    trees: list[list[Arc]]  # gold and predicted, or none


class Layout:
    def __init__(self, comparison: Comparison) -> None:
        self.gold, self.heads, outcomes = comparison.gold, comparison.heads, comparison.outcomes
        self.errors = Counter(one.words[0] for own in outcomes.values() for one in own if not one.is_right)
        self.starts = list(accumulate((len(sentence.words) for sentence in self.gold), initial=0))
        ours = {theirs: word for word, theirs in comparison.pairs.items()}
        places = list(map(ours.get, range(self.starts[-1])))
        self.columns: dict[str, tuple[list[str], list[str | None]]] = {}
        for name in (head.columns[0] for head in self.heads):
            right, found = comparison.column(name)
            self.columns[name] = right, [None if at is None else found[at] for at in places]
        self.parents: list[Sequence[int | str | None]] = []
        if "UAS" in outcomes:
            gold, predicted = comparison.parents
            self.parents = [gold, [None if at is None else predicted[at] for at in places]]

    def wrong_sentences(self) -> list[int]:
        """Those with the most errors first."""
        spans = map(range, self.starts, self.starts[1:])
        counts = [sum(self.errors[word] for word in span) for span in spans]
        return sorted((index for index, count in enumerate(counts) if count), key=lambda index: -counts[index])

    def sentence(self, index: int) -> WrongSentence:
        sentence, start, stop = self.gold[index], self.starts[index], self.starts[index + 1]
        first_error = next(word for word in range(start, stop) if self.errors[word])
        first = max(start, min(first_error - MOST_WORDS // 4, stop - MOST_WORDS))
        span = range(first, min(stop, first + MOST_WORDS))
        words, rows = sentence.words[span.start - start : span.stop - start], list(self._rows(span))
        widths = list(map(_word_width, words))
        for labels in (side[span.start : span.stop] for sides in self.columns.values() for side in sides):
            widths = [
                max(old, round(_LABEL_LETTER * min(len(new or ""), _LONGEST_LABEL)))
                for old, new in zip(widths, labels, strict=True)
            ]
        widths = [min(_WIDEST, max(_NARROWEST, width + _PADDING)) for width in widths]
        kinds = Counter(map(unicodedata.bidirectional, "".join(words)))
        is_reversed = kinds["R"] + kinds["AL"] > kinds["L"]
        middles = [edge - width / 2 for edge, width in zip(accumulate(widths), widths, strict=True)]
        middles = [sum(widths) - middle for middle in middles] if is_reversed else middles
        trees = [self._arcs(span, middles, side) for side in range(len(self.parents))]
        line, shown = sentence.lines[0] if sentence.lines else None, range(span.start - start, span.stop - start)
        return WrongSentence(index + 1, line, shown, stop - start, is_reversed, words, widths, rows, trees)

    def _rows(self, span: range) -> Iterator[tuple[str, list[Cell]]]:
        for head in self.heads:
            gold, found = (side[span.start : span.stop] for side in self.columns[head.columns[0]])
            if "head" in head.columns or not any(gold) or (gold == found and head is not self.heads[0]):
                continue
            name = f"{head.name}, " * (len(self.heads) > 1)
            if head.field.is_entities:
                right, guessed = ([tag or OUTSIDE for tag in side] for side in (gold, found))
                yield f"{name}gold", _entity_cells(right, guessed, "missed")
                yield f"{name}predicted", _entity_cells(guessed, right, "wrong")
                continue
            pairs = [(right or "", tag, bool(right) and right != tag) for right, tag in zip(gold, found, strict=True)]
            yield f"{name}gold", [Cell(right, style="missed" * is_wrong) for right, _, is_wrong in pairs]
            yield f"{name}predicted", [Cell(tag or "(split)", style="wrong" * is_wrong) for _, tag, is_wrong in pairs]

    def _arcs(self, span: range, middles: list[float], side: int) -> list[Arc]:
        """Each is a level above the shorter ones that it overlaps. The root's comes from above them all."""
        relations, levels, arcs = self.columns["deprel"], [0] * len(span), []
        parents = {word: word if (at := self.parents[side][word]) == ROOT else at for word in span}
        links = [(word, at) for word, at in parents.items() if isinstance(at, int) and at in span]
        for word, parent in sorted(links, key=lambda link: abs(link[0] - link[1]) or len(span)):
            low, high = sorted((word - span.start, parent - span.start))
            level = 1 + max(levels[low:high] or levels)
            levels[low:high] = [level] * (high - low)
            right, found = (own[word] for own in self.parents)
            names = {(own[word] or "").partition(":")[0] for own in relations}
            is_wrong = right != "" and (right != found or len(names) > 1)
            ends = middles[word - span.start], middles[parent - span.start]
            arcs.append(Arc(*ends, level * _LEVEL_HEIGHT, relations[side][word] or "", is_wrong))
        return arcs


def _word_width(word: str) -> int:
    letters = (letter for letter in word if unicodedata.category(letter) != "Mn")
    # Past Thaana come the scripts of India and East Asia, whose letters are wide.
    return sum(
        _WIDE_LETTER if letter >= "\u0900" and not "\u1e00" <= letter < "\u2d00" else _LETTER for letter in letters
    )


def _entity_cells(tags: list[str], others: list[str], style: str) -> list[Cell]:
    cells, done, agreed = [], 0, set(find_entities(others))
    for entity in find_entities(tags):
        cells += [Cell("")] * (entity.start - done)
        cells.append(Cell(entity.kind or "entity", entity.stop - entity.start, "entity" if entity in agreed else style))
        done = entity.stop
    return cells + [Cell("")] * (len(tags) - done)

"""Chooses what to draw of a wrong sentence: gold beside predicted labels, and the two trees."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from markupsafe import Markup

from mtls_hf.heads.comparison import ROOT, Comparison
from mtls_hf.text.entity_tags import OUTSIDE
from mtls_hf.web.arcs import Tree
from mtls_hf.web.drawing import Cell, Row, draw, entity_cells

MOST_SENTENCES = 300
MOST_WORDS = 150  # of a longer sentence, those around its first error are shown


class WrongSentence(NamedTuple):
    number: int
    line: int | None
    shown: range  # of its words
    length: int
    drawing: Markup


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
        line, shown = sentence.lines[0] if sentence.lines else None, range(span.start - start, span.stop - start)
        above, below = [self._tree(span, side) for side in range(len(self.parents))] or (None, None)
        drawing = draw(sentence.words[shown.start : shown.stop], list(self._rows(span)), above, below)
        return WrongSentence(index + 1, line, shown, stop - start, drawing)

    def _rows(self, span: range) -> Iterator[Row]:
        for head in self.heads:
            gold, found = (side[span.start : span.stop] for side in self.columns[head.columns[0]])
            if "head" in head.columns or not any(gold) or (gold == found and head is not self.heads[0]):
                continue
            name = f"{head.name}, " * (len(self.heads) > 1)
            if head.field.is_entities:
                right, guessed = ([tag or OUTSIDE for tag in side] for side in (gold, found))
                yield Row(f"{name}gold", entity_cells(right, guessed, "missed"))
                yield Row(f"{name}predicted", entity_cells(guessed, right, "wrong"))
                continue
            pairs = [(right or "", tag, bool(right) and right != tag) for right, tag in zip(gold, found, strict=True)]
            yield Row(f"{name}gold", [Cell(right, style="missed" * is_wrong) for right, _, is_wrong in pairs])
            yield Row(
                f"{name}predicted", [Cell(tag or "(split)", style="wrong" * is_wrong) for _, tag, is_wrong in pairs]
            )

    def _tree(self, span: range, side: int) -> Tree:
        """The gold one or the predicted one. An arc to a word that is not shown is left out."""
        relations, heads, styles = self.columns["deprel"], [], []
        for word in span:
            at = self.parents[side][word]
            heads.append(0 if at == ROOT else at - span.start + 1 if isinstance(at, int) and at in span else None)
            right, found = (own[word] for own in self.parents)
            names = {(own[word] or "").partition(":")[0] for own in relations}
            styles.append(("missed", "wrong")[side] * (right != "" and (right != found or len(names) > 1)))
        return Tree(
            heads, [relations[side][word] or "" for word in span], styles, ("gold tree", "predicted tree")[side]
        )

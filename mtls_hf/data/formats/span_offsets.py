"""Places spans in their text. Tools count its characters in different ways, and no export says in which."""

import unicodedata
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.render.font_archive import bundled_fonts

Counting = Callable[[str], Sequence[int]]  # for each of a tool's offsets, the place in code points, or -1

_VIRAMA = 9  # its combining class
_MISFIT, _CUT_SYLLABLE, _CUT_WORD = 10, 3, 1  # how much each speaks against a way of counting
_CLEARLY_FEWER = 0.75


class Span(NamedTuple):
    start: int
    end: int
    label: str
    text: str | None = None  # where the tool repeats it


def by_code_points(text: str) -> Sequence[int]:
    return range(len(text) + 1)


def by_utf16(text: str) -> Sequence[int]:
    """As JavaScript and doccano count, where an emoji or an Adlam letter is two."""
    return [0, *(one for end, letter in enumerate(text, 1) for one in ((-1, end) if letter > "\uffff" else (end,)))]


def _by_clusters(text: str) -> Sequence[int]:
    return [0, *accumulate(map(len, bundled_fonts().characters.clusters(text)))]


def _by_older_clusters(text: str) -> Sequence[int]:
    """Before Unicode 15.1, each consonant of an Indic conjunct began a cluster."""
    after_virama = (at for at in range(1, len(text)) if unicodedata.combining(text[at - 1]) == _VIRAMA)
    return sorted({*_by_clusters(text), *(at for at in after_virama if text[at].isalpha())})


def doccano_countings(labelled: Sequence[tuple[str, list[Span]]]) -> Sequence[Counting]:
    """A whole project may count grapheme clusters. Scripts write doccano's format too, in code points."""

    def total(countings: Sequence[Counting]) -> int:
        return sum(min(_faults(_moved(spans, way(text)), text) for way in countings) for text, spans in labelled)

    usual, clusters = (by_utf16, by_code_points), min((_by_older_clusters,), (_by_clusters,), key=total)
    return clusters if total(clusters) < _CLEARLY_FEWER * total(usual) else usual


def placed(spans: list[Span], text: str, countings: Sequence[Counting]) -> list[Span]:
    """In order, in code points and without spaces at their ends, by the first way of counting that fits best."""
    moved = min((_moved(spans, way(text)) for way in countings), key=lambda reading: _faults(reading, text))
    for given, span in zip(spans, moved, strict=True):
        if not _fits(span, text):
            found = quoted(text[max(0, given.start) : given.end])
            raise MTLSError(
                f"the span {given.start}-{given.end} ({quoted(span.label)}) does not fit the text of {len(text):,} "
                f"characters, which has {found} there. Was the text changed after it was labelled?"
            )
    trimmed = sorted({_trimmed(span, text) for span in moved})
    for first, second in pairwise(trimmed):
        if second.start < first.end:
            one, other = (f"{quoted(text[s.start : s.end])} ({quoted(s.label)})" for s in (first, second))
            raise MTLSError(f"the spans {one} and {other} overlap, but a word has one tag. Remove one of them.")
    return trimmed


def _moved(spans: list[Span], places: Sequence[int]) -> list[Span]:
    edges = ([places[edge] if 0 <= edge < len(places) else -1 for edge in span[:2]] for span in spans)
    return [span._replace(start=start, end=end) for span, (start, end) in zip(spans, edges, strict=True)]


def _faults(spans: list[Span], text: str) -> int:
    edges = (edge for span in spans for edge in span[:2] if 0 < edge < len(text))
    sides = ([unicodedata.category(letter)[0] for letter in text[edge - 1 : edge + 1]] for edge in edges)
    cuts = (_CUT_SYLLABLE if after == "M" else _CUT_WORD * ({before, after} <= {*"LMN"}) for before, after in sides)
    return sum(cuts) + _MISFIT * sum(not _fits(span, text) for span in spans)


def _fits(span: Span, text: str) -> bool:
    own = text[span.start : span.end].split()
    # Label Studio writes a line break in a span as `\n`.
    is_same = span.text is None or own in (span.text.split(), span.text.replace("\\n", " ").split())
    return 0 <= span.start < span.end and bool(own) and is_same


def _trimmed(span: Span, text: str) -> Span:
    own = text[span.start : span.end]
    return Span(span.end - len(own.lstrip()), span.start + len(own.rstrip()), span.label)

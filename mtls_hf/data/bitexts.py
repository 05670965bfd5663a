"""A text and its translation: a TSV file, `source ||| target` lines, or two files with a line for each pair."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from typing import NamedTuple

from mtls_hf.data.lines import Line, Source, display_name, open_lines, take_sample
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.fields import plain_name

logger = logging.getLogger(__name__)

Bitext = Source | Sequence[Source]

_BARS = re.compile(r"(?<!\S)\|\|\|(?!\S)")
_LINKS = re.compile(r" *(\d{1,6}[-p?]\d{1,6}( +|$))*")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_HEADERS = frozenset("id ref verse source src english en target tgt trg translation text links alignment".split())


class Pair(NamedTuple):
    source: str
    target: str
    identifier: str  # or empty
    links: str | None  # as typed, if the file has a column of them
    location: str


def bitext_files(bitext: Bitext) -> list[Source]:
    files = [bitext] if isinstance(bitext, (str, os.PathLike)) else list(bitext)
    if len(files) not in (1, 2):
        raise MTLSError(f"a bitext is one file of pairs, or two files with a line for each pair. Got {len(files)}.")
    return files


def read_bitext(bitext: Bitext) -> Iterator[Pair]:
    """An empty side or line keeps its place, except at the end."""
    files, pairs, halves = bitext_files(bitext), 0, []
    for pair in _from_two_files(*files) if len(files) == 2 else _from_one_file(files[0]):
        pairs += 1
        if not (pair.source.strip() and pair.target.strip()):
            halves.append(pair.location)
        yield pair
    if len(halves) == pairs:
        raise MTLSError(f"{display_name(files[0])} has no pair with words on both sides.")
    if halves:
        logger.warning("%d of %d pairs have an empty side, the first at %s.", len(halves), pairs, halves[0])


def _from_two_files(first: Source, second: Source) -> Iterator[Pair]:
    counts = [_count_lines(file) for file in (first, second)]
    length = max(filled for filled, _ in counts)
    if any(total < length for _, total in counts):
        raise MTLSError(
            f"{display_name(first)} has {counts[0][0]:,} lines and {display_name(second)} has {counts[1][0]:,}. Each "
            "line must stand beside its translation, with an empty line where there is none."
        )
    for source, target in islice(zip(open_lines(first), open_lines(second), strict=False), length):
        yield Pair(source.text, target.text, "", None, target.location)


def _count_lines(file: Source) -> tuple[int, int]:
    """Up to the last that has text, and in all."""
    filled = total = 0
    for total, line in enumerate(open_lines(file), 1):
        filled = filled if line.is_blank else total
    return filled, total


def _from_one_file(file: Source) -> Iterator[Pair]:
    sample, lines = take_sample(open_lines(file))
    if not (texts := [line.text for line in sample if not line.is_blank]):
        return
    has_bars = 2 * sum(bool(_BARS.search(text)) for text in texts) > len(texts)

    def cells_of(text: str) -> list[str]:
        cells = _BARS.split(text) if has_bars else list(map(_unquoted, text.split("\t")))
        while cells and not cells[-1].strip():
            cells.pop()
        return cells

    rows = list(map(cells_of, texts))
    if has_header := len(rows[0]) > 1 and sum(plain_name(cell) in _HEADERS for cell in rows[0]) >= max(
        2, len(rows[0]) - 1
    ):
        logger.info("The first line is taken for a header.")
    widths = Counter(map(len, rows))
    width = max(size for size, count in widths.items() if 3 * count >= max(widths.values()))
    has_links = width > 2 and all(_LINKS.fullmatch(row[-1]) for row in rows[has_header:][:5] if len(row) == width)
    has_identifier = width - has_links == 3
    if width - has_links not in (2, 3):
        raise next(line for line in sample if not line.is_blank).error(
            f"this file has {width} column{'s' * (width > 1)}. A bitext has a text, a tab and its translation on each "
            "line, after an optional ID. Or put ||| between them, or give two files."
        )
    blanks: list[Line] = []
    for line in lines:
        if line.is_blank:
            blanks.append(line)
        elif has_header:
            has_header, blanks = False, []
        else:
            yield from (Pair("", "", "", "" if has_links else None, blank.location) for blank in blanks)
            blanks, cells = [], cells_of(line.text)
            if len(cells) > width:
                raise line.error(f"{len(cells)} columns, but the others have {width}. Is a separator in the text?")
            if len(cells) < width - 1 - has_links and not line.text.endswith("\t"):
                raise line.error(
                    f"{quoted(line.text)} has {len(cells)} of {width} columns. Is it a title, or cut in two?"
                )
            identifier, source, target, links = islice(chain([""] * (not has_identifier), cells, repeat("")), 4)
            yield Pair(source, target, identifier.strip(), links if has_links else None, line.location)


def _unquoted(cell: str) -> str:
    """A spreadsheet quotes a cell that holds a quote. Other quotes belong to the text."""
    return found[1].replace('""', '"') if '""' in cell and (found := _QUOTED.fullmatch(cell)) else cell


def parse_links(pair: Pair, sizes: tuple[int, int]) -> tuple[set[tuple[int, int]], set[tuple[int, int]]]:
    """The sure links, and all that are possible."""
    if pair.links is None or not _LINKS.fullmatch(pair.links):
        raise MTLSError(f"{pair.location}: --gold needs a last column of links, such as 0-0 1-2 2p1.")
    found = [(int(s), sign, int(t)) for s, sign, t in re.findall(r"(\d+)(\D)(\d+)", pair.links)]
    if outside := next((link for link in found if link[0] >= sizes[0] or link[2] >= sizes[1]), None):
        raise MTLSError(
            f"{pair.location}: the link {''.join(map(str, outside))} lies outside the {sizes[0]} and {sizes[1]} words. "
            "Words are counted from 0."
        )
    return {(s, t) for s, sign, t in found if sign == "-"}, {(s, t) for s, _, t in found}

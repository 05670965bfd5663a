"""A text and its translation: a table, `source ||| target` lines, or two files with a line for each pair."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from mtls_hf.data.detect.bitext_layout import LINKS, BitextLayout, is_identifier
from mtls_hf.data.detect.foreign import refuse_foreign_format
from mtls_hf.data.lines import (
    Line,
    Source,
    as_list,
    check_can_be_read_twice,
    open_lines,
    refuse_stray_returns,
    take_sample,
)
from mtls_hf.errors import MTLSError
from mtls_hf.files import display_name

logger = logging.getLogger(__name__)

Bitext = Source | Sequence[Source]

_RANGE = "<range>"  # in the eBible corpus, a verse that is translated together with the one above


class Pair(NamedTuple):
    source: str
    target: str
    identifier: str  # or empty
    links: str | None  # as typed, if the file has a column of them
    location: str


def bitext_files(bitext: Bitext) -> list[Source]:
    files = as_list(bitext)
    if len(files) not in (1, 2):
        raise MTLSError(f"a bitext is one file of pairs, or two files with a line for each pair. Got {len(files)}.")
    return files


def read_bitext(bitext: Bitext) -> Iterator[Pair]:
    """An empty side or line keeps its place, except at the end."""
    files, pairs, ranges, halves = bitext_files(bitext), 0, 0, []
    for pair, *parts in _verse_ranges(_from_two_files(*files) if len(files) == 2 else _from_one_file(files[0])):
        if parts:
            sides = zip(*(one[:2] for one in (pair, *parts)), strict=True)
            source, target = (" ".join(filter(str.strip, side)) for side in sides)
            pair, ranges = pair._replace(source=source, target=target), ranges + len(parts)
        pairs += 1
        if not (pair.source.strip() and pair.target.strip()):
            halves.append(pair.location)
        yield pair
        yield from (part._replace(source="", target="") for part in parts)
    if len(halves) == pairs:
        raise MTLSError(f"{display_name(files[0])} has no pair with words on both sides.")
    if halves:
        logger.warning("%d of %d pairs have an empty side, the first at %s.", len(halves), pairs, halves[0])
    if ranges:
        logger.info("%d verses are marked %s, and are joined to the one above on both sides.", ranges, _RANGE)


def _verse_ranges(pairs: Iterator[Pair]) -> Iterator[list[Pair]]:
    """Each pair with those that continue it, which lose their mark."""
    group: list[Pair] = []
    for pair in pairs:
        marked = [side for side in ("source", "target") if getattr(pair, side).strip() == _RANGE]
        if group and not marked:
            yield group
            group = []
        group.append(Pair(**pair._asdict() | dict.fromkeys(marked, "")) if marked else pair)
    if group:
        yield group


def _lines(file: Source) -> Iterator[Line]:
    return refuse_stray_returns(refuse_foreign_format(open_lines(file)))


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
    check_can_be_read_twice(file)
    filled = total = numbered = 0
    for total, line in enumerate(_lines(file), 1):
        filled = filled if line.is_blank else total
        numbered += "\t" in line.text.strip() and is_identifier(line.text.partition("\t")[0])
    if 2 * numbered > filled:
        raise MTLSError(f"{display_name(file)} has IDs before its texts. Remove them, or join the two files by them.")
    return filled, total


def _from_one_file(file: Source) -> Iterator[Pair]:
    sample, lines = take_sample(_lines(file))
    if all(line.is_blank for line in sample):
        return
    layout, blanks = BitextLayout(sample), list[Pair]()
    for line, cells in layout.rows(lines):
        if line.number < layout.first_line:
            continue
        pair = Pair(*layout.parts(line, cells), line.location)
        if any(map(str.strip, cells)):
            yield from (*blanks, pair)
            blanks = []
        else:
            blanks.append(pair)


def parse_links(pair: Pair, sizes: tuple[int, int]) -> tuple[set[tuple[int, int]], set[tuple[int, int]]]:
    """The sure links, and all that are possible."""
    if pair.links is None or not LINKS.fullmatch(pair.links):
        raise MTLSError(f"{pair.location}: --gold needs a last column of links, such as 0-0 1-2 2p1.")
    found = [(int(s), sign, int(t)) for s, sign, t in re.findall(r"(\d+)(\D)(\d+)", pair.links)]
    if outside := next((link for link in found if link[0] >= sizes[0] or link[2] >= sizes[1]), None):
        raise MTLSError(
            f"{pair.location}: the link {''.join(map(str, outside))} lies outside the {sizes[0]} and {sizes[1]} words. "
            "Words are counted from 0."
        )
    return {(s, t) for s, sign, t in found if sign == "-"}, {(s, t) for s, _, t in found}

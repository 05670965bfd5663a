"""A text and its translation: a TSV file, `source ||| target` lines, or two files with a line for each pair."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import NamedTuple

from mtls_hf.data.lines import Line, Source, as_list, check_can_be_read_twice, display_name, open_lines, take_sample
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.fields import plain_name

logger = logging.getLogger(__name__)

Bitext = Source | Sequence[Source]

_BARS = re.compile(r"(?<!\S)\|\|\|(?!\S)")
_LINKS = re.compile(r" *(\d{1,6}[-p?]\d{1,6}( +|$))*")
_NUMBER = re.compile(r"(\d )?([A-Z][a-z]{1,20}\.? (?=\d+[:.]\d))?[\w.:/#-]{0,60}\d[a-z]?", re.ASCII)
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_HEADERS = frozenset("id ref verse source src english en target tgt trg translation text links alignment".split())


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
    check_can_be_read_twice(file)
    filled = total = numbered = 0
    for total, line in enumerate(open_lines(file), 1):
        filled = filled if line.is_blank else total
        numbered += "\t" in line.text.strip() and _is_number(line.text.partition("\t")[0])
    if 2 * numbered > filled:
        raise MTLSError(f"{display_name(file)} has IDs before its texts. Remove them, or join the two files by them.")
    return filled, total


class _Layout:
    """The columns of a file, by its first lines."""

    def __init__(self, lines: list[Line]) -> None:
        self._has_bars = 2 * sum(bool(_BARS.search(line.text)) for line in lines) > len(lines)
        cells = [cell for line in lines for cell in line.text.split("\t") if "," in cell or '"' in cell]
        self._is_quoted = all(map(_QUOTED.fullmatch, cells))  # by a spreadsheet
        rows = [self.cells(line) for line in lines]
        names = [plain_name(cell) for cell in rows[0] if cell.strip()]
        self.has_header = sum(name in _HEADERS for name in names) >= max(2, len(names) - 1)
        rows = rows[self.has_header :] or rows
        widths = Counter(map(len, rows))
        self.width = max(size for size, count in widths.items() if 3 * count >= max(widths.values()))
        columns = [[row[at] for row in rows if row[at : at + 1] and row[at].strip()] for at in range(self.width)]
        while len(columns) > 2 + _most(_is_number, columns[0]) and not columns[-1]:
            columns.pop()
        self.width = len(columns)
        self.has_links = self.width > 2 and _most(_LINKS.fullmatch, columns[-1])
        texts = columns[: self.width - self.has_links]
        self.has_identifier = len(texts) == 3 and not _most(lambda cell: " " in cell and not _is_number(cell), texts[0])
        if len(texts) != 2 + self.has_identifier or any(_most(_is_number, own) for own in texts[self.has_identifier :]):
            raise lines[0].error(
                f"this file has {self.width} column{'s' * (self.width > 1)}, but not those of a bitext: an optional "
                "ID, a text and its translation, with tabs between. Or put ||| between the two, or give two files."
            )

    def cells(self, line: Line) -> list[str]:
        return _BARS.split(line.text) if self._has_bars else list(map(self._unquoted, line.text.split("\t")))

    def _unquoted(self, cell: str) -> str:
        found = _QUOTED.fullmatch(cell) if self._is_quoted or '""' in cell else None
        return found[1].replace('""', '"') if found else cell

    def pair(self, line: Line) -> Pair:
        """An editor may have trimmed the tab before an empty last side."""
        cells = [""] * self.width if line.is_blank else self.cells(line)
        if "".join(cells[self.width :]).strip():
            raise line.error(f"{len(cells)} columns, but the others have {self.width}. Is a separator in the text?")
        if len(cells) < self.width - 1 - self.has_links:
            raise line.error(f"{quoted(line.text)} has {len(cells)} of {self.width} columns. Is it a title, or cut?")
        identifier, source, target, links = islice(chain([""] * (not self.has_identifier), cells, repeat("")), 4)
        return Pair(source, target, identifier.strip(), links if self.has_links else None, line.location)


def _most(test: Callable[[str], object], cells: list[str]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def _is_number(cell: str) -> bool:
    """Or a reference, such as `JOH.3.16` or `1 John 3:16`."""
    return bool(_NUMBER.fullmatch(cell.strip()))


def _from_one_file(file: Source) -> Iterator[Pair]:
    sample, lines = take_sample(open_lines(file))
    if not (sample := [line for line in sample if not line.is_blank]):
        return
    layout, blanks = _Layout(sample), list[Line]()
    for line in lines:
        if line.is_blank:
            blanks.append(line)
        elif layout.has_header and line is sample[0]:
            logger.info("The first line is taken for a header.")
            blanks = []
        else:
            yield from map(layout.pair, (*blanks, line))
            blanks = []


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

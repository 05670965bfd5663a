"""Tells text that was wrapped to a width from text that has a sentence or a paragraph on each line."""

from collections.abc import Iterator
from itertools import chain, pairwise
from statistics import median_high
from typing import NamedTuple

from mtls_hf.errors import MTLSError, quoted, warn_once
from mtls_hf.split.sentences import STOP_IN_TEXT
from mtls_hf.text.characters import Characters, nfc
from mtls_hf.text.format_names import LINE_KINDS
from mtls_hf.text.limits import MAX_LINE_CHARACTERS
from mtls_hf.text.word_boundaries import is_unspaced

LONG_PARAGRAPH = 20_000  # characters, after which one is ended at the next line that ends with a stop
_SAMPLE_LINES = 200
_WIDTHS = range(20, 200)
_FULL_SHARE, _OVERFULL_SHARE = 0.85, 1.3  # of the usual line, since letters in print are not all as wide
_LEAST_FULL_BREAKS = 0.75
_FEWEST_BREAKS_TO_DOUBT, _MANY_BREAKS = 5, 12


class RawLine(NamedTuple):
    text: str  # with its ending
    location: str
    pauses: bool = False  # nothing more has come through the pipe yet


class Wrapping(NamedTuple):
    width: float  # 0 if every line goes on in the next
    characters: Characters

    def joins(self, line: str, following: str) -> bool:
        """Whether the next word went to a new line for lack of room."""
        line, words = nfc(line).rstrip(), nfc(following).split(maxsplit=1)
        if not line or not words:
            return False
        needed = 1 if is_unspaced(words[0][0], self.characters) else len(words[0])
        return len(line) + 1 + needed > _FULL_SHARE * self.width

    def goes_on(self, size: int, line: str, following: str) -> bool:
        """Whether a paragraph of so many characters, whose last is `line`, takes in the next."""
        is_long = size > LONG_PARAGRAPH and _ends_with_stop(line)
        return self.joins(line, following) and not is_long and size + len(following) < MAX_LINE_CHARACTERS

    def separator(self, line: str, following: str) -> str:
        """What stood where the line was broken."""
        end, start = line.rstrip()[-2:], following.lstrip()[0]
        is_hyphenated = end[0].isalpha() and end[-1] in "-‐\N{SOFT HYPHEN}"
        has_no_spaces = any(is_unspaced(letter, self.characters) for letter in end) and not start.isascii()
        return "" if is_hyphenated or has_no_spaces else " "


def find_wrapping(
    lines: Iterator[RawLine], characters: Characters, kind: str | None
) -> tuple[Wrapping | None, Iterator[RawLine]]:
    """Nothing if each line stands alone, and all the lines again. The first ones decide, however slowly they come."""
    if kind is not None:
        if kind not in LINE_KINDS:
            raise MTLSError(f"--lines takes {' or '.join(LINE_KINDS)}, not {quoted(str(kind))}.")
        return Wrapping(0, characters) if kind == "wrapped" else None, lines
    sample, size = [], 0
    for line in lines:
        sample.append(line)
        size += len(line.text.rstrip("\r\n"))
        if len(sample) == _SAMPLE_LINES or size > LONG_PARAGRAPH:
            break
        if line.pauses:
            warn_once("Waiting for more text. For an answer to each line at once, give predict --lines sentences.")
    return _by_looks([nfc(line.text).rstrip() for line in sample], characters), chain(sample, lines)


def _by_looks(texts: list[str], characters: Characters) -> Wrapping | None:
    breaks = [(line, following) for line, following in pairwise(texts) if line and following]
    unfinished = [pair for pair in breaks if not _ends_with_stop(pair[0])]
    if not unfinished or 2 * len(unfinished) < len(breaks):
        return None
    wrapping = Wrapping(median_high(len(line) for line, _ in unfinished), characters)
    full = [pair for pair in unfinished if wrapping.joins(*pair) and len(pair[0]) < _OVERFULL_SHARE * wrapping.width]
    if wrapping.width not in _WIDTHS or len(full) < _LEAST_FULL_BREAKS * len(unfinished):
        return None
    if _sentences_cross_lines(texts, full):
        return wrapping
    if len(full) >= _FEWEST_BREAKS_TO_DOUBT:
        warn_once(
            "The lines are of even length, but it is unclear whether sentences run across them. Each line is read "
            "alone. --lines wrapped joins them, and --lines sentences confirms this."
        )
    return None


def _ends_with_stop(line: str) -> bool:
    line = line.rstrip()
    return any(stop.end() == len(line) for stop in STOP_IN_TEXT.finditer(line, max(0, len(line) - 10)))


def _sentences_cross_lines(texts: list[str], breaks: list[tuple[str, str]]) -> bool:
    """Lines of even length are not enough, since a list or a poem has those too."""
    last_lines = [line for line, following in pairwise([*texts, ""]) if line and not following]
    if len(breaks) < _MANY_BREAKS and not any(map(_ends_with_stop, last_lines)):
        return False
    starts = [following.lstrip()[0] for _, following in breaks]
    if all(map(str.isupper, starts)):
        return False
    inner_stops = sum(not _ends_with_stop(line) and STOP_IN_TEXT.search(line) is not None for line in texts)
    opens_with_capital = next(text for text in texts if text).lstrip()[0].isupper()
    goes_on_small = opens_with_capital and 2 * sum(map(str.islower, starts)) > len(starts)
    return goes_on_small or (len(breaks) > 1 and 8 * inner_stops >= len(breaks))

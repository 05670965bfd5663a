"""Cuts a text into what is split as one: its lines or, if they were wrapped, its paragraphs."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mtls_hf.split.wrapping import LONG_PARAGRAPH, RawLine, find_wrapping
from mtls_hf.text.characters import Characters
from mtls_hf.text.word_boundaries import Token, Word

_LINE = re.compile(r"(?=[\s\S])[^\r\n]*(?:\r?\r\n|\r|\n)?")  # as a file's lines end


@dataclass
class Paragraph:
    """A line that has text, or wrapped lines that were joined."""

    text: str
    source: str  # as it was written, with the whitespace up to the next, so that these add up to the whole text
    location: str = ""  # such as "notes.txt, line 3"
    start: int = 0  # of `source` in the whole text
    is_new: bool = False  # the text shows that a paragraph starts here, as a blank line does
    pauses: bool = False  # nothing more has come through the pipe yet
    record: dict[str, Any] | None = None  # if the text is that of a JSON record
    joints: list[int] = field(default_factory=list)  # where in `text` each line but the first begins
    shifts: list[int] = field(default_factory=lambda: [0])  # how much later each line lies in `source`
    place: dict[str, Any] = field(default_factory=dict, compare=False)  # in its file, such as its row or its line
    is_cited: bool = False  # it is from a document, so each of its sentences is written with its place

    def in_source(self, start: int, end: int) -> tuple[int, int]:
        """Where a span of `text` was written."""
        return start + self.shifts[bisect_right(self.joints, start)], end + self.shifts[bisect_left(self.joints, end)]

    def placed(self, tokens: list[Token]) -> list[Token]:
        """With offsets into the whole text."""
        if not (self.start or self.joints or self.shifts[0]):
            return tokens
        return moved(tokens, lambda *span: (self.start + offset for offset in self.in_source(*span)))


def moved(tokens: Sequence[Token], move: Callable[[int, int], Iterable[int]]) -> list[Token]:
    return [
        Token._make([*move(start, end), tuple(Word(word, *move(*span)) for word, *span in words)])
        for start, end, words in tokens
    ]


def paragraphs_of(text: str, characters: Characters, kind: str | None = None) -> Iterator[Paragraph]:
    lines = (RawLine(line, f"line {number}") for number, line in enumerate(_LINE.findall(text), 1))
    return join_lines(lines, characters, kind)


def join_lines(lines: Iterator[RawLine], characters: Characters, kind: str | None = None) -> Iterator[Paragraph]:
    """`kind` is the user's word on the lines. A paragraph is held until the next shows what follows it.

    Only with a `kind` can a program be waiting for each answer, so only then does a pause in a pipe end one.
    """
    wrapping, lines = find_wrapping(lines, characters, kind)
    held: Paragraph | None = None
    parts: list[str] = []  # of its text
    written: list[str] = []  # of its source
    last, size, start, read, is_new = "", 0, 0, 0, True

    def finished(paragraph: Paragraph) -> Paragraph:
        nonlocal start
        paragraph.text, paragraph.source = "".join(parts), "".join(written)
        start += len(paragraph.source)
        written.clear()
        return paragraph

    for raw, location, pauses in lines:
        line = raw.rstrip("\r\n")
        own = line.lstrip()
        indent = len(line) - len(own)
        written.append(raw[:indent])
        if not own:
            is_new = True
        elif held and wrapping and wrapping.goes_on(size, last, line):
            before = parts.pop()
            parts += [before.rstrip() + wrapping.separator(last, line), own]
            held.joints.append(size := size - len(before) + len(parts[-2]))
            held.shifts.append(read + indent - start - size)
            size += len(own)
        else:
            if held:
                yield finished(held)
            is_new = is_new or bool(wrapping and size <= LONG_PARAGRAPH)
            held = Paragraph("", "", location, start, is_new, shifts=[read - start])
            parts, size, is_new = [line], len(line), False
        written.append(raw[indent:])
        last, read = line, read + len(raw)
        if held and kind and pauses and not (wrapping and own):
            held.pauses = True
            yield finished(held)
            held = None
    if held:
        yield finished(held)

"""Builds paragraphs from the pieces of text that a walk through markup finds."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from mtls_hf.data.documents.passages import Passage, Place, Wishes
from mtls_hf.split.wrapping import Wrapping

# Marks that are added like text. Each overrules the white space around it, and the marks after it in this list.
GLUE = "\0"  # the word goes on, and loses the hyphen that ended its line
JOIN = "\x1c"  # no space
BREAK = "\N{LINE SEPARATOR}"
SPACE = "\v"  # unlike a line break in the file, it parts words in every script
EDGE = "\x1f"  # of a marked word. Two of them part words, as a space does

_BLANK = f" \t\r\n\f{GLUE}{JOIN}{BREAK}{SPACE}{EDGE}"
_GAP = re.compile(rf"[{_BLANK}]{{2,}}|[{_BLANK[1:]}]")
_GLUED_HYPHEN = re.compile(rf"[-‐¬⸗](?=[ \t\r\n{SPACE}{EDGE}]*+{GLUE})")


class Gatherer:
    def __init__(self, wishes: Wishes) -> None:
        self._wrapping = Wrapping(0, wishes.characters)
        self._paragraphs: list[tuple[list[str], Place]] = []
        self._open: list[str] | None = None
        self._places: list[Place] = [{}]

    def add(self, text: str | None) -> None:
        if text and self._open is not None:
            self._open.append(text)
        elif text and text.strip(_BLANK):
            self._open = [text]
            self._paragraphs.append((self._open, self._places[-1]))

    def begin(self, place: Place) -> None:
        """A block, which ends any paragraph. Without an ID of its own, it has that of the block around it."""
        outer = self._places[-1]
        self._places.append(place | {"id": outer["id"]} if "id" in outer and "id" not in place else place)
        self._open = None

    def end(self) -> None:
        self._places.pop()
        self._open = None

    @contextmanager
    def aside(self, place: Place) -> Iterator[None]:
        """Such as a note, which comes after the paragraph that it interrupts."""
        interrupted = self._open
        self.begin(place)
        yield
        self.end()
        self._open = interrupted

    def passages(self) -> Iterator[Passage]:
        texts = ((self._joined(parts), place) for parts, place in self._paragraphs)
        for number, (text, place) in enumerate((one for one in texts if one[0]), 1):
            yield Passage(text, {"paragraph": number, **place})

    def _joined(self, parts: list[str]) -> str:
        text = "".join(parts).replace("\N{SOFT HYPHEN}", "").strip(_BLANK)
        return _GAP.sub(self._closed, _GLUED_HYPHEN.sub("", text) if GLUE in text else text).strip()

    def _closed(self, match: re.Match[str]) -> str:
        gap, (start, end) = match[0], match.span()
        if GLUE in gap or JOIN in gap:
            return ""
        if BREAK in gap:
            return "\n"
        if gap == EDGE:
            return ""
        before, after = match.string[max(0, start - 2) : start].strip(), match.string[end].strip()
        is_wrapped = "\n" in gap and SPACE not in gap and gap.count(EDGE) < 2 and before and after
        return self._wrapping.separator(before, after) if is_wrapped else " "

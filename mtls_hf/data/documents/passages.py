"""What every kind of document yields."""

import re
from typing import Any, NamedTuple

from mtls_hf.errors import as_text
from mtls_hf.text.characters import Characters

Place = dict[str, str | int]  # such as {"sheet": "Answers", "row": 3, "id": "a7"}

_IN_LOCATION = ("sheet", "row", "paragraph", "line")
_LOCATION = re.compile(
    r"(?P<file>.*?)(, sheet (?P<sheet>.+?))?"
    r"(, row (?P<row>\d+))?(, paragraph (?P<paragraph>\d+))?(, line (?P<line>\d+))?"
)


def place_of(location: str) -> Place:
    """The parts of one such as "notes.txt, line 3"."""
    parts = match.groupdict() if (match := _LOCATION.fullmatch(location)) else {}
    return {key: part if key in ("file", "sheet") else int(part) for key, part in parts.items() if part}


class Passage(NamedTuple):
    """A paragraph or a cell."""

    text: str
    place: Place
    record: dict[str, Any] | None = None  # the rest of a cell's row
    pauses: bool = False  # nothing more has come through the pipe yet

    def location(self, file: str) -> str:
        """Such as "notes.csv, row 3"."""
        keys = (key for key in _IN_LOCATION if key in self.place and not (key == "line" and "row" in self.place))
        return ", ".join([file, *(as_text(" ".join(f"{key} {self.place[key]}".split())) for key in keys)])


class Wishes(NamedTuple):
    """How the user wants a document read."""

    characters: Characters
    text_column: str | int | None = None
    joins_lines: bool = False  # so that a sentence may run across verse lines and line breaks
    parts_words: bool = False  # a space goes around every element that marks a word

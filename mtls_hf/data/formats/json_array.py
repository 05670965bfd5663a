"""Cuts a JSON array into its items as it is read, so that each can be treated like a line of JSON Lines."""

import json
import re
from collections.abc import Iterator

from mtls_hf.data.lines import Line
from mtls_hf.errors import quoted
from mtls_hf.text.limits import MAX_LINE_CHARACTERS

# Numbers stay as they were typed, whether they are words or tags.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
_GAP = re.compile(r"[\s,\[\]\ufeff]*")
_LINE_BREAK = re.compile(r"\r\n?|\n")


def array_items(lines: Iterator[Line]) -> Iterator[Line | str]:
    """Each object as a line, which may hold line breaks, and as strings the brackets, commas and spaces between."""
    place = next(lines)  # where the unused text starts
    text, position, depth = place.raw, 0, 0
    while True:
        start = gap.end() if (gap := _GAP.match(text, position)) else position
        if between := text[position:start]:
            yield between
            depth += between.count("[") - between.count("]")
            place, position = _after(place, between), start
        try:
            end = DECODER.raw_decode(text, position)[1]
        except (json.JSONDecodeError, RecursionError):
            text, position = text[position:], 0
            more = _read_more(lines, len(text)) if len(text) <= MAX_LINE_CHARACTERS else ""
            if not more:
                break
            text += more
        else:
            yield place._replace(mark="", text=text[position:end], ending="")
            place, position = _after(place, text[position:end]), end
    if text:
        raise place.error(
            f"{quoted(text)} is not a whole JSON object of at most {MAX_LINE_CHARACTERS:,} characters. "
            "Is a quote, a comma or a bracket missing?"
        )
    if depth:
        raise place.error("the JSON array does not end. Was the file cut off?")


def _read_more(lines: Iterator[Line], characters: int) -> str:
    """At least as much again, so that a long object is not parsed once for each of its lines."""
    more = []
    for line in lines:
        more.append(line.raw)
        characters -= len(more[-1])
        if characters < 0 or line.pauses:
            break
    return "".join(more)


def _after(place: Line, text: str) -> Line:
    return place._replace(number=place.number + len(_LINE_BREAK.findall(text)))

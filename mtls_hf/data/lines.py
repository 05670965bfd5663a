"""Turns a file, a gzip file or standard input into numbered lines of bounded length."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TextIO

from mtls_hf.errors import MTLSError
from mtls_hf.text.limits import MAX_LINE_CHARACTERS, MAX_SENTENCE_WORDS, check_text

Source = str | os.PathLike[str]

MAX_WORDLESS_LINES = MAX_SENTENCE_WORDS
LOOK_AHEAD_LINES = 100
BYTE_ORDER_MARK = "\ufeff"
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


class Line(NamedTuple):
    file: str
    number: int
    mark: str  # the byte-order mark, kept so that the file can be written back
    text: str
    ending: str

    @property
    def raw(self) -> str:
        return self.mark + self.text + self.ending

    @property
    def is_blank(self) -> bool:
        return not self.text.strip()

    @property
    def location(self) -> str:
        return f"{self.file}, line {self.number}"

    def error(self, problem: object) -> MTLSError:
        return MTLSError(f"{self.location}: {problem}")


def display_name(source: Source | None) -> str:
    name = "standard input" if source is None else os.fspath(source)
    return name if name.isprintable() else repr(name)


def open_lines(source: Source | None) -> Iterator[Line]:
    """Only LF, CRLF and CR end a line. `None` is standard input."""
    name = display_name(source)
    try:
        with _open_text(source) as stream:
            yield from _checked_lines(stream, name)
    except (FileNotFoundError, NotADirectoryError):
        raise MTLSError(f"{name}: no such file.") from None
    except IsADirectoryError:
        raise MTLSError(f"{name} is a folder. Name a file in it.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise MTLSError(f"{name} is damaged, cut off or not a gzip file. Copy or download it again.") from None
    except OSError as error:
        raise MTLSError(f"{name} cannot be read: {error.strerror}.") from None


def look_ahead(lines: Iterator[Line], count: int = LOOK_AHEAD_LINES) -> tuple[list[Line], Iterator[Line]]:
    """The lines up to the `count`th that is not blank, and all the lines again from the start."""
    head, characters = [], 0
    for line in lines:
        head.append(line)
        count -= not line.is_blank
        characters += len(line.text) + 1
        if not count or characters > MAX_LINE_CHARACTERS:
            break
    return head, chain(head, lines)


@contextmanager
def _open_text(source: Source | None) -> Iterator[TextIO]:
    # Bytes that are not UTF-8 pass as surrogates, so that the message can name their line.
    if source is None:
        stream = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8", errors="surrogateescape", newline="")
        try:
            yield stream
        finally:
            stream.detach()
    else:
        opener = gzip.open if Path(source).suffix.lower() == ".gz" else open
        with opener(source, "rt", encoding="utf-8", errors="surrogateescape", newline="") as file:
            yield file


def _raw_lines(stream: TextIO) -> Iterator[str]:
    limit = MAX_LINE_CHARACTERS + 3  # room for a byte-order mark and CRLF
    raw = stream.readline(limit)
    while raw:
        following = stream.readline(limit) if raw.endswith("\r") else None
        # Python's `csv` on Windows ends a row with CR CR LF, which must not make each word a sentence.
        if following == "\r\n":
            raw, following = raw + following, None
        yield raw
        raw = stream.readline(limit) if following is None else following


def _checked_lines(stream: TextIO, name: str) -> Iterator[Line]:
    blank_lines = 0
    for number, raw in enumerate(_raw_lines(stream), 1):
        mark = BYTE_ORDER_MARK if number == 1 and raw.startswith(BYTE_ORDER_MARK) else ""
        text = raw.rstrip("\r\n")
        line = Line(name, number, mark, text[len(mark) :], raw[len(text) :])
        # Latin text in UTF-16 without a byte-order mark is valid UTF-8, with every other byte zero.
        if _UNDECODED_BYTE.search(text) or (number == 1 and text.count("\0") > max(1, len(text) // 3)):
            raise line.error('this is not UTF-8 text. Save the file as UTF-8 (in a spreadsheet, as "CSV UTF-8").')
        try:
            check_text(line.text)
        except MTLSError as error:
            raise line.error(error) from None
        blank_lines = blank_lines + 1 if line.is_blank else 0
        if blank_lines > MAX_WORDLESS_LINES:
            raise line.error(f"more than {MAX_WORDLESS_LINES:,} blank lines in a row. Remove them.")
        yield line

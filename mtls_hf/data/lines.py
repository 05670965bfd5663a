"""Turns a file, a gzip file or standard input into numbered lines of bounded length."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO, cast

from mtls_hf.data.detect.signatures import refuse_unread_kind
from mtls_hf.data.pipes import Pipe
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import display_name
from mtls_hf.text.limits import MAX_LINE_CHARACTERS, MAX_SENTENCE_WORDS, check_text

Source = str | os.PathLike[str]

MAX_WORDLESS_LINES = MAX_SENTENCE_WORDS
LOOK_AHEAD_LINES = 100
BYTE_ORDER_MARK = "\ufeff"
METADATA = re.compile(r"#\s*[\w.]+( \w+)? = [^\t]*\s*$")  # such as `# sent_id = 1`
JSON_ARRAY = re.compile(r'\s*\[\s*(\{\s*("|$)|\]?\s*$)')
_PREAMBLE = re.compile(r'\s*$|#(?!\S*\t\S+$)|<[^\t]*$|"?-DOCSTART-')  # what may stand before a first sentence
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


class Line(NamedTuple):
    file: str
    number: int
    mark: str  # the byte-order mark, kept so that the file can be written back
    text: str
    ending: str
    pauses: bool = False  # nothing more has come through the pipe yet. That may hurry an answer, but not change it
    unit: str = "line"  # a dataset has rows
    is_piped: bool = False  # so its writer may wait for an answer before it sends the next sentence

    @property
    def raw(self) -> str:
        return self.mark + self.text + self.ending

    @property
    def is_blank(self) -> bool:
        return not self.text.strip()

    @property
    def location(self) -> str:
        return f"{self.file}, {self.unit} {self.number}"

    def error(self, problem: object) -> MTLSError:
        return MTLSError(f"{self.location}: {problem}")


def as_list(sources: Source | Iterable[Any]) -> list[Any]:
    """For an argument that is one path or several things."""
    return [sources] if isinstance(sources, (str, os.PathLike)) else list(sources)


def open_lines(source: Source | None, *, notice_pauses: bool = False, is_json: bool = False) -> Iterator[Line]:
    """Only LF, CRLF and CR end a line. `None` is standard input.

    A JSON array is often one very long line, which comes in pieces.
    """
    with opened(source) as binary:
        pipe = Pipe(binary) if notice_pauses and not binary.seekable() else None
        # Bytes that are not UTF-8 pass as surrogates, so that the message can name their line.
        stream = io.TextIOWrapper(cast(BinaryIO, pipe or binary), "utf-8", "surrogateescape", newline="")
        try:
            yield from _checked_lines(stream, display_name(source), pipe, is_json)
        finally:
            stream.detach()  # or it would close standard input


@contextmanager
def opened(source: Source | None) -> Iterator[io.BufferedIOBase]:
    """Its bytes, unpacked if it is a gzip file. A failure to read them names the file."""
    name = display_name(source)
    try:
        with _open_bytes(source) as binary:
            yield binary
    except (FileNotFoundError, NotADirectoryError):
        raise MTLSError(f"{name}: no such file.") from None
    except IsADirectoryError:
        raise MTLSError(f"{name} is a folder. Name a file in it.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise MTLSError(f"{name} is damaged, cut off or not a gzip file. Copy or download it again.") from None
    except OSError as error:
        raise MTLSError(f"{name} cannot be read: {error.strerror}.") from None


def check_can_be_read_twice(source: Source) -> None:
    if Path(source).is_fifo() or Path(source).is_char_device():
        raise MTLSError(f"{display_name(source)} is a pipe, but it must be read twice. Save it as a file first.")


def refuse_stray_returns(lines: Iterator[Line]) -> Iterator[Line]:
    """Where a line's number matters, a carriage return inside a line must not make two of it."""
    first_return, has_line_feed = None, False
    for line in lines:
        first_return = first_return or (line if line.ending == "\r" else None)
        has_line_feed = has_line_feed or line.ending.endswith("\n")
        if first_return and has_line_feed:
            raise first_return.error(
                f"a carriage return follows {quoted(first_return.text)} inside this line. Remove it."
            )
        yield line


def look_ahead(
    lines: Iterator[Line],
    count: int = LOOK_AHEAD_LINES,
    characters: int = MAX_LINE_CHARACTERS,
    ends_sentence: Callable[[Line], bool] = lambda line: line.is_blank,
) -> tuple[list[Line], Iterator[Line]]:
    """The lines up to the `count`th that is not blank, and all the lines again from the start.

    Of a pipe, only the first sentence: the writer may be waiting, and how fast it writes must change nothing.
    """
    head, has_content = [], False
    for line in lines:
        head.append(line)
        count -= not line.is_blank
        characters -= len(line.text) + 1
        has_content = has_content or not _PREAMBLE.match(line.text)
        if not count or characters < 0 or (line.is_piped and has_content and ends_sentence(line)):
            break
    return head, chain(head, lines)


# Far enough to tell what a column holds: a hundred words may well have no entity.
take_sample = partial(look_ahead, count=2_000, characters=300_000)


def _open_bytes(source: Source | None) -> AbstractContextManager[io.BufferedIOBase]:
    if source is None:
        return nullcontext(cast(io.BufferedIOBase, sys.stdin.buffer))
    return gzip.open(source) if Path(source).suffix.lower() == ".gz" else Path(source).open("rb")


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


def _checked_lines(stream: TextIO, name: str, pipe: Pipe | None, is_json: bool) -> Iterator[Line]:
    number, blank_lines, is_array = 1, 0, False
    for index, raw in enumerate(_raw_lines(stream)):
        mark = BYTE_ORDER_MARK if index == 0 and raw.startswith(BYTE_ORDER_MARK) else ""
        text = raw.rstrip("\r\n")
        pauses = pipe is not None and pipe.pauses_after(raw)
        line = Line(name, number, mark, text[len(mark) :], raw[len(text) :], pauses, is_piped=bool(pipe))
        if index == 0:
            refuse_unread_kind(raw[:20].encode(errors="surrogateescape"), name)
            is_array = is_json and not line.is_blank and bool(JSON_ARRAY.match(line.text))
        # Latin text in UTF-16 without a byte-order mark is valid UTF-8, with every other byte zero.
        if _UNDECODED_BYTE.search(text) or (index == 0 and text.count("\0") > max(1, len(text) // 3)):
            raise line.error('this is not UTF-8 text. Save the file as UTF-8 (in a spreadsheet, as "CSV UTF-8").')
        try:
            if not is_array:  # whose sentences are checked one by one
                check_text(line.text)
        except MTLSError as error:
            raise line.error(error) from None
        blank_lines = blank_lines + 1 if line.is_blank else 0
        if blank_lines > MAX_WORDLESS_LINES:
            raise line.error(f"more than {MAX_WORDLESS_LINES:,} blank lines in a row. Remove them.")
        yield line
        number += bool(line.ending)

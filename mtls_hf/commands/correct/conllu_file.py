"""A CoNLL-U file as a list of sentences. Each change replaces the file at once, and in one step."""

import getpass
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import xxhash
from filelock import FileLock

from mtls_hf.data.entry import Entry, LineError
from mtls_hf.errors import MTLSError
from mtls_hf.files import PathLike, checksum, display_name

_SENTENCE_END = re.compile(rb"\n(?:[ \t\r]*\n)+")
_ROW = re.compile(rb"^(?!\xef\xbb\xbf)[ \t]*[^#\s]|\A\xef\xbb\xbf[^#\s]", re.MULTILINE)


class ConflictError(MTLSError):
    """The sentence is no longer the one that a change was meant for."""

    def __init__(self) -> None:
        super().__init__("This sentence was changed in another tab or program. Here it is as it is now.")


class ConlluFile:
    """`chunks` holds the bytes of each sentence, with the blank lines after it. They add up to the file."""

    def __init__(self, path: PathLike) -> None:
        self.path, self.name = Path(path).resolve(), display_name(path)  # a link stays a link
        self.chunks: list[bytes] = []
        self._state: object = None
        self._checksum = ""
        # Two servers may have the same file open. Their lock stays out of the user's folder.
        key = xxhash.xxh3_64_hexdigest(os.fsencode(f"{_user()}:{self.path}"))
        self._lock = FileLock(Path(tempfile.gettempdir(), f"mtls-hf-{key}.lock"))
        self.refresh()

    def refresh(self) -> None:
        """Reads it again if another program has written to it."""
        try:
            if (state := self._current_state()) == self._state:
                return
            data = self.path.read_bytes()
        except OSError as error:
            raise MTLSError(f"{self.name} cannot be read: {error.strerror}.") from None
        if not (chunks := _split(data)):
            hint = " Its lines end in a carriage return alone: save it with LF or CRLF." * (
                b"\n" not in data and b"\r" in data
            )
            raise MTLSError(f"{self.name} has no sentences.{hint}")
        self.chunks, self._state, self._checksum = chunks, state, xxhash.xxh3_128_hexdigest(data)

    def entry(self, index: int) -> Entry:
        chunk = self.chunks[index]
        try:
            return Entry.parse(chunk.decode())
        except UnicodeDecodeError as error:
            line, problem = chunk.count(b"\n", 0, error.start), "this is not UTF-8 text. Save the file as UTF-8."
        except LineError as error:
            line, problem = error.line, str(error)
        line += 1 + sum(earlier.count(b"\n") for earlier in self.chunks[:index])
        raise MTLSError(f"{self.name}, line {line}: {problem}")

    def find(self, chunks: Sequence[bytes], near: int) -> int:
        """Where these sentences are now, since others may have been added or removed before them."""
        size = len(chunks)
        if self.chunks[near : near + size] == list(chunks):
            return near
        places = [at for at, chunk in enumerate(self.chunks) if chunk == chunks[0]]
        if len(places) != 1 or self.chunks[places[0] : places[0] + size] != list(chunks):
            raise ConflictError
        return places[0]

    def replace(self, index: int, count: int, new: Sequence[bytes]) -> None:
        chunks = [*self.chunks[:index], *new, *self.chunks[index + count :]]
        data, partial = b"".join(chunks), self.path.with_name(f"._{Path(self._lock.lock_file).stem}")
        with self._lock:
            try:
                with partial.open("wb") as stream:
                    shutil.copymode(self.path, partial)
                    stream.write(data)
                    stream.flush()
                    os.fsync(stream.fileno())
                    written = _state_of(os.fstat(stream.fileno()))
                # By its bytes too, since a file's time can be too coarse to show a change.
                if checksum(self.path) != self._checksum or self._current_state() != self._state:
                    self._state = None
                    raise ConflictError
                partial.replace(self.path)
            except OSError as error:
                raise MTLSError(
                    f"The change was not saved, since {self.name} cannot be written: {error.strerror}."
                ) from None
            finally:
                with suppress(OSError):
                    partial.unlink()
        self.chunks, self._state, self._checksum = chunks, written, xxhash.xxh3_128_hexdigest(data)

    def _current_state(self) -> object:
        return _state_of(self.path.stat())


def _state_of(status: os.stat_result) -> object:
    return status.st_mtime_ns, status.st_size


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container
        return ""


def _split(data: bytes) -> list[bytes]:
    """Comments that stand alone belong to the next sentence, or else to the last."""
    chunks, start = [], 0
    for end in [*(match.end() for match in _SENTENCE_END.finditer(data)), len(data)]:
        if _ROW.search(data, start, end):
            chunks.append(data[start:end])
            start = end
    if chunks:
        chunks[-1] += data[start:]
    return chunks

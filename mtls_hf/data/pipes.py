"""Notices when the program at the other end of a pipe has stopped writing, and may be waiting for an answer."""

import io
import select


class Pipe(io.BufferedIOBase):
    """Passes a stream's bytes on, and counts the lines among them that have not been used yet."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream, self._unused_lines = stream, 0

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1, /) -> bytes:
        chunk = self._stream.read1(size)
        self._unused_lines += chunk.count(b"\n")
        return chunk

    def pauses_after(self, line: str) -> bool:
        """Whether nothing follows this line yet. It must be told of every line."""
        self._unused_lines -= line.count("\n")
        if self._unused_lines or not line.endswith("\n"):
            return False
        try:
            return not select.select([self._stream], [], [], 0)[0]
        except (OSError, ValueError):  # a stream that cannot be asked, such as a pipe on Windows
            return False

"""Notices when the program at the other end of a pipe has stopped writing, and may be waiting for an answer."""

import io
import select

# A file's layout is judged by what comes before the first pause, so that one has to be a real pause.
_FIRST_PAUSE_SECONDS = 0.5


class Pipe(io.BufferedIOBase):
    """Passes a stream's bytes on, and counts the lines among them that have not been used yet."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream, self._unused_lines, self._patience = stream, 0, _FIRST_PAUSE_SECONDS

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
            if select.select([self._stream], [], [], self._patience)[0]:
                return False
        except (OSError, ValueError):  # a stream that cannot be asked, such as a pipe on Windows
            return False
        self._patience = 0
        return True

"""The error for mistakes that a user can put right."""

from collections.abc import Iterator
from contextlib import contextmanager


class MTLSError(ValueError):
    """Bad input or settings. The message names the cause and the fix; the commands print it and exit 2."""


def quoted(text: str, limit: int = 40) -> str:
    """A user's text for a message: short, and with control characters spelt out."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


@contextmanager
def located(location: str) -> Iterator[None]:
    """Puts a place, such as a file and line, before the message of any `MTLSError`."""
    try:
        yield
    except MTLSError as error:
        raise MTLSError(f"{location}: {error}") from error

"""The error for mistakes that a user can put right."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


class MTLSError(ValueError):
    """Bad input or settings. The message names the cause and the fix; the commands print it and exit 2."""


def quoted(text: str, limit: int = 40) -> str:
    """A user's text for a message: short, and with control characters spelt out."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def damaged(name: str) -> MTLSError:
    return MTLSError(f"the model's {name} is damaged or cut off. Copy or download it again.")


def as_text(text: str) -> str:
    """Spells out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


@cache
def warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


@contextmanager
def located(location: str) -> Iterator[None]:
    """Puts a place, such as a file and line, before the message of any `MTLSError`."""
    try:
        yield
    except MTLSError as error:
        raise MTLSError(f"{location}: {error}") from error

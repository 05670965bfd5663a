"""Makes Ctrl-C end the command with one message, whenever it comes."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

INTERRUPTED = 130
MESSAGE = "\nmtls-hf: interrupted. A training run resumes when you repeat its command."


@contextmanager
def quiet_interrupts() -> Iterator[None]:
    """Ctrl-C raises `KeyboardInterrupt` as usual, except during an import."""
    is_ours = threading.current_thread() is threading.main_thread()
    if not is_ours or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _interrupt(number: int, frame: FrameType | None) -> None:
    # Libraries that are being imported swallow the exception, turn it into another, or abort in their C++ code.
    if any(caller.f_code.co_filename.startswith("<frozen importlib") for caller, _ in traceback.walk_stack(frame)):
        os.write(sys.stderr.fileno(), f"{MESSAGE}\n".encode())
        os._exit(INTERRUPTED)
    raise KeyboardInterrupt

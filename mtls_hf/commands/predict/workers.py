"""Shares a stream of chunks between processes, and keeps the order of the results."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import Any, TypeVar

from mtls_hf.errors import MTLSError

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_job: Callable[[Any], Any]


def in_order(
    job: Callable[[Chunk], Result], chunks: Iterator[Chunk], workers: int, pauses: Callable[[Chunk], bool]
) -> Iterator[Result]:
    """What `map` gives. Processes start only for a long input, and all results are given before waiting for more."""
    is_long = False
    for chunk in chunks:
        yield job(chunk)
        if is_long := workers > 1 and not pauses(chunk):
            break
    if not is_long:
        return
    pool, waiting = ProcessPoolExecutor(workers, initializer=_start, initargs=(job,)), deque[Future[Result]]()
    try:
        while True:
            try:
                chunk = next(chunks)
            except (StopIteration, MTLSError) as end:  # what came before a bad line is not lost
                yield from (future.result() for future in waiting)
                if isinstance(end, StopIteration):
                    return
                raise
            waiting.append(pool.submit(_run, chunk))
            while len(waiting) > (0 if pauses(chunk) else 2 * workers):
                yield waiting.popleft().result()
    except BrokenExecutor as error:
        raise MTLSError("a worker was killed, perhaps for lack of memory. Try again with --workers 1.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(job: Callable[[Any], Any]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process reports it
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(chunk: Any) -> Any:
    return _job(chunk)

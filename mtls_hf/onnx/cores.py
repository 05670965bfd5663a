"""How many cores tagging uses."""

import os

import psutil

_MOST_WORKERS = 4  # each takes memory, and one process reads and writes for all


def usable_cores() -> int:
    """As for `torch`: those that `OMP_NUM_THREADS` asks for, or else the physical ones that the process may use."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    physical = psutil.cpu_count(logical=False) or 1
    return min(physical, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else physical


def usable_workers() -> int:
    return min(_MOST_WORKERS, usable_cores())

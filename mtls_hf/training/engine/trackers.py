"""Hands a run's curves to Accelerate's trackers, such as TensorBoard."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from accelerate import Accelerator
from accelerate.tracking import LOGGER_TYPE_TO_CLASS, filter_trackers, get_available_trackers

from mtls_hf.errors import MTLSError, quoted

PROJECT = "mtls-hf"
LOG_FOLDER = "runs"


def parse_trackers(report_to: str | Sequence[str] | None) -> list[str]:
    """Accelerate itself skips a tracker that is not installed, and the curves would be lost without a word."""
    given = report_to.split(",") if isinstance(report_to, str) else report_to or ()
    names = [name for name in dict.fromkeys(name.strip().lower() for name in given) if name != "none"]
    for name in names:
        if name not in LOGGER_TYPE_TO_CLASS:
            raise MTLSError(f"there is no tracker {quoted(name)}. Choose from {', '.join(LOGGER_TYPE_TO_CLASS)}.")
        if name not in map(str, get_available_trackers()):
            raise MTLSError(f"--report-to {name} needs its library. Install it with `pip install {name}`.")
    return names


@contextmanager
def tracking(accelerator: Accelerator, names: list[str], output: Path) -> Iterator[None]:
    """Within it, `accelerator.log` reaches them. They get numbers alone, and no file's name or word."""
    if names:
        accelerator.project_configuration.set_directories(str(output / LOG_FOLDER))
        accelerator.log_with = filter_trackers(names, accelerator.logging_dir)
        accelerator.init_trackers(PROJECT)
    try:
        yield
    finally:
        for tracker in accelerator.trackers:  # `end_training` would also end the caller's process group
            tracker.finish()

"""The output folder of a run: claimed before training, written so that a failed save damages nothing."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from types import TracebackType
from typing import IO, Any, Self

import torch
from accelerate import Accelerator
from filelock import FileLock, Timeout
from safetensors import SafetensorError

from mtls_hf.data.lines import check_can_be_read_twice, open_lines
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import PathLike, saved_files

logger = logging.getLogger(__name__)

RECORD_FILE = "training.json"
UNFINISHED_FOLDER = ".unfinished"
_OWNER_FILE = "run"


def run_in(
    output: PathLike,
    identity: Sequence[Any],
    accelerator: Accelerator,
    work: Callable[["RunFolder"], dict[str, Any]],
    is_kept: bool = True,
) -> dict[str, Any]:
    """Claims the folder, lets `work` start or resume in it, and saves and returns the record that it gives.

    `identity` tells the run from others. One that has finished there already only returns its record.
    """
    folder = RunFolder(output, fingerprint(*identity), accelerator.is_main_process)
    if record := folder.finished_record():
        logger.info("This run has already finished.")
        return record
    with folder:
        record = work(folder)
        if is_kept:
            text = json.dumps({**record, "run": folder.run}, indent=2, ensure_ascii=False) + "\n"
            folder.publish(lambda staging: (staging / RECORD_FILE).write_text(text, encoding="utf-8"))
    if folder.is_writer and not is_kept:
        shutil.rmtree(folder.path, ignore_errors=True)
    return record


def _contents(folder: Path) -> list[Path]:
    return [path for path in saved_files(folder) if path.name != UNFINISHED_FOLDER]


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def identify(model: PathLike | None) -> Any:
    """A folder by its contents, since a run must not be taken as done after its starting model was replaced."""
    if model is None or not Path(model).is_dir():
        return model
    digests = []
    for path in _contents(Path(model)):
        if path.suffix in (".safetensors", ".bin") or path.name == "config.json":
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests


def text_digest(text: PathLike) -> str:
    """Reading it also refuses a bad file before any training."""
    check_can_be_read_twice(text)
    digest = hashlib.sha256()
    for line in open_lines(text):
        digest.update(line.raw.encode())
    return digest.hexdigest()


def replace_file(path: Path, write: Callable[[IO[bytes]], object]) -> None:
    """Leaves either the old file or the whole new one. The caller must be the only writer."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_may_hold_run(path: PathLike) -> None:
    """Refuses a folder that no run can use, before it is known which run this is."""
    try:
        if not Path(path, RECORD_FILE).exists():
            _check_is_not_foreign(Path(path))
    except OSError as error:
        raise _unwritable(path, error) from error


def _check_is_not_foreign(path: Path) -> None:
    if path.is_dir() and not (path / UNFINISHED_FOLDER / _OWNER_FILE).exists() and _contents(path):
        raise MTLSError(
            f"the output folder {quoted(str(path), 200)} already holds something else. Choose a new folder."
        )


def _unwritable(path: PathLike, error: OSError) -> MTLSError:
    return MTLSError(f"cannot write to the output folder {quoted(str(path), 200)}: {error.strerror}.")


class RunFolder:
    """Holds the best model so far and, until the run ends, all that is needed to resume it.

    `run` names the data and settings. Of several processes, only the one that `is_writer` changes the folder.
    """

    def __init__(self, path: PathLike, run: str, is_writer: bool = True) -> None:
        self.path, self.run, self.is_writer = Path(path), run, is_writer
        self._name = quoted(str(path), 200)
        self._is_new = not self.path.exists()
        self._work = self.path / UNFINISHED_FOLDER
        self._state = self._work / "state.pt"
        self.scratch = self._work / "scratch"  # for large files that a resumed run should find
        self._owner = self._work / _OWNER_FILE
        self._lock = FileLock(self._work / "lock", timeout=0)

    def finished_record(self) -> dict[str, Any] | None:
        """The record of this same run, if it has already ended here."""
        self._clear_after_kill()
        try:
            record = json.loads((self.path / RECORD_FILE).read_bytes())
        except (OSError, ValueError):
            return None
        is_this_run = isinstance(record, dict) and record.pop("run", None) == self.run
        return record if is_this_run and (self.path / "model.safetensors").exists() else None

    def _clear_after_kill(self) -> None:
        """A run that was killed just after it wrote its record has left its work behind."""
        with suppress(OSError):  # the folder is in use or read-only, and the model is whole all the same
            if self.is_writer and self._work.is_dir() and (self.path / RECORD_FILE).exists():
                with self._lock:
                    pass
                shutil.rmtree(self._work)

    def __enter__(self) -> Self:
        if not self.is_writer:
            return self
        self._clear_after_kill()
        try:
            _check_is_not_foreign(self.path)
            self._work.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            if self._has_progress() and self._owner.read_text() != self.run:
                self._lock.release()
                raise MTLSError(
                    f"the output folder {self._name} holds an unfinished run with other data or settings. Repeat that "
                    "run's command to resume it, or choose a new folder."
                )
            replace_file(self._owner, lambda file: file.write(self.run.encode()))
        except Timeout as error:
            raise MTLSError(f"another run is writing to {self._name}. Wait for it, or choose a new folder.") from error
        except OSError as error:
            raise _unwritable(self.path, error) from error
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self.is_writer:
            self._lock.release()
            if (self.path / RECORD_FILE).exists() or not self._has_progress():
                shutil.rmtree(self._work, ignore_errors=True)
            if self._is_new and not any(self.path.iterdir()):
                self.path.rmdir()

    def _has_progress(self) -> bool:
        return self._owner.exists() and (self._state.exists() or self.scratch.exists() or bool(_contents(self.path)))

    @property
    def is_resumed(self) -> bool:
        return self._state.exists()

    def load_state(self) -> dict[str, Any] | None:
        if not self.is_resumed:
            return None
        try:
            state: dict[str, Any] = torch.load(self._state, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, UnpicklingError) as error:
            raise MTLSError(
                f"the saved state in {self._name} is damaged. Delete the folder to start again, or choose a new one."
            ) from error
        return state

    def save_state(self, state: dict[str, Any]) -> None:
        self._write(lambda: replace_file(self._state, lambda file: torch.save(state, file)))

    def publish(self, *saves: Callable[[Path], object]) -> None:
        """Moves what the `saves` write into the folder, once all of it is written."""

        def stage_and_move() -> None:
            staging = self._work / "staging"
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            for save in saves:
                save(staging)
            # The config makes a folder loadable and the record marks it finished, so they go last.
            files = [path for part in _contents(staging) for path in (part, *part.rglob("*")) if path.is_file()]
            for file in sorted(files, key=lambda file: (file.name == RECORD_FILE, file == staging / "config.json")):
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
                (place := self.path / file.relative_to(staging)).parent.mkdir(exist_ok=True)
                file.replace(place)

        self._write(stage_and_move)

    def _write(self, write: Callable[[], None]) -> None:
        if not self.is_writer:
            return
        try:
            write()
        except (OSError, RuntimeError, SafetensorError) as error:
            raise MTLSError(
                f"could not save to {self._name} ({error}). Is the disk full? The last checkpoint is unharmed, and the "
                "same command resumes from it."
            ) from error

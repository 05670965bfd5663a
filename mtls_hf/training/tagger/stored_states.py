"""What a frozen backbone makes of each training word, computed once and kept on disk in half precision."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor

from mtls_hf.encode.for_splitter import read_states
from mtls_hf.encode.windows import Window, cut_windows
from mtls_hf.encode.word_encoder import WordEncoder
from mtls_hf.onnx.packages import has_onnx
from mtls_hf.training.engine.loop import progress_bar

logger = logging.getLogger(__name__)

FEWEST_ROUNDED_WORDS = 1000  # on fewer, rounding the backbone takes longer than it saves
_WINDOWS_AT_A_TIME = 64

Read = Callable[[list[list[str]]], np.ndarray]


class _Place(NamedTuple):
    file: Path
    first_word: int


class StoredStates:
    """Each process writes a file of its share and reads all. An interrupted run goes on from its file's end."""

    def __init__(self, encoder: WordEncoder, folder: Path, accelerator: Accelerator) -> None:
        self._encoder, self._folder, self._accelerator = encoder, folder, accelerator
        self._width = encoder.model.config.word_state_size
        self._word_bytes = 2 * self._width
        self._places: dict[tuple[str, ...], _Place] = {}

    def add(self, name: str, sentences: Iterable[Sequence[str]], may_round: bool = False) -> None:
        """With `may_round`, a CPU runs them in 8-bit integers, several times as fast."""
        accelerator, processes = self._accelerator, self._accelerator.num_processes
        tokenizer, limit = self._encoder.processor.word_tokenizer, self._encoder.model.config.position_limit
        cut = (own for words in sentences for own in cut_windows(tokenizer, words, limit))
        windows = sorted({key: w for w in cut if (key := tuple(w.words)) not in self._places}.values(), key=_positions)
        batches = [windows[start : start + _WINDOWS_AT_A_TIME] for start in range(0, len(windows), _WINDOWS_AT_A_TIME)]
        rounded = may_round and self._rounded_for(sum(len(window.words) for window in windows))
        read, kind = (rounded, "int8") if rounded else (self._exactly, accelerator.device.type)
        accelerator.wait_for_everyone()  # until the folder is claimed
        for process in range(processes):
            file = self._folder / f"{name}-{process}-of-{processes}-{kind}"
            share, words = batches[process::processes], 0
            for window in (window for batch in share for window in batch):
                self._places[tuple(window.words)] = _Place(file, words)
                words += len(window.words)
            if process == accelerator.process_index and share:
                file.parent.mkdir(exist_ok=True)
                self._write(share, file, read, f"running the backbone on the {name} data")
        accelerator.wait_for_everyone()

    def for_encoder(self, encoder: WordEncoder) -> Self:
        """One that has the same backbone."""
        self._encoder = encoder
        vars(self).pop("_rounded", None)  # which holds the old model's table
        return self

    def read(self, passages: list[list[str]]) -> np.ndarray:
        """About the states of their words, which are not stored."""
        return (self._rounded_for(sum(map(len, passages))) or self._exactly)(passages)

    def _rounded_for(self, words: int) -> Read | None:
        is_worth_it = words > FEWEST_ROUNDED_WORDS and self._accelerator.device.type == "cpu"
        return self._rounded if is_worth_it and has_onnx() else None

    @cached_property
    def _rounded(self) -> Read | None:
        from mtls_hf.onnx.exporting import state_reader
        from mtls_hf.onnx.parts import Parts

        try:
            return state_reader(Parts.of_backbone(self._encoder.model, self._encoder.processor))
        except Exception as error:  # the exporter and ONNX Runtime raise any kind, and the exact pass needs neither
            logger.info("The 8-bit pass failed (%s), so the backbone runs exactly, and slowly.", type(error).__name__)
            return None

    def _exactly(self, passages: list[list[str]]) -> np.ndarray:
        return read_states(self._encoder.model.to(self._accelerator.device), self._encoder.processor, passages)

    def _write(self, batches: list[list[Window]], path: Path, read: Read, title: str) -> None:
        sizes = [sum(len(window.words) for window in batch) for batch in batches]
        with path.open("ab") as file:
            done = int(np.searchsorted(np.cumsum(sizes), file.tell() // self._word_bytes, side="right"))
            file.truncate(sum(sizes[:done]) * self._word_bytes)
            is_shown = self._accelerator.is_main_process
            with progress_bar(title, sum(sizes), sum(sizes[:done]), "word", is_shown) as bar:
                for batch, words in zip(batches[done:], sizes[done:], strict=True):
                    states = torch.from_numpy(read([list(window.words) for window in batch]))
                    file.write(states.half().numpy().tobytes())
                    bar.update(words)

    def __call__(self, windows: Sequence[Window]) -> Tensor | None:
        """[words, features] for the windows end to end, if all of them are stored."""
        rows = []
        for window in windows:
            if (place := self._places.get(tuple(window.words))) is None:
                return None
            # Read and not mapped, since mapped pages would count as the run's memory.
            count, offset = len(window.words) * self._width, place.first_word * self._word_bytes
            rows.append(np.fromfile(place.file, np.float16, count, offset=offset))
        return torch.from_numpy(np.concatenate(rows)).view(-1, self._width).float()


def _positions(window: Window) -> int:
    return window.positions

"""What a frozen backbone makes of each training word, computed once and kept on disk in half precision."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor

from mtls_hf.encode.windows import Window, cut_windows, encode_windows, group_by_length
from mtls_hf.inference.word_encoder import WordEncoder, batch_positions_on
from mtls_hf.model.attention import without_cudnn_attention
from mtls_hf.training.loop import progress_bar

FEWEST_ROUNDED_POSITIONS = 50_000  # which take about a minute on two cores without it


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
        """With `may_round`, a CPU runs many sentences in 8-bit integers, in half the time."""
        config, tokenizer = self._encoder.model.config, self._encoder.processor.word_tokenizer
        accelerator, processes = self._accelerator, self._accelerator.num_processes
        cut = (window for words in sentences for window in cut_windows(tokenizer, words, config.position_limit))
        windows = list({key: w for w in cut if (key := tuple(w.words)) not in self._places}.values())
        groups = group_by_length(windows, batch_positions_on(accelerator.device))
        batches = [[windows[index] for index in group] for group in groups]
        is_rounded = may_round and sum(w.positions for w in windows) > FEWEST_ROUNDED_POSITIONS and self._can_round()
        accelerator.wait_for_everyone()  # until the folder is claimed
        for process in range(processes):
            file = self._folder / f"{name}-{process}-of-{processes}-{'int8' if is_rounded else accelerator.device.type}"
            share, words = batches[process::processes], 0
            for window in (window for batch in share for window in batch):
                self._places[tuple(window.words)] = _Place(file, words)
                words += len(window.words)
            if process == accelerator.process_index and share:
                with self._in_int8() if is_rounded else nullcontext():
                    self._write(share, file, f"running the backbone on the {name} data")
        accelerator.wait_for_everyone()

    def _can_round(self) -> bool:
        config = self._encoder.model.config
        has_runtime = self._accelerator.device.type == "cpu" and find_spec("onnxruntime") is not None
        return has_runtime and config.architecture.has_bert_layers and config.hidden_act == "gelu"

    def _in_int8(self) -> AbstractContextManager[None]:
        from mtls_hf.inference.int8 import briefly_in_int8  # ONNX Runtime is slow to import

        return briefly_in_int8(self._encoder.model.encoder)

    def _write(self, batches: list[list[Window]], path: Path, title: str) -> None:
        encoder, accelerator = self._encoder, self._accelerator
        model, sizes = encoder.model.to(accelerator.device).eval(), [sum(len(w.words) for w in b) for b in batches]
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            done = int(np.searchsorted(np.cumsum(sizes), file.tell() // self._word_bytes, side="right"))
            file.truncate(sum(sizes[:done]) * self._word_bytes)
            is_shown = accelerator.is_main_process
            with progress_bar(title, sum(sizes), sum(sizes[:done]), "word", is_shown) as bar:
                for batch, words in zip(batches[done:], sizes[done:], strict=True):
                    inputs = encode_windows(encoder.processor, batch)[0]
                    names = "input_ids", "attention_mask", "piece_counts"
                    with torch.no_grad(), without_cudnn_attention():
                        states = model.frozen_states(*(inputs[name].to(model.device) for name in names))
                    file.write(states.half().cpu().numpy().tobytes())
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

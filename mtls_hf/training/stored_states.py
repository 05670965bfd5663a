"""What a frozen backbone makes of each training word, computed once and kept on disk in half precision."""

from collections.abc import Iterable, Sequence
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


class _Place(NamedTuple):
    file: Path
    first_word: int


class StoredStates:
    """Each process writes a file of its share and reads all. An interrupted run goes on from its file's end."""

    def __init__(
        self, encoder: WordEncoder, sentences: Iterable[Sequence[str]], folder: Path, accelerator: Accelerator
    ) -> None:
        config, tokenizer = encoder.model.config, encoder.processor.word_tokenizer
        self._width = len(config.layer_groups) * config.hidden_size
        self._word_bytes = 2 * self._width
        self._places: dict[tuple[str, ...], _Place] = {}
        cut = (window for words in sentences for window in cut_windows(tokenizer, words, config.position_limit))
        windows = list({tuple(window.words): window for window in cut}.values())
        groups = group_by_length(windows, batch_positions_on(accelerator.device))
        batches = [[windows[index] for index in group] for group in groups]
        accelerator.wait_for_everyone()  # until the folder is claimed
        for process in range(accelerator.num_processes):
            file = folder / f"states-{process}-of-{accelerator.num_processes}-{accelerator.device.type}"
            share, words = batches[process :: accelerator.num_processes], 0
            for window in (window for batch in share for window in batch):
                self._places[tuple(window.words)] = _Place(file, words)
                words += len(window.words)
            if process == accelerator.process_index:
                self._write(encoder, share, file, accelerator)
        accelerator.wait_for_everyone()

    def _write(self, encoder: WordEncoder, batches: list[list[Window]], path: Path, accelerator: Accelerator) -> None:
        model, sizes = encoder.model.to(accelerator.device).eval(), [sum(len(w.words) for w in b) for b in batches]
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            done = int(np.searchsorted(np.cumsum(sizes), file.tell() // self._word_bytes, side="right"))
            file.truncate(sum(sizes[:done]) * self._word_bytes)
            is_shown = accelerator.is_main_process
            with progress_bar("running the backbone", sum(sizes), sum(sizes[:done]), "word", is_shown) as bar:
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

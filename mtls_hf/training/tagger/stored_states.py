"""What a frozen backbone makes of each training word, computed once and kept on disk in half precision."""

import copy
import logging
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from mtls_hf.encode.inputs import encode_windows
from mtls_hf.encode.windows import Window, cut_windows, group_by_length
from mtls_hf.model.added_parts import backbone_weights
from mtls_hf.model.attention import without_cudnn_attention
from mtls_hf.modeling_mtls import MTLSModel
from mtls_hf.onnx.frozen_pass import int8_states
from mtls_hf.onnx.packages import has_onnx
from mtls_hf.tagger.word_encoder import WordEncoder, batch_positions_on
from mtls_hf.training.engine.hardware import trains_in_cpu_bf16
from mtls_hf.training.engine.loop import progress_bar

logger = logging.getLogger(__name__)

FEWEST_ROUNDED_POSITIONS = 100_000  # on fewer, exporting the backbone takes longer than it saves

Run = Callable[[dict[str, Tensor]], Tensor]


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
        """With `may_round`, a CPU runs them in bf16 if it can, or else many in 8-bit integers, in half the time."""
        config, tokenizer = self._encoder.model.config, self._encoder.processor.word_tokenizer
        accelerator, processes = self._accelerator, self._accelerator.num_processes
        cut = (window for words in sentences for window in cut_windows(tokenizer, words, config.position_limit))
        windows = list({key: w for w in cut if (key := tuple(w.words)) not in self._places}.values())
        groups = group_by_length(windows, batch_positions_on(accelerator.device))
        batches = [[windows[index] for index in group] for group in groups]
        is_long = sum(window.positions for window in windows) > FEWEST_ROUNDED_POSITIONS
        kind = accelerator.device.type
        if may_round and kind == "cpu":
            kind = "bf16" if trains_in_cpu_bf16(accelerator, False) else "int8" if is_long and has_onnx() else kind
        accelerator.wait_for_everyone()  # until the folder is claimed
        for process in range(processes):
            file = self._folder / f"{name}-{process}-of-{processes}-{kind}"
            share, words = batches[process::processes], 0
            for window in (window for batch in share for window in batch):
                self._places[tuple(window.words)] = _Place(file, words)
                words += len(window.words)
            if process == accelerator.process_index and share:
                file.parent.mkdir(exist_ok=True)
                title = f"running the backbone on the {name} data"
                if not (kind == "int8" and self._write_rounded(share, file, title)):
                    model = self._in_bf16() if kind == "bf16" else self._encoder.model
                    self._write(share, file, partial(self._states, model), title)
        accelerator.wait_for_everyone()

    def _write_rounded(self, batches: list[list[Window]], file: Path, title: str) -> bool:
        try:
            with int8_states(self._encoder.model, self._folder) as run:
                self._write(batches, file, run, title)
        except Exception as error:  # the exporter and ONNX Runtime raise any kind, and the exact pass needs neither
            logger.info(
                "The 8-bit pass failed (%s), so the backbone runs exactly, in twice the time.", type(error).__name__
            )
            return False
        return True

    def _in_bf16(self) -> MTLSModel:
        """A copy, but for the large table."""
        model = self._encoder.model
        layers = {*backbone_weights(model)} - {model.get_input_embeddings().weight}
        weights = {w: nn.Parameter(w.bfloat16(), False) if w in layers else w for w in model.parameters()}
        twin = copy.deepcopy(model, {id(old): new for old, new in weights.items()})
        twin.get_input_embeddings().register_forward_hook(lambda _, ids, rows: rows.bfloat16())
        return twin

    def _states(self, model: MTLSModel, inputs: dict[str, Tensor]) -> Tensor:
        model = model.to(self._accelerator.device).eval()
        with without_cudnn_attention():
            names = "input_ids", "attention_mask", "piece_counts"
            return model.frozen_states(*(inputs[name].to(model.device) for name in names))

    @torch.no_grad()
    def _write(self, batches: list[list[Window]], path: Path, run: Run, title: str) -> None:
        sizes = [sum(len(window.words) for window in batch) for batch in batches]
        with path.open("ab") as file:
            done = int(np.searchsorted(np.cumsum(sizes), file.tell() // self._word_bytes, side="right"))
            file.truncate(sum(sizes[:done]) * self._word_bytes)
            is_shown = self._accelerator.is_main_process
            with progress_bar(title, sum(sizes), sum(sizes[:done]), "word", is_shown) as bar:
                for batch, words in zip(batches[done:], sizes[done:], strict=True):
                    states = run(encode_windows(self._encoder.processor, batch)[0])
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

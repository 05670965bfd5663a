"""One ONNX graph, ready to run on the CPU."""

from pathlib import Path

import numpy as np
import onnxruntime

_SLOWER_FUSIONS = ["SkipLayerNormFusion"]  # its kernel takes four times as long as the two that it joins


class Graph:
    def __init__(self, file: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        options.enable_mem_pattern = False  # it would keep a plan for each shape, and nearly every batch has a new one
        options.add_session_config_entry("session.force_spinning_stop", "1")  # the next graph needs the cores
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            str(file), options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSIONS
        )
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, **arrays: np.ndarray) -> list[np.ndarray]:
        outputs: list[np.ndarray] = self._session.run(None, {name: arrays[name] for name in self._inputs})
        return outputs

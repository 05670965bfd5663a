"""One ONNX graph, ready to run on the CPU."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtls_hf.errors import MTLSError, quoted

_SLOWER_FUSIONS = ["SkipLayerNormFusion"]  # its kernel takes four times as long as the two that it joins


class BuiltGraph(NamedTuple):
    name: str  # of its file
    model: bytes
    weights: Mapping[str, tuple[int, np.ndarray]]  # the large ones, each with its place in the file of weights
    tables: Mapping[str, np.ndarray]  # which are given to each run

    def save(self, folder: Path) -> None:
        (folder / self.name).write_bytes(self.model)
        with (folder / f"{self.name}.data").open("wb") as file:
            for offset, values in self.weights.values():
                file.seek(offset)
                values.tofile(file)


class Graph:
    def __init__(self, source: Path | BuiltGraph, threads: int) -> None:
        import onnxruntime  # which does not exist for every Python

        onnxruntime.disable_telemetry_events()  # for a program that imported it before this package could forbid them
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        options.enable_mem_pattern = False  # it would keep a plan for each shape, and nearly every batch has a new one
        options.add_session_config_entry("session.force_spinning_stop", "1")  # the next graph needs the cores
        hand_over = getattr(options, "add_external_initializers_from_files_in_memory", None)
        self._tables = source.tables if isinstance(source, BuiltGraph) else {}
        if isinstance(source, BuiltGraph):
            handed = [onnxruntime.OrtValue.ortvalue_from_numpy(values) for _, values in source.weights.values()]
            options.add_external_initializers(list(source.weights), handed)
        elif hand_over and (weights := Path(f"{source}.data")).is_symlink() and weights.stat().st_size:
            # In the Hub's cache the weights are a link out of the folder, which it refuses to follow since 1.24.
            data = np.memmap(weights, mode="r")
            hand_over([weights.name], [data], [len(data)])
        model = source.model if isinstance(source, BuiltGraph) else str(source)
        try:
            self._session = onnxruntime.InferenceSession(
                model, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSIONS
            )
        except Exception as error:  # its errors have no class in common
            raise MTLSError(
                f"ONNX Runtime {onnxruntime.__version__} cannot open {source.name}: {quoted(str(error), 300)}. "
                "Try `pip install --upgrade onnxruntime`."
            ) from error
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, **arrays: np.ndarray) -> list[np.ndarray]:
        arrays |= self._tables
        outputs: list[np.ndarray] = self._session.run(None, {name: arrays[name] for name in self._inputs})
        return outputs

"""One ONNX graph, ready to run on the CPU."""

from pathlib import Path

import numpy as np

from mtls_hf.errors import MTLSError, quoted

_SLOWER_FUSIONS = ["SkipLayerNormFusion"]  # its kernel takes four times as long as the two that it joins


class Graph:
    def __init__(self, file: Path, threads: int) -> None:
        import onnxruntime  # which does not exist for every Python

        onnxruntime.disable_telemetry_events()  # for a program that imported it before this package could forbid them
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        options.enable_mem_pattern = False  # it would keep a plan for each shape, and nearly every batch has a new one
        options.add_session_config_entry("session.force_spinning_stop", "1")  # the next graph needs the cores
        # In the Hub's cache the weights are a link out of the folder, which it refuses to follow since 1.24.
        weights, hand_over = (
            Path(f"{file}.data"),
            getattr(options, "add_external_initializers_from_files_in_memory", None),
        )
        if hand_over and weights.is_symlink() and weights.stat().st_size:
            data = np.memmap(weights, mode="r")
            hand_over([weights.name], [data], [len(data)])
        try:
            self._session = onnxruntime.InferenceSession(
                str(file), options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSIONS
            )
        except Exception as error:  # its errors have no class in common
            raise MTLSError(
                f"ONNX Runtime {onnxruntime.__version__} cannot open {file.name}: {quoted(str(error), 300)}. "
                "Try `pip install --upgrade onnxruntime`."
            ) from error
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, **arrays: np.ndarray) -> list[np.ndarray]:
        outputs: list[np.ndarray] = self._session.run(None, {name: arrays[name] for name in self._inputs})
        return outputs

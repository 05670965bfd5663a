"""Runs PyTorch's ONNX exporter, and ONNX Runtime's quantiser."""

import inspect
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mtls_hf.render.patches import PATCH_PIXELS
from mtls_hf.text.spelling import HASHES_PER_WORD

OPSET = 23
_BLOCK = 256  # weights or activations that share a scale
_INT8_ACTIVATIONS = 4
# Each input's axes. Those with names vary, and the sizes only serve as an example.
_SIZES = {"patches": 4, "letters": 7, "words": 5, "rows": 2, "positions": 6}
_AXES: dict[str, tuple[str | int, ...]] = {
    "patches": ("patches", PATCH_PIXELS),
    "patch_ids": ("letters",),
    "spelling": ("words", HASHES_PER_WORD),
    "lengths": ("rows",),
    **dict.fromkeys(("patch_counts", "word_starts", "word_sizes", "word_hashes"), ("words",)),
    **dict.fromkeys(("input_ids", "attention_mask"), ("rows", "positions")),
}


def write_graph(
    graph: nn.Module, file: Path, outputs: Sequence[str], width: int = 0, int8: bool = False, is_small: bool = False
) -> None:
    """`width` is that of the vectors that it takes, and a small graph is of a model without a backbone."""
    known = _AXES | {"embedded": ("rows", "positions", width)}
    axes = {name: known.get(name, ("words", width)) for name in inspect.signature(graph.forward).parameters}
    varying = dict.fromkeys(_SIZES, torch.export.Dim.DYNAMIC)
    with _quietly(), torch.no_grad():
        program = torch.onnx.export(
            graph.eval(),
            tuple(_example(name, own) for name, own in axes.items()),
            input_names=list(axes),
            output_names=list(outputs),
            opset_version=OPSET,
            dynamic_shapes=[
                {i: varying[axis] for i, axis in enumerate(own) if axis in varying} for own in axes.values()
            ],
            verbose=False,
        )
        assert program is not None
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # which holds the paths of this machine's source files
        if int8:
            _save_in_int8(program.model_proto, file, is_small)
        else:
            program.save(file, external_data=True)


def _save_in_int8(model: Any, file: Path, is_small: bool) -> None:
    """A small network's activations share one scale, which is fastest. A backbone's have outliers that forbid it."""
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.quantization.matmul_nbits_quantizer import DefaultWeightOnlyQuantConfig, MatMulNBitsQuantizer

    if is_small:
        # 7 bits: without VNNI, x86 adds pairs of products in 16 bits, which full weights would overflow.
        quantize_dynamic(model, file, ["MatMul", "LSTM"], per_channel=True, reduce_range=True)
        return
    settings = DefaultWeightOnlyQuantConfig(_BLOCK, is_symmetric=True, accuracy_level=_INT8_ACTIVATIONS, bits=8)
    quantiser = MatMulNBitsQuantizer(model, algo_config=settings)
    quantiser.process()
    quantiser.model.save_model_to_file(str(file), use_external_data_format=True)


def _example(name: str, axes: tuple[str | int, ...]) -> Tensor:
    kind = torch.uint8 if name == "patches" else torch.long if name in _AXES else torch.float32
    return torch.ones([_SIZES[axis] if isinstance(axis, str) else axis for axis in axes], dtype=kind)


@contextmanager
def _quietly() -> Iterator[None]:
    """Both tools report on their own workings, which tells a user nothing. The quantiser also sets up logging."""
    before, handlers, level = logging.root.manager.disable, logging.root.handlers.copy(), logging.root.level
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
        logging.root.handlers = handlers
        logging.root.setLevel(level)

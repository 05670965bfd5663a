"""Runs the backbone's layers in 8-bit integers on a CPU, through ONNX Runtime.

The graph is written out here because that takes a second, where exporting and converting a model takes a minute.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from mtls_hf.errors import MTLSError, quoted

_WEIGHT_RANGE = 63  # 7 bits: without VNNI, x86 adds pairs of products in 16 bits, which full weights would overflow
_FUSED = "com.microsoft"


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are arrays, or the names that this method returned for earlier outputs."""
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, list(map(self._name, inputs)), [name], **attributes))
        return name

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = value.detach().numpy() if isinstance(value, Tensor) else np.asarray(value)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def quantise(self, rows: str) -> tuple[str, str]:
        """Each position has a scale of its own, so its tag does not depend on what else is in the batch."""
        largest = self.add("ReduceMax", self.add("Abs", rows), np.array([-1]))
        scales = self.add("Max", largest, np.float32(1e-6))
        steps = self.add("Div", rows, scales)
        return self.add("QuantizeLinear", steps, np.float32(1 / 127), np.uint8(128)), scales

    def multiply(self, quantised: tuple[str, str], layer: nn.Linear) -> str:
        """Without the layer's bias, which the next operator adds."""
        rows, row_scales = quantised
        weight = layer.weight.detach()
        scales = weight.abs().amax(1).clamp(min=1e-9) / _WEIGHT_RANGE
        integers = (weight / scales[:, None]).round().to(torch.int8).T.contiguous()
        inputs = rows, integers, row_scales, scales / 127, np.uint8(128)
        return self.add("MatMulIntegerToFloat", *inputs, domain=_FUSED)

    def add_and_normalise(self, rows: str, residual: str, block: Any) -> str:
        norm = block.LayerNorm
        inputs = self.multiply(self.quantise(rows), block.dense), residual, norm.weight, norm.bias, block.dense.bias
        return self.add("SkipLayerNormalization", *inputs, epsilon=norm.eps, domain=_FUSED)

    def layer(self, hidden: str, layer: Any) -> str:
        attention, quantised = layer.attention.self, self.quantise(hidden)
        projections = attention.query, attention.key, attention.value
        attended = self.add(
            "MultiHeadAttention",
            *(self.multiply(quantised, projection) for projection in projections),
            torch.cat([projection.bias for projection in projections]),
            "mask",
            num_heads=attention.num_attention_heads,
            domain=_FUSED,
        )
        hidden = self.add_and_normalise(attended, hidden, layer.attention.output)
        dense = layer.intermediate.dense
        expanded = self.add("BiasGelu", self.multiply(self.quantise(hidden), dense), dense.bias, domain=_FUSED)
        return self.add_and_normalise(expanded, hidden, layer.output)


def run_in_int8(encoder: Any) -> None:
    """Changes a float32 `encoder` in place, for inference only. Each layer stays a module, for `hidden_states`."""
    if encoder.config.hidden_act != "gelu":
        raise MTLSError(f"int8 needs a backbone with GELU, and this one has {quoted(str(encoder.config.hidden_act))}.")
    for layer in encoder.layer:
        layer.forward = Int8Layer(layer, encoder.config.hidden_size)
        layer._modules.clear()  # which frees the float weights


@contextmanager
def briefly_in_int8(encoder: Any) -> Iterator[None]:
    for layer in encoder.layer:
        layer.forward = Int8Layer(layer, encoder.config.hidden_size)
    try:
        yield
    finally:
        for layer in encoder.layer:
            del layer.forward


class Int8Layer:
    def __init__(self, layer: Any, width: int) -> None:
        graph = _Graph()
        shape: list[str | int] = ["batch", "length", width]
        outputs = [helper.make_tensor_value_info(graph.layer("hidden", layer), TensorProto.FLOAT, shape)]
        inputs = [
            helper.make_tensor_value_info("hidden", TensorProto.FLOAT, shape),
            helper.make_tensor_value_info("mask", TensorProto.INT32, shape[:2]),
        ]
        model = helper.make_model(
            helper.make_graph(graph.nodes, "layer", inputs, outputs, graph.constants),
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(_FUSED, 1)],
            ir_version=10,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # the next layer needs the cores
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def __call__(self, hidden: Tensor, attention_mask: Tensor | None = None, *others: Any, **named: Any) -> Tensor:
        """The mask is SDPA's: true where a position may be seen, [batch, 1, length, length], or none."""
        mask = torch.ones(hidden.shape[:2]) if attention_mask is None else attention_mask[:, 0, 0]
        return torch.from_numpy(self.session.run(None, {"hidden": hidden.numpy(), "mask": mask.int().numpy()})[0])

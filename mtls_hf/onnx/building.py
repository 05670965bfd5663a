"""Writes an ONNX graph node by node, in full precision or in 8-bit integers.

No scale depends on more than one word, so a sentence gets the same answer in any batch.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from mtls_hf.onnx.sessions import BuiltGraph

OPSET = 23
# What shares a scale of a product's input. Blocks are half as fast, and bear a few very large numbers.
Rounding = Literal["rows", "blocks"] | None

_EXTENSIONS = "com.microsoft"
_LARGE = 4096  # numbers, from which a weight lies outside the graph
_BLOCK, _INT8_ACTIVATIONS = 256, 4
_WEIGHT_STEPS = 63  # without VNNI, x86 adds pairs of products in 16 bits, which 8-bit weights would overflow
_INPUT_STEPS, _ZERO = 127, np.uint8(128)
_NORMALISED_BOUND = 6.0
_SATURATED = 30.0


@dataclass(frozen=True)
class Value:
    """A tensor in a graph."""

    graph: GraphBuilder
    name: str
    bound: float | None = None  # which its numbers hardly ever exceed, if that is known

    def __add__(self, other: Any) -> Value:
        return self.graph.Add(self, other)

    def __sub__(self, other: Any) -> Value:
        return self.graph.Sub(self, other)

    def __mul__(self, other: Any) -> Value:
        return self.graph.Mul(self, other)

    def __getitem__(self, rows: Any) -> Value:
        return replace(self.graph.Gather(self, rows), bound=self.bound)

    def split(self, sizes: Sequence[int], axis: int) -> list[Value]:
        return self.graph.node("Split", [self, sizes], outputs=len(sizes), axis=axis)

    def reshaped(self, *shape: int) -> Value:
        return replace(self.graph.Reshape(self, shape), bound=self.bound)

    def size(self, axis: int = 0) -> Value:
        return self.graph.Shape(self)[axis]

    def normalised(self) -> Value:
        one = numpy_helper.from_array(np.ones(1, np.float32))
        ones = self.graph.ConstantOfShape(self.graph.Shape(self, start=-1), value=one)
        return replace(self.graph.LayerNormalization(self, ones, axis=-1), bound=_NORMALISED_BOUND)


class GraphBuilder:
    """Each ONNX operator is a method, which takes values and constants."""

    def __init__(self, rounding: Rounding) -> None:
        self.rounding = rounding
        self._nodes, self._inputs = list[NodeProto](), list[ValueInfoProto]()
        self._weights, self._tables = dict[str, np.ndarray](), dict[str, np.ndarray]()
        self._rounded: dict[str, tuple[Value, Value]] = {}

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        if not operator[0].isupper():
            raise AttributeError(operator)
        return lambda *inputs, **attributes: self.node(operator, inputs, **attributes)[0]

    def node(self, operator: str, inputs: Sequence[Any], outputs: int = 1, **attributes: Any) -> list[Value]:
        names = [f"_{len(self._nodes)}_{number}" for number in range(outputs)]
        given = ["" if one is None else self._as_value(one).name for one in inputs]
        self._nodes.append(helper.make_node(operator, given, names, **attributes))
        return [Value(self, name) for name in names]

    def _as_value(self, given: Any) -> Value:
        if isinstance(given, Value):
            return given
        array = np.asarray(given, order="C")
        self._weights[name := f"_weight_{len(self._weights)}"] = array.astype("f") if array.dtype == float else array
        return Value(self, name)

    def input(self, name: str, kind: type, *axes: str | int) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), axes))
        return Value(self, name)

    def table(self, name: str, rows: np.ndarray) -> Value:
        """A weight that is only looked up in, and so need not be copied."""
        self._tables[name] = rows
        return Value(self, name)

    def named(self, name: str, value: Any) -> None:
        self._nodes.append(helper.make_node("Identity", [self._as_value(value).name], [name]))

    def linear(self, inputs: Value, weight: np.ndarray, bias: Any = None, rounding: Rounding = None) -> Value:
        """`weight` is [outputs, inputs]."""
        match self.rounding and (rounding or self.rounding):
            case None:
                product = self.MatMul(inputs, weight.T)
            case "blocks":
                product = self._product_by_blocks(inputs, weight)
            case _ if inputs.bound:
                return self._integer_product(self._in_steps(inputs, inputs.bound), inputs.bound, weight, bias)
            case _:
                if inputs.name not in self._rounded:
                    largest = self.Max(self.ReduceMax(self.Abs(inputs), [-1]), 1e-12)
                    self._rounded[inputs.name] = self._in_steps(self.Div(inputs, largest), 1.0), largest
                steps, largest = self._rounded[inputs.name]
                product = self._integer_product(steps, 1.0, weight, None) * largest
        return product if bias is None else product + bias

    def _in_steps(self, inputs: Value, bound: float) -> Value:
        return self.QuantizeLinear(inputs, bound / _INPUT_STEPS, _ZERO)

    def _integer_product(self, steps: Value, bound: float, weight: np.ndarray, bias: Any) -> Value:
        rounded, scales = _in_integers(weight, _WEIGHT_STEPS)
        given = steps, rounded.T, bound / _INPUT_STEPS, scales, _ZERO, None, bias
        return self.MatMulIntegerToFloat(*given, domain=_EXTENSIONS)

    def _product_by_blocks(self, inputs: Value, weight: np.ndarray) -> Value:
        outputs, width = weight.shape
        blocks = np.pad(weight, ((0, 0), (0, -width % _BLOCK))).reshape(outputs, -1, _BLOCK)
        rounded, scales = _in_integers(blocks, _INPUT_STEPS)
        sizes = {"K": width, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": _INT8_ACTIVATIONS}
        return self.MatMulNBits(inputs, rounded.view(np.uint8) ^ _ZERO, scales, domain=_EXTENSIONS, **sizes)

    def lstm(
        self, words: Value, word_at: Value, lengths: Value, weights: Sequence[np.ndarray], bound: float
    ) -> tuple[Value, int]:
        """The states [steps, 2, rows, width] of reading `words` both ways, and their width.

        `word_at` is [steps, rows]. The `weights` from the input and the state, and the bias, each are [2, 4, width, …].
        """
        from_input, from_state, bias = (own[:, [0, 3, 1, 2]] for own in weights)  # ONNX's order of the gates
        lstm = partial(self.node, direction="bidirectional")
        lengths = self.Cast(lengths, to=TensorProto.INT32)
        if not self.rounding:
            flat = [own.reshape(2, -1, own.shape[-1]) for own in (from_input, from_state)]
            given = [words[word_at], *flat, _both_biases(bias), lengths]
            return lstm("LSTM", given, hidden_size=bias.shape[2])[0], bias.shape[2]
        # This operator scales by the extremes of the whole batch. So two more inputs and two more units, which feed
        # nothing, always hold those extremes.
        bias = np.pad(bias, ((0, 0), (0, 0), (0, 2)), constant_values=_SATURATED)
        bias[:, 3, -1], width = -_SATURATED, bias.shape[2]
        cells = np.pad(np.array([_SATURATED, -_SATURATED], np.float32), (width - 2, 0))
        shape = self.Concat([2], self.Shape(lengths), [width], axis=0)
        extremes = self.Expand([bound, -bound], self.Concat(self.Shape(words, end=1), [2], axis=0))
        pinned = self.Concat(self.Clip(words, -bound, bound), extremes, axis=1)
        padded = (np.pad(own, ((0, 0), (0, 0), (0, 2), (0, 2))) for own in (from_input, from_state))
        rounded, scales = zip(
            *(_in_integers(own.reshape(2, 4 * width, -1), _WEIGHT_STEPS) for own in padded), strict=True
        )
        given = [pinned[word_at], *(own.swapaxes(1, 2) for own in rounded), _both_biases(bias), lengths]
        given += [None, self.Expand(cells, shape), None]
        given += [part for own in scales for part in (own, np.zeros(own.shape, np.int8))]
        return lstm("DynamicQuantizeLSTM", given, hidden_size=width, domain=_EXTENSIONS)[0], width

    def insert(
        self, traced: ModelProto, weight: Callable[[str], np.ndarray], rounding: Rounding, **given: Value
    ) -> Value:
        """Runs a graph from `tracing`, which also takes this one's inputs of the same names, and weights by theirs."""
        for name, value in given.items():
            self.named(name, value)
        waiting = {one.name for one in traced.graph.input} - {*given, *(one.name for one in self._inputs)}
        self._weights |= {one.name: numpy_helper.to_array(one) for one in traced.graph.initializer}
        matrices: dict[str, str] = {}  # by the name of each one's transpose
        for node in traced.graph.node:
            if node.op_type == "Transpose" and node.input[0] in waiting:
                matrices[node.output[0]] = node.input[0]
            elif node.op_type == "MatMul" and node.input[1] in matrices:
                matrix = weight(matrices[node.input[1]])
                self.named(node.output[0], self.linear(Value(self, node.input[0]), matrix, rounding=rounding))
            else:
                self._weights |= {name: weight(name) for name in waiting.intersection(node.input)}
                self._nodes.append(node)
        return Value(self, traced.graph.output[0].name)

    def finish(self, file_name: str, outputs: Mapping[str, Value], holds_tables: bool) -> BuiltGraph:
        """Without `holds_tables`, they are further inputs."""
        for name, value in outputs.items():
            self.named(name, value)
        for name, rows in () if holds_tables else self._tables.items():
            self.input(name, rows.dtype.type, *rows.shape)
        weights, tables = (self._weights | self._tables, {}) if holds_tables else (self._weights, self._tables)
        large, tensors, offset = {}, [], 0
        for name, values in weights.items():
            if values.size < _LARGE:
                tensors.append(numpy_helper.from_array(values, name))
            else:
                large[name] = offset, values
                tensors.append(_reference(values, name, f"{file_name}.data", offset))
                offset += values.nbytes + -values.nbytes % _LARGE
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["words", None]) for name in outputs]
        opsets = [helper.make_opsetid("", OPSET), *[helper.make_opsetid(_EXTENSIONS, 1)] * bool(self.rounding)]
        graph = helper.make_graph(self._nodes, file_name, self._inputs, results, tensors)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=helper.find_min_ir_version_for(opsets[:1]))
        return BuiltGraph(file_name, model.SerializeToString(), large, tables)


def _in_integers(weight: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """With a scale for each run along the last axis."""
    scales = np.maximum(np.maximum(weight.max(-1), -weight.min(-1)), 1e-12) / steps
    scaled = weight * (1 / scales)[..., None]
    return np.rint(scaled, out=scaled).astype(np.int8), scales


def _both_biases(bias: np.ndarray) -> np.ndarray:
    return np.pad(bias.reshape(2, -1), ((0, 0), (0, bias[0].size)))


def _reference(values: np.ndarray, name: str, file_name: str, offset: int) -> TensorProto:
    kind = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = TensorProto(name=name, data_type=kind, dims=values.shape, data_location=TensorProto.EXTERNAL)
    for key, value in ("location", file_name), ("offset", offset), ("length", values.nbytes):
        tensor.external_data.add(key=key, value=str(value))
    return tensor

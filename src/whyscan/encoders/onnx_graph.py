"""A small vocabulary for writing an ONNX graph."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from whyscan.arrays import Array
from whyscan.encoders.quantize import Linear

INPUT = "input"
RUNTIME = "com.microsoft"
RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "FastGelu", "Gelu", "MultiHeadAttention", "QuickGelu"}


class Graph:
    """Each call adds nodes and returns the name of the result. Arrays and lists become constants."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | Array | list[int], **attributes: Any) -> str:
        return self.outputs(1, kind, *inputs, **attributes)[0]

    def outputs(self, number: int, kind: str, *inputs: str | Array | list[int], **attributes: Any) -> list[str]:
        names = [f"{kind}_{len(self.nodes)}_{index}" for index in range(number)]
        given = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        domain = RUNTIME if kind in RUNTIME_OPERATORS else ""
        self.nodes.append(helper.make_node(kind, given, names, domain=domain, **attributes))
        return names

    def linear(self, x: str, layer: Linear) -> str:
        return self.op("Add", self.op("MatMul", x, layer.weight.T), layer.bias)

    def int8_linear(self, x: str, layer: Linear) -> str:
        """The input is rounded to 8 bits, on one scale for the whole image."""
        return self.op("DynamicQuantizeMatMul", x, *layer.rounded(), "", layer.bias)

    def int8_linear_by_token(self, x: str, layer: Linear) -> str:
        """For activations, where a few tokens reach a hundred times the rest: each token gets its own scale."""
        peak = self.op("Max", self.op("ReduceMax", x, axes=[-1]), np.array(0.1))
        product = self.op("DynamicQuantizeMatMul", self.op("Div", x, peak), *layer.rounded())
        return self.op("Add", self.op("Mul", product, peak), layer.bias)

    def serialize(self, shape: list[int], results: list[str]) -> bytes:
        graph = helper.make_graph(
            self.nodes,
            "vision_tower",
            [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(result, TensorProto.FLOAT, None) for result in results],
            self.constants,
        )
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString()

    def _constant(self, values: Array | list[int]) -> str:
        array = np.array(values, np.int64) if isinstance(values, list) else values
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

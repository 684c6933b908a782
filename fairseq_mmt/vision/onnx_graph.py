"""Writes an ONNX graph node by node, with linear layers in int8."""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

# Without VNNI, a processor adds pairs of 8-bit products in 16 bits, which full weights overflow.
_LARGEST_WEIGHT = 63
_RUNTIME = "com.microsoft"
_RUNTIME_OPERATORS = ("FastGelu", "MatMulIntegerToFloat", "MultiHeadAttention")


class Graph:
    """Values are passed by name. The graph's one input is named ``inputs``."""

    def __init__(self) -> None:
        self._graph = helper.make_graph([], "tower", [], [])

    def add(self, operator: str, *inputs: object, **attributes: float | list[int]) -> str:
        """Returns the name of the new node's output. An input that is no name is a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"node{len(self._graph.node)}"
        node = helper.make_node(operator, names, [output])
        node.domain = _RUNTIME if operator in _RUNTIME_OPERATORS else ""
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self._graph.node.append(node)
        return output

    def _constant(self, value: object) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def products(self, states: str, *weights: Tensor) -> list[str]:
        """``states @ weight.T`` in int8, for each weight.

        Each row of ``states`` has its own scale. With one for all, as in ONNX Runtime's dynamic
        quantisation, a few large values leave SigLIP's pictures a cosine of 0.8 with the original.
        """
        step, zero = np.float32(1 / 127), np.uint8(128)
        largest = self.add("ReduceMax", self.add("Abs", states), axes=[-1])
        rounded = self.add("QuantizeLinear", self.add("Div", states, largest), step, zero)
        outputs = []
        for weight in weights:
            steps = weight.abs().amax(dim=1).clamp(min=1e-8) / _LARGEST_WEIGHT
            levels = (weight.T / steps).round().char()
            product = self.add("MatMulIntegerToFloat", rounded, levels, step, steps, zero)
            outputs.append(self.add("Mul", product, largest))
        return outputs

    def finished(self, input_shape: Sequence[int], output: str) -> bytes:
        """``input_shape`` is that of one item of a batch."""
        floats = TensorProto.FLOAT
        inputs = helper.make_tensor_value_info("inputs", floats, ["batch", *input_shape])
        self._graph.input.append(inputs)
        self._graph.output.append(helper.make_tensor_value_info(output, floats, None))
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        model = helper.make_model(self._graph, opset_imports=versions, ir_version=8)
        return model.SerializeToString()

"""Write a described network as an ONNX file (NCHW)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from edge.vision.graph import INPUT, Average, Combine, Convolution, Step, quantize_rows

OPSET = 17
IR_VERSION = 8  # the onnx package defaults to its newest, which older runtimes refuse


class _Writer:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, name: str, values: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def node(self, operator: str, inputs: list[str], output: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def convolution(self, step: Convolution, quantized: bool) -> None:
        if quantized and step.quantizable:
            # Only the weights: quantized activations cost this network more than a point of accuracy.
            values, scales = quantize_rows(step.weights)
            stored = [self.constant(f"{step.name}.int8", values), self.constant(f"{step.name}.scales", scales)]
            weights = self.node("DequantizeLinear", stored, f"{step.name}.weights", axis=0)
        else:
            weights = self.constant(f"{step.name}.weights", step.weights)
        linear = self.node(
            "Conv",
            [step.source, weights, self.constant(f"{step.name}.bias", step.bias)],
            f"{step.name}.linear" if step.activation else step.name,
            strides=[step.stride] * 2,
            pads=[step.padding] * 4,
            group=len(step.bias) if step.depthwise else 1,
        )
        if step.activation == "relu6":
            limits = [self.constant(f"{step.name}.{limit}", np.array(limit, np.float32)) for limit in (0, 6)]
            self.node("Clip", [linear, *limits], step.name)
        elif step.activation:
            self.node({"relu": "Relu", "hardswish": "HardSwish"}[step.activation], [linear], step.name)


def to_onnx(steps: list[Step], side_px: int, *, quantized: bool) -> bytes:
    writer = _Writer()
    for step in steps:
        match step:
            case Convolution():
                writer.convolution(step, quantized)
            case Average():
                writer.node("GlobalAveragePool", [step.source], step.name)
            case Combine():
                writer.node({"add": "Add", "multiply": "Mul"}[step.operation], [step.source, step.other], step.name)
    graph = helper.make_graph(
        writer.nodes,
        "edgetag",
        [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, [1, 3, side_px, side_px])],
        [helper.make_tensor_value_info(steps[-1].name, TensorProto.FLOAT, [1, None, 1, 1])],
        writer.constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    return bytes(model.SerializeToString())

"""Writing the large model's two towers as ONNX files, straight from the published weights.

The method is that of Tschannen et al., "SigLIP 2" (2025): two transformers whose outputs share one space.
"""

from collections.abc import Callable, Collection
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from edge.util.vectors import Floats
from edge.vision.graph import quantize_rows
from edge.vision.siglip.layout import HEADS, PATCHES, TEXT_TOKENS, WIDTH
from edge.vision.write_onnx import IR_VERSION, OPSET

INPUT = "input"
_RUNTIME_DOMAIN = "com.microsoft"  # of ONNX Runtime's fused operators
_EPSILON = 1e-6  # of each norm
_GELU_LOWEST = 0.17  # GELU gives nothing below minus this,
_GELU_ZERO = 12  # so its results need few of the 256 values below zero
# The norm before this one has very uneven gains, which eight bits bear badly. Half of that goes into its weights.
_UNEVEN_PERCEPTRON = "vision_model.encoder.layers.0.mlp"


class TowerWriter:
    """Writes one tower. Weights are read one at a time, so that the float model is never all in memory."""

    def __init__(self, read: Callable[[str], Floats], names: Collection[str], *, quantized: bool) -> None:
        self._read, self._names, self._is_quantized = read, names, quantized
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        self._model = helper.make_model(helper.make_graph([], "edgetag", [], []), opset_imports=opsets)
        self._model.ir_version = IR_VERSION
        self._serials = count()
        self._tokens = 0  # how many the layers that are being written take

    def _name_of(self, value: str | NDArray[Any]) -> str:
        if isinstance(value, str):
            return value
        self._model.graph.initializer.append(numpy_helper.from_array(value, name := f"c{next(self._serials)}"))
        return name

    def _nodes(self, operator: str, inputs: list[str | NDArray[Any]], outputs: int, **attributes: Any) -> list[str]:
        names = [f"n{next(self._serials)}" for _ in range(outputs)]
        self._model.graph.node.append(helper.make_node(operator, list(map(self._name_of, inputs)), names, **attributes))
        return names

    def _node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        return self._nodes(operator, list(inputs), 1, **attributes)[0]

    def _float_product(self, tokens: str, weights: Floats) -> str:
        return self._node("MatMul", tokens, weights.T)

    def _product(self, tokens: str, weights: Floats, *, after_gelu: bool = False) -> str:
        """Multiply tokens by a matrix, in eight bits.

        A few tokens are a hundred times the size of the rest, which one scale for all would leave with no bits. So
        each token has a scale of its own.
        """
        if not self._is_quantized:
            return self._float_product(tokens, weights)
        zero, least = (_GELU_ZERO, _GELU_LOWEST / _GELU_ZERO) if after_gelu else (128, 1e-8)
        largest = self._node("ReduceMax", tokens if after_gelu else self._node("Abs", tokens), axes=[-1])
        steps = self._node("Max", self._node("Div", largest, np.array(255 - zero, "f4")), np.array(least, "f4"))
        zeros = np.full(self._tokens, zero, np.uint8)
        quantized = self._node("QuantizeLinear", tokens, self._node("Reshape", steps, np.array([-1])), zeros, axis=1)
        return self._node("Mul", self._integer_product(quantized, zero, weights), steps)

    def _integer_product(self, tokens: str, zero: int, weights: Floats) -> str:
        values, scales = quantize_rows(weights)
        inputs = tokens, values.T, np.array(1, np.float32), scales, np.array(zero, np.uint8)
        return self._node("MatMulIntegerToFloat", *inputs, domain=_RUNTIME_DOMAIN)

    def _linear(self, tokens: str, layer: str, *, after_gelu: bool = False) -> str:
        product = self._product(tokens, self._read(f"{layer}.weight"), after_gelu=after_gelu)
        return self._node("Add", product, self._read(f"{layer}.bias"))

    def _norm(self, tokens: str, layer: str) -> str:
        gain, bias = self._read(f"{layer}.weight"), self._read(f"{layer}.bias")
        return self._node("LayerNormalization", tokens, gain, bias, epsilon=_EPSILON)

    def _add_perceptron(self, tokens: str, norm: str, layer: str) -> str:
        gain, shift = self._read(f"{norm}.weight"), self._read(f"{norm}.bias")
        weights, bias = self._read(f"{layer}.fc1.weight"), self._read(f"{layer}.fc1.bias")
        if layer == _UNEVEN_PERCEPTRON:
            moved = np.sqrt(np.abs(gain).clip(1e-3))
            gain, shift, weights, bias = gain / moved, 0 * shift, weights * moved, bias + weights @ shift
        hidden = self._product(self._node("LayerNormalization", tokens, gain, shift, epsilon=_EPSILON), weights)
        hidden = self._node("FastGelu", hidden, bias, domain=_RUNTIME_DOMAIN)
        return self._node("Add", tokens, self._linear(hidden, f"{layer}.fc2", after_gelu=True))

    def _attention(self, *inputs: str | Floats) -> str:
        return self._node("MultiHeadAttention", *inputs, num_heads=HEADS, domain=_RUNTIME_DOMAIN)

    def _add_attention(self, tokens: str, norm: str, layer: str) -> str:
        weights, bias = (
            np.concatenate([self._read(f"{layer}.{role}_proj.{part}") for role in "qkv"]) for part in ("weight", "bias")
        )
        projected = self._nodes("Split", [self._product(self._norm(tokens, norm), weights)], 3, axis=-1)
        return self._node("Add", tokens, self._linear(self._attention(*projected, bias), f"{layer}.out_proj"))

    def _encoder(self, tokens: str, tower: str) -> str:
        tokens = self._node("Add", tokens, self._read(f"{tower}.embeddings.position_embedding.weight"))
        layers = (f"{tower}.encoder.layers.{number}" for number in count())
        for layer in takewhile(lambda layer: f"{layer}.layer_norm1.weight" in self._names, layers):
            tokens = self._add_attention(tokens, f"{layer}.layer_norm1", f"{layer}.self_attn")
            tokens = self._add_perceptron(tokens, f"{layer}.layer_norm2", f"{layer}.mlp")
        return tokens

    def _finished(self, tokens: int, output: str) -> ModelProto:
        graph = self._model.graph
        graph.input.append(helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, [1, tokens, WIDTH]))
        graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, 1, WIDTH]))
        return self._model

    def image_tower(self) -> ModelProto:
        """Return the tower that takes a picture's patches, each with its red, green and blue values in turn."""
        self._tokens = PATCHES
        patches, head = "vision_model.embeddings.patch_embedding", "vision_model.head"
        tokens = self._float_product(INPUT, self._read(f"{patches}.weight").reshape(WIDTH, -1))
        tokens = self._encoder(self._node("Add", tokens, self._read(f"{patches}.bias")), "vision_model")
        tokens = self._norm(tokens, "vision_model.post_layernorm")
        # One learned query pools the tokens.
        weights, bias = (self._read(f"{head}.attention.in_proj_{part}") for part in ("weight", "bias"))
        query = self._read(f"{head}.probe") @ weights[:WIDTH].T
        keys, values = self._nodes("Split", [self._product(tokens, weights[WIDTH:])], 2, axis=-1)
        self._tokens = 1
        pooled = self._linear(self._attention(query, keys, values, bias), f"{head}.attention.out_proj")
        return self._finished(PATCHES, self._add_perceptron(pooled, f"{head}.layernorm", f"{head}.mlp"))

    def text_tower(self) -> ModelProto:
        """Return the tower that takes a text's rows of the token table."""
        self._tokens = TEXT_TOKENS
        last = self._node("Gather", self._encoder(INPUT, "text_model"), np.array([TEXT_TOKENS - 1]), axis=1)
        self._tokens = 1
        pooled = self._norm(last, "text_model.final_layer_norm")
        return self._finished(TEXT_TOKENS, self._linear(pooled, "text_model.head"))

"""Integer operators in ONNX's QDQ form: a float operator between DequantizeLinear and QuantizeLinear."""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto, helper

from edgeclf.optimize.quantize.full_integer.nodes import Node, QuantParams
from edgeclf.runtime.arrays import Array
from edgeclf.writers.onnx.graph import OPSET, Graph, Value

_WIDE_OPSET = 21  # the first opset that can quantize to 16 bits
_NAMES = {"select": "Where"}  # other operators are named by capitalizing the kind
_BEFORE_THE_START = -(2**31)  # the stop of a reversed slice that includes index 0


def write_onnx_integer(nodes: Sequence[Node]) -> bytes:
    """Return the ONNX file of a full-integer network, with a fixed batch size of 1."""
    has_16_bits = any(node.qparams and node.qparams.bits == 16 for node in nodes)
    writer = _Writer(_WIDE_OPSET if has_16_bits else OPSET)
    for node in nodes:
        writer.write(node)
    writer.graph.add_many("DequantizeLinear", writer.with_qparams(nodes[-1]), [Value("scores", 2)])
    return writer.graph.to_bytes(
        helper.make_tensor_value_info("ids", TensorProto.INT32, nodes[0].shape),
        helper.make_tensor_value_info("scores", TensorProto.FLOAT, nodes[-1].shape),
        writer.opset,
    )


class _Writer:
    def __init__(self, opset: int) -> None:
        self.opset, self.graph = opset, Graph()
        self._integers: dict[Node, Value] = {}

    def _parameters(self, qparams: QuantParams | None) -> list[Value]:
        arrays = [np.array(qparams.scale), np.array(qparams.zero_point, qparams.dtype)] if qparams else []
        return list(map(self.graph.constant, arrays))

    def with_qparams(self, node: Node) -> list[Value]:
        """Return a node's integer output, followed by its scale and zero point if it has them."""
        return [self._integers[node], *self._parameters(node.qparams)]

    def _dequantize(self, node: Node) -> Value:
        inputs = self.with_qparams(node)
        return self.graph.add("DequantizeLinear", *inputs) if node.qparams else inputs[0]

    def _quantize(self, x: Value, qparams: QuantParams | None) -> Value:
        return self.graph.add("QuantizeLinear", x, *self._parameters(qparams)) if qparams else x

    def _fake_quantize(self, x: Value, qparams: QuantParams | None) -> Value:
        """Quantize and dequantize `x`. Use it between the ONNX operators that make up a single node."""
        return self.graph.add("DequantizeLinear", self._quantize(x, qparams), *self._parameters(qparams))

    def _weights(self, codes: Array, scales: Array) -> Value:
        """Dequantize a constant that has one scale, or one scale per index of axis 0."""
        scales = scales.reshape(-1 if scales.size > 1 else ())
        arrays = (codes, scales, np.zeros(scales.shape, codes.dtype))
        return self.graph.add("DequantizeLinear", *map(self.graph.constant, arrays), axis=0)

    def write(self, node: Node) -> None:
        graph, settings = self.graph, node.settings
        if node.kind == "ids":
            value = Value("ids", 2)
        elif node.kind == "constant":
            array = settings["array"]
            value = graph.constant(node.qparams.codes(array) if node.qparams else array)
        elif node.kind == "lookup":
            value = graph.gather(graph.constant(settings["table"].stored), self._integers[node.inputs[0]])
        else:
            value = self._quantize(self._operator(node, *map(self._dequantize, node.inputs)), node.qparams)
        self._integers[node] = value

    def _operator(self, node: Node, x: Value, *others: Value) -> Value:
        graph, settings = self.graph, node.settings
        match node.kind:
            case "requantize":
                return x
            case "nonzero":
                return graph.cast(x, "bool")
            case "reshape":
                return graph.add("Reshape", x, graph.ints(*node.shape))
            case "concat":
                return graph.add("Concat", x, *others, axis=settings["axis"])
            case "slice":
                kept = settings["kept"]
                stop = kept.stop if kept.stop >= 0 else _BEFORE_THE_START
                bounds = (kept.start, stop, settings["axis"], kept.step)
                return graph.add("Slice", x, *map(graph.ints, bounds))
            case "mean" if self.opset == OPSET:
                return graph.add("ReduceMean", x, axes=[1], keepdims=0)
            case "mean" | "sum":
                return graph.add(f"Reduce{node.kind.title()}", x, graph.ints(1), keepdims=0)
            case "affine" if len(node.shape) == 2:
                return self._product(node, x)
            case "affine" | "conv" | "pool":
                x = self._fake_quantize(graph.add("Transpose", x, perm=[0, 2, 1]), node.inputs[0].qparams)
                x = self._pool(node, x) if node.kind == "pool" else self._product(node, x)
                return graph.add("Transpose", self._fake_quantize(x, node.qparams), perm=[0, 2, 1])
        return graph.add(_NAMES.get(node.kind, node.kind.title()), x, *others)

    def _pool(self, node: Node, x: Value) -> Value:
        layer = node.settings["layer"]
        name = "MaxPool" if layer.kind == "max" else "AveragePool"
        return self.graph.add(name, x, kernel_shape=[layer.size], strides=[layer.stride])

    def _product(self, node: Node, x: Value) -> Value:
        """Write a Gemm for a vector, or a Conv for a channels-first sequence."""
        kernel, layer = node.settings["kernel"], node.settings.get("layer")
        bias = self._weights(*node.bias("int32"))
        if len(node.shape) == 2:
            result = self.graph.add("Gemm", x, self._weights(kernel.stored.T, kernel.scale), bias, transB=1)
        else:
            filters = kernel.stored.T.reshape(kernel.shape[1], -1, node.inputs[0].shape[-1]).swapaxes(1, 2)
            strides, dilations = ([layer.stride], [layer.dilation]) if layer else (None, None)
            weights = self._weights(filters, kernel.scale)
            result = self.graph.add("Conv", x, weights, bias, strides=strides, dilations=dilations)
        return self.graph.add("Relu", result) if node.settings["relu"] else result

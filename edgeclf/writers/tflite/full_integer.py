"""Writes integer operators as a TFLite file for tflite-micro and LiteRT.

A file with only 8-bit activations also runs on tflite-runtime 2.14.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edgeclf.optimize.quantize.full_integer.nodes import Node, QuantParams
from edgeclf.writers.tflite.graph import Graph, Model, Quantization, Tensor
from edgeclf.writers.tflite.weights import conv_options, fused, pool_options

# By node kind: the TFLite operator, its options, and its versions for 8 and for 16 bits.
_PLAIN: dict[str, tuple[str, Any, int, int]] = {
    "add": ("ADD", schema.AddOptionsT(potScaleInt16=False), 2, 3),
    "sub": ("SUB", schema.SubOptionsT(potScaleInt16=False), 2, 5),
    "mul": ("MUL", schema.MulOptionsT(), 3, 4),
    "max": ("MAXIMUM", None, 2, 4),
    "min": ("MINIMUM", None, 2, 4),
    "relu": ("RELU", None, 2, 3),
    "sigmoid": ("LOGISTIC", None, 2, 3),
    "tanh": ("TANH", None, 2, 3),
    "softmax": ("SOFTMAX", schema.SoftmaxOptionsT(beta=1.0), 2, 3),
    "select": ("SELECT_V2", None, 1, 1),
    "requantize": ("QUANTIZE", None, 2, 2),
    "mean": ("MEAN", schema.ReducerOptionsT(), 2, 3),
    "sum": ("SUM", schema.ReducerOptionsT(), 2, 2),
}


def write_tflite_integer(nodes: Sequence[Node]) -> bytes:
    """Return the TFLite file of a full-integer network. Only its output is float."""
    graph, tensors = Graph(Model(has_bodies=False)), dict[Node, Tensor]()
    for node in nodes:
        tensors[node] = _write(graph, node, [tensors[each] for each in node.inputs])
    last = tensors[nodes[-1]]
    version = _version(nodes[-1], 2, 3)
    graph.set_outputs(graph.add("DEQUANTIZE", [last], [graph.tensor(last.shape)], version=version))
    return graph.model.to_bytes()


def has_wide_activations(content: bytes) -> bool:
    """Return whether the file has any 16-bit activations."""
    graph = schema.Model.GetRootAs(content).Subgraphs(0)
    return any(graph.Tensors(at).Type() == schema.TensorType.INT16 for at in range(graph.TensorsLength()))


def _version(node: Node, narrow: int, wide: int) -> int:
    """Return the operator version for the node's bit width: `narrow` for 8 bits, `wide` for 16."""
    return 1 if node.qparams is None else narrow if node.qparams.bits == 8 else wide


def _quantization(qparams: QuantParams | None) -> Quantization | None:
    return Quantization(np.array([qparams.scale]), qparams.zero_point) if qparams else None


def _result(graph: Graph, node: Node, *shape: int) -> Tensor:
    dtype = node.qparams.dtype if node.qparams else "int32"
    return graph.tensor(shape or node.shape, dtype, _quantization(node.qparams))


def _write(graph: Graph, node: Node, inputs: list[Tensor]) -> Tensor:
    settings = node.settings
    match node.kind:
        case "ids":
            return graph.input(Tensor(0, node.shape, "int32"))
        case "constant":
            array = node.qparams.codes(settings["array"]) if node.qparams else settings["array"]
            return graph.constant(array, _quantization(node.qparams))
        case "nonzero":
            return graph.add("NOT_EQUAL", [*inputs, graph.ints([0])], [graph.tensor(node.shape, "bool")])
        case "lookup":
            table = graph.constant(settings["table"].stored, _quantization(node.qparams))
            return graph.gather(table, inputs[0])
        case "reshape":
            return graph.reshape(inputs[0], *node.shape)
        case "slice":
            return _slice(graph, node, inputs[0])
        case "concat":
            options = schema.ConcatenationOptionsT(axis=settings["axis"])
            return graph.add("CONCATENATION", inputs, [_result(graph, node)], options, _version(node, 2, 3))
        case "pool":
            name = "MAX_POOL_2D" if settings["layer"].kind == "max" else "AVERAGE_POOL_2D"
            return _add_2d(graph, node, name, inputs, pool_options(settings["layer"]), _version(node, 2, 3))
        case "affine" | "conv":
            return _product(graph, node, inputs[0])
        case "mean" | "sum":
            inputs.append(graph.ints([1]))
    name, options, *versions = _PLAIN[node.kind]
    return graph.add(name, inputs, [_result(graph, node)], options, _version(node, *versions))


def _slice(graph: Graph, node: Node, x: Tensor) -> Tensor:
    kept, axis = node.settings["kept"], node.settings["axis"]
    begin, end, strides = [0] * len(x.shape), list(x.shape), [1] * len(x.shape)
    begin[axis], end[axis], strides[axis] = kept.start, kept.stop, kept.step
    options = schema.StridedSliceOptionsT(endMask=(kept.stop < 0) << axis)
    inputs = [x, *map(graph.ints, (begin, end, strides))]
    return graph.add("STRIDED_SLICE", inputs, [_result(graph, node)], options, _version(node, 2, 2))


def _add_2d(graph: Graph, node: Node, name: str, inputs: list[Tensor], options: Any, version: int) -> Tensor:
    """Add a 2D operator, reshaping its first input and its output as `[1, 1, steps, channels]`."""
    x, *others = inputs
    image = graph.reshape(x, *(1, 1, *x.shape)[-4:])
    result = _result(graph, node, *(1, 1, *node.shape)[-4:])
    graph.add(name, [image, *others], [result], options, version)
    return graph.reshape(result, *node.shape)


def _product(graph: Graph, node: Node, x: Tensor) -> Tensor:
    kernel, relu, layer = node.settings["kernel"], node.settings["relu"], node.settings.get("layer")
    codes, scales = node.bias("int32" if x.dtype == "int8" else "int64")
    bias, by_output = graph.constant(codes, Quantization(scales)), kernel.stored.T
    if layer is None and kernel.scale.size == 1:
        options = schema.FullyConnectedOptionsT(fusedActivationFunction=fused(relu), keepNumDims=True)
        inputs = [x, graph.constant(by_output, Quantization(kernel.scale)), bias]
        return graph.add("FULLY_CONNECTED", inputs, [_result(graph, node)], options, _version(node, 5, 7))
    # With per-channel scales, FULLY_CONNECTED would be too new for tflite-runtime 2.14.
    filters = graph.constant(by_output.reshape(len(codes), 1, -1, x.shape[-1]), Quantization(kernel.scale))
    options = conv_options(layer, relu)
    return _add_2d(graph, node, "CONV_2D", [x, filters, bias], options, _version(node, 3, 4))

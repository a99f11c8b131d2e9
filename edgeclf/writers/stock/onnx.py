"""Converts with tf2onnx, then gives the file the bundle's interface and smaller weights.

onnxruntime's quantizer is not used: it picks one scale for a whole batch, and breaks graphs with loops.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import onnx
from onnx import TensorProto, helper, numpy_helper

from edgeclf.optimize.quantize.rounding import WeightEncoding, encode
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.writers.format import StockConverter
from edgeclf.writers.onnx.graph import IR_VERSION, OPSET, every_graph

_SMALLEST_QUANTIZED = 256  # elements
_WEIGHT_TYPES = {
    TensorProto.INT8: QuantizationMode.INT8,
    TensorProto.FLOAT16: QuantizationMode.FP16,
    TensorProto.FLOAT: QuantizationMode.NONE,
}


def _convert(graph: Any, tensors: list[str], modes: Sequence[QuantizationMode]) -> Iterator[bytes]:
    import tf2onnx

    inputs, outputs = tensors[:1], tensors[1:]
    model, _ = tf2onnx.convert.from_graph_def(graph, input_names=inputs, output_names=outputs, opset=OPSET)
    # TensorFlow's ScatterNd sums the updates to a repeated index, but tf2onnx's version overwrites them.
    adding = {node.name for node in graph.node if node.op == "ScatterNd"}
    for node in model.graph.node:
        if node.op_type == "ScatterND" and node.name in adding:
            node.attribute.append(helper.make_attribute("reduction", "add"))
    return (_finished(model, mode) for mode in modes)


def _finished(converted: onnx.ModelProto, mode: QuantizationMode) -> bytes:
    """Return the file with the standard input and output names, and its weights stored as `mode` asks."""
    model = deepcopy(converted)
    model.ir_version, model.producer_name = IR_VERSION, "edgeclf"
    model.ClearField("opset_import")
    model.opset_import.append(helper.make_opsetid("", OPSET))
    ends = {"ids": model.graph.input[0], "scores": model.graph.output[0]}
    renamed = {value.name: name for name, value in ends.items()}
    for name, value in ends.items():
        value.name, value.type.tensor_type.shape.dim[0].dim_param = name, "batch"
    for graph in list(every_graph(model.graph)):
        _replace_erfc(graph)
        for node in graph.node:
            if not onnx.defs.has(node.op_type, node.domain):
                raise ValueError(f"it has no operator for {node.op_type}")
            for names in (node.input, node.output):
                names[:] = [renamed.get(name, name) for name in names]
        if mode is not QuantizationMode.NONE:
            _shrink_weights(graph, WeightEncoding(bits=8 if mode.is_integer else 16))
    content: bytes = model.SerializeToString()
    return content


def _replace_erfc(graph: onnx.GraphProto) -> None:
    """Rewrite Erfc as 1 - Erf. TensorFlow's GELU uses Erfc, which neither ONNX nor tf2onnx has."""
    for at, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Erfc":
            result, erf, one = node.output[0], f"{node.output[0]}/erf", f"{node.output[0]}/one"
            graph.initializer.append(helper.make_tensor(one, TensorProto.FLOAT, [], [1]))
            node.CopyFrom(helper.make_node("Erf", node.input, [erf]))
            graph.node.insert(at + 1, helper.make_node("Sub", [one, erf], [result]))


def _shrink_weights(graph: onnx.GraphProto, encoding: WeightEncoding) -> None:
    """Store the large matrices in int8 or float16. onnxruntime converts them back to float32 at load."""
    tables = {node.input[0] for node in graph.node if node.op_type == "Gather"}
    # These operators' weights start with the output channels. The value is how many axes those span.
    leading = {
        name: 1 if node.op_type == "Conv" else 2
        for node in graph.node
        if node.op_type in ("Conv", "LSTM", "GRU")
        for name in node.input[1:3]
    }
    restoring = []
    for tensor in list(graph.initializer):
        shape, name = tuple(tensor.dims), tensor.name
        is_matrix = sum(size > 1 for size in shape) > 1 and math.prod(shape) >= _SMALLEST_QUANTIZED
        if tensor.data_type != TensorProto.FLOAT or not is_matrix:
            continue
        by_row = name in tables or name in leading
        axes = leading.get(name, 1) if by_row else len(shape) - 1
        values = numpy_helper.to_array(tensor).reshape(math.prod(shape[:axes]), -1)
        if abs(values).max() > 1e4:  # this is an additive attention mask, not a weight
            continue
        weight = encode(values, encoding, table=by_row)
        tensor.CopyFrom(numpy_helper.from_array(weight.stored.reshape(shape), f"{name}/stored"))
        floats = name if weight.scale is None else f"{name}/float"
        restoring.append(helper.make_node("Cast", [tensor.name], [floats], to=TensorProto.FLOAT))
        if weight.scale is not None:
            scale = weight.scale.reshape(shape[:axes] + (1,) * (len(shape) - axes) if by_row else -1)
            graph.initializer.append(numpy_helper.from_array(scale, f"{name}/scale"))
            restoring.append(helper.make_node("Mul", [floats, f"{name}/scale"], [name]))
    for node in reversed(restoring):
        graph.node.insert(0, node)


def _has_fused_recurrence(content: bytes) -> bool:
    return any(node.op_type in ("LSTM", "GRU") for node in onnx.load_from_string(content).graph.node)


def _weight_counts(content: bytes) -> Counter[QuantizationMode]:
    """Count the elements of the file's matrices, by storage type."""
    counts: Counter[QuantizationMode] = Counter()
    for graph in every_graph(onnx.load_from_string(content).graph):
        for tensor in graph.initializer:
            if tensor.data_type in _WEIGHT_TYPES and sum(size > 1 for size in tensor.dims) > 1:
                counts[_WEIGHT_TYPES[tensor.data_type]] += math.prod(tensor.dims)
    return counts


CONVERTER = StockConverter("tf2onnx", _convert, _weight_counts, is_fastest=_has_fused_recurrence)

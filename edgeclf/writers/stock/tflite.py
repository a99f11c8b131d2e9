"""Converts with TFLiteConverter, then gives the file the bundle's interface."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.writers.format import StockConverter
from edgeclf.writers.tflite.graph import pack

_HOLD_WEIGHTS = {getattr(schema.BuiltinOperator, name) for name in ("FULLY_CONNECTED", "CONV_2D", "GATHER")}
_WEIGHT_TYPES = {
    schema.TensorType.INT8: QuantizationMode.INT8,
    schema.TensorType.FLOAT16: QuantizationMode.FP16,
    schema.TensorType.FLOAT32: QuantizationMode.NONE,
}


def _convert(graph: Any, tensors: list[str], modes: Sequence[QuantizationMode]) -> Iterator[bytes]:
    from edgeclf.importers.frameworks import tf

    for mode in modes:
        imported = tf.compat.v1.wrap_function(lambda: tf.graph_util.import_graph_def(graph, name=""), [])
        function = imported.prune(*map(imported.graph.as_graph_element, tensors))
        converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
        # With per-channel scales, FULLY_CONNECTED is version 12, which tflite-runtime 2.14 lacks.
        converter._experimental_disable_per_channel_quantization_for_dense_layers = True
        if mode is not QuantizationMode.NONE:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if mode is QuantizationMode.FP16:
            converter.target_spec.supported_types = [tf.float16]
        yield _with_standard_interface(converter.convert())


def _with_standard_interface(content: bytes) -> bytes:
    """Return the file with the standard input and output names. Reject one that is stateful."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    if any(tensor.isVariable for graph in model.subgraphs for tensor in graph.tensors):
        raise ValueError("the file would keep state between calls")
    buffers = [b"" if buffer.data is None else buffer.data.tobytes() for buffer in model.buffers[1:]]
    if len(model.subgraphs) > 1:
        for graph in model.subgraphs:
            _widen_operands(model, graph, buffers)
    return pack(model, buffers)


def _widen_operands(model: Any, graph: Any, buffers: list[bytes]) -> None:
    """Store the float16 constants that elementwise operators read as float32.

    In a file with a loop, tflite-runtime 2.14 computes wrong results from such constants.
    """
    codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in model.operatorCodes]
    operators = [(each, codes[each.opcodeIndex]) for each in graph.operators or ()]
    operands = {index for each, code in operators if code not in _HOLD_WEIGHTS for index in each.inputs}
    for operator, code in operators:
        if code == schema.BuiltinOperator.DEQUANTIZE and operator.outputs[0] in operands:
            stored = graph.tensors[operator.inputs[0]]
            if stored.type == schema.TensorType.FLOAT16 and stored.buffer and buffers[stored.buffer - 1]:
                values = np.frombuffer(buffers[stored.buffer - 1], np.float16)
                buffers.append(values.astype(np.float32).tobytes())
                graph.tensors[operator.outputs[0]].buffer = len(buffers)
                graph.operators.remove(operator)


def _version_notes(content: bytes) -> list[str]:
    """Return a note if the minimum runtime version that the converter recorded is above 2.14."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    buffers = [each.buffer for each in model.metadata or () if each.name == b"min_runtime_version"]
    recorded = b" ".join(model.buffers[index].data.tobytes() for index in buffers)
    version = [int(number) for number in re.findall(rb"\d+", recorded)[:2]]
    if version <= [2, 14]:
        return []
    major, minor = version
    return [f"model.tflite needs TensorFlow Lite {major}.{minor}, so tflite-runtime 2.14 cannot run it."]


def _weight_counts(content: bytes) -> Counter[QuantizationMode]:
    """Count the elements of the file's matrices, by storage type."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    stored = {
        tensor.buffer: tensor
        for graph in model.subgraphs
        for tensor in graph.tensors
        if model.buffers[tensor.buffer].data is not None and tensor.type in _WEIGHT_TYPES
    }
    counts: Counter[QuantizationMode] = Counter()
    for tensor in stored.values():
        if tensor.shape is not None and len(tensor.shape) > 1:
            counts[_WEIGHT_TYPES[tensor.type]] += math.prod(tensor.shape.tolist())
    return counts


CONVERTER = StockConverter("TFLiteConverter", _convert, _weight_counts, compatibility_notes=_version_notes)

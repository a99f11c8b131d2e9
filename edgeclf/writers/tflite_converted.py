"""TFLiteConverter's files, given the interface of every bundle."""

import math
import re
from collections import Counter
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edgeclf.writers.tflite_graph import pack

_HOLD_WEIGHTS = {getattr(schema.BuiltinOperator, name) for name in ("FULLY_CONNECTED", "CONV_2D", "GATHER")}
_WEIGHT_TYPES = {
    schema.TensorType.INT8: "int8",
    schema.TensorType.FLOAT16: "fp16",
    schema.TensorType.FLOAT32: "none",
}


def with_standard_interface(content: bytes) -> bytes:
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    if any(tensor.isVariable for graph in model.subgraphs for tensor in graph.tensors):
        raise ValueError("the file would keep state between calls")
    buffers = [b"" if buffer.data is None else buffer.data.tobytes() for buffer in model.buffers[1:]]
    if len(model.subgraphs) > 1:
        for graph in model.subgraphs:
            _widen_operands(model, graph, buffers)
    return pack(model, buffers)


def _widen_operands(model: Any, graph: Any, buffers: list[bytes]) -> None:
    """Beside a loop, 2.14 gets an elementwise operator on a float16 constant wrong. These become float32."""
    codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in model.operatorCodes]
    operands = {
        index
        for each in graph.operators or ()
        if codes[each.opcodeIndex] not in _HOLD_WEIGHTS
        for index in each.inputs
    }
    for operator in list(graph.operators or ()):
        if (
            codes[operator.opcodeIndex] == schema.BuiltinOperator.DEQUANTIZE
            and operator.outputs[0] in operands
        ):
            stored = graph.tensors[operator.inputs[0]]
            if stored.type == schema.TensorType.FLOAT16 and stored.buffer and buffers[stored.buffer - 1]:
                buffers.append(
                    np.frombuffer(buffers[stored.buffer - 1], np.float16).astype(np.float32).tobytes()
                )
                graph.tensors[operator.outputs[0]].buffer = len(buffers)
                graph.operators.remove(operator)


def oldest_runtime(content: bytes) -> tuple[int, ...]:
    """The first version of TensorFlow Lite that has all its operators, as the converter recorded it."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    records = [
        model.buffers[each.buffer].data
        for each in model.metadata or ()
        if each.name == b"min_runtime_version"
    ]
    return tuple(int(number) for record in records for number in re.findall(rb"\d+", record.tobytes())[:2])


def weight_counts(content: bytes) -> Counter[str]:
    """The entries of its matrices, by how they are stored."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    stored = {
        tensor.buffer: tensor
        for graph in model.subgraphs
        for tensor in graph.tensors
        if model.buffers[tensor.buffer].data is not None and tensor.type in _WEIGHT_TYPES
    }
    counts: Counter[str] = Counter()
    for tensor in stored.values():
        if tensor.shape is not None and len(tensor.shape) > 1:
            counts[_WEIGHT_TYPES[tensor.type]] += math.prod(tensor.shape.tolist())
    return counts

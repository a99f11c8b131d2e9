"""A small builder for ONNX graphs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import ValueInfoProto, helper, numpy_helper

from edgeclf.network.weight import Weight
from edgeclf.optimize.dead_code import live_operators
from edgeclf.runtime.arrays import Array

OPSET, IR_VERSION = 17, 8
CONTRIB_DOMAIN = "com.microsoft"


@dataclass(frozen=True, eq=False)
class Value:
    """A named tensor in a graph."""

    name: str
    rank: int
    steps: int | None = None  # the largest size that axis 1 can have, if that is known
    constant: bool = False


_Values = Sequence[Value | None]  # None marks an omitted optional input or output


def float_info(value: Value) -> ValueInfoProto:
    return helper.make_tensor_value_info(value.name, onnx.TensorProto.FLOAT, None)


class Graph:
    """The main graph, or the body of an If or Scan. A body can read the values of its enclosing graphs."""

    def __init__(self, parent: "Graph | None" = None) -> None:
        self._numbers: Iterator[int] = parent._numbers if parent else count()
        self._root: Graph = parent._root if parent else self
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: dict[tuple[object, ...], onnx.TensorProto] = {}
        self._folded: dict[str, Value] = {}
        self._contrib = False

    def new_value(self, rank: int) -> Value:
        return Value(f"v{next(self._numbers)}", rank)

    def constant(self, array: Array) -> Value:
        """Return a constant. Equal constants are stored once, in the main graph."""
        key = (array.tobytes(), array.shape, array.dtype)
        initializers = self._root._initializers
        if key not in initializers:
            initializers[key] = numpy_helper.from_array(array, self.new_value(array.ndim).name)
        return Value(initializers[key].name, array.ndim, constant=True)

    def ints(self, *values: int) -> Value:
        return self.constant(np.array(values, np.int64))

    def add_many(self, operator: str, inputs: _Values, outputs: _Values, **attributes: Any) -> None:
        """Append a node with the given outputs."""
        reads, writes = [[value.name if value else "" for value in values] for values in (inputs, outputs)]
        self._nodes.append(helper.make_node(operator, reads, writes, **attributes))
        self._root._contrib |= attributes.get("domain") == CONTRIB_DOMAIN

    def add(self, operator: str, *inputs: Value | None, rank: int | None = None, **attributes: Any) -> Value:
        """Append a node and return its single output, whose rank defaults to the highest input rank."""
        result = self.new_value(max(value.rank for value in inputs if value) if rank is None else rank)
        if operator == "Identity" or not all(value and value.constant for value in inputs):
            self.add_many(operator, inputs, [result], **attributes)
            return result
        # onnxruntime folds this node at load. It goes in the main graph, so that all bodies share one copy.
        key, folded = repr((operator, inputs, attributes)), self._root._folded
        if key not in folded:
            self._root.add_many(operator, inputs, [result], **attributes)
            folded[key] = replace(result, constant=True)
        return folded[key]

    def cast(self, x: Value, dtype: str) -> Value:
        return self.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def unsqueeze(self, x: Value, axis: int) -> Value:
        return self.add("Unsqueeze", x, self.ints(axis), rank=x.rank + 1)

    def squeeze(self, x: Value, axis: int) -> Value:
        return self.add("Squeeze", x, self.ints(axis), rank=x.rank - 1)

    def gather(self, table: Value, index: Value) -> Value:
        return self.add("Gather", table, index, rank=table.rank + index.rank - 1)

    def zeros(self, x: Value, columns: int, axis: int = 0) -> Value:
        """Return float zeros `[batch, columns]`, taking the batch size from `axis` of `x`."""
        batch = self.add("Shape", x, rank=1, start=axis, end=axis + 1)
        return self.add("ConstantOfShape", self.add("Concat", batch, self.ints(columns), axis=0), rank=2)

    def dequantize(self, weight: Weight) -> Value:
        """Return a weight as float32. onnxruntime folds Cast and Mul at load, but not DequantizeLinear."""
        stored = self.constant(weight.stored)
        values = stored if weight.stored.dtype == np.float32 else self.cast(stored, "float32")
        return values if weight.scale is None else self.add("Mul", values, self.constant(weight.scale))

    def to_proto(self, inputs: Sequence[ValueInfoProto], *outputs: ValueInfoProto) -> onnx.GraphProto:
        name = self.new_value(0).name
        nodes = live_operators(
            self._nodes, [each.name for each in outputs], lambda node: (_reads(node), node.output)
        )
        return helper.make_graph(nodes, name, inputs, outputs, list(self._initializers.values()))

    def to_body(self, output: Value, *inputs: ValueInfoProto) -> onnx.GraphProto:
        return self.to_proto(inputs, float_info(output))

    def to_bytes(self, input: ValueInfoProto, output: ValueInfoProto, opset: int = OPSET) -> bytes:
        opsets = [helper.make_opsetid("", opset)] + [helper.make_opsetid(CONTRIB_DOMAIN, 1)] * self._contrib
        ir_version = max(IR_VERSION, helper.find_min_ir_version_for(opsets[:1]))
        graph = self.to_proto([input], output)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=ir_version, producer_name="edgeclf")
        content: bytes = model.SerializeToString()
        return content


def every_graph(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """Yield the graph and, recursively, the bodies of its branches and loops."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from every_graph(attribute.g)


def _reads(node: onnx.NodeProto) -> list[str]:
    """Return the names of the values that a node reads, with those that its bodies read."""
    bodies = (body for each in node.attribute if each.HasField("g") for body in every_graph(each.g))
    return [*node.input, *(name for body in bodies for inner in body.node for name in inner.input)]


def contrib_operators(model: bytes) -> list[str]:
    """Return the names of the file's operators that only onnxruntime supports."""
    nodes = (node for graph in every_graph(onnx.load_from_string(model).graph) for node in graph.node)
    return sorted({f"{node.domain}.{node.op_type}" for node in nodes if node.domain == CONTRIB_DOMAIN})

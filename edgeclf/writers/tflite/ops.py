"""The primitives as TFLite operators, at batch size 1 and with static shapes throughout.

Every operator and version here gives the right answer on tflite-runtime 2.14 too.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edgeclf.network import Network
from edgeclf.network.layers import Conv, Pool, Recurrent, Reduction
from edgeclf.network.lowering import Lowering
from edgeclf.network.ops import Binary, Compute, LazySequence, Ops, SkippedSteps, StepRange, Unary
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array
from edgeclf.writers.tflite import weights
from edgeclf.writers.tflite.bidirectional import fuse_directions
from edgeclf.writers.tflite.graph import Graph, Model, Tensor
from edgeclf.writers.tflite.pooling_loop import reduce_rest
from edgeclf.writers.tflite.recurrence import recur

_OPERATORS = {"sigmoid": "LOGISTIC", "max": "MAXIMUM", "min": "MINIMUM"}  # others are the kind in upper case
_OPTIONS = {
    "add": schema.AddOptionsT(),
    "sub": schema.SubOptionsT(),
    "mul": schema.MulOptionsT(),
    "div": schema.DivOptionsT(),
    "softmax": schema.SoftmaxOptionsT(beta=1.0),
    "gelu": schema.GeluOptionsT(),
}


def write_tflite(network: Network) -> bytes:
    """Return the TFLite file of a network."""
    has_bodies = any(
        isinstance(layer, Recurrent) or getattr(layer, "blocks", ()) or network.weighted_rows(layer)
        for layer in network.layers
    )
    graph = Graph(Model(has_bodies))
    ids = graph.input(Tensor(0, (1, network.length), "int32"))
    graph.set_outputs(Lowering(fuse_directions(network), TFLiteOps(graph), ids).output)
    return graph.model.to_bytes()


class TFLiteOps(Ops[Tensor]):
    """Writes the primitives to a graph. An int8 convolution's output stays int8 through max pooling."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        # For some sequences, a function that writes them in a faster way if their order does not matter.
        self._in_any_order: dict[Tensor, Callable[[], Tensor]] = {}

    def unary(self, kind: Unary, x: Tensor) -> Tensor:
        x = self.graph.dequantize(x)
        name, version = _OPERATORS.get(kind, kind.upper()), 2 if kind == "sign" else 1
        return self.graph.add(name, [x], [self.graph.like(x)], _OPTIONS.get(kind), version)

    def binary(self, kind: Binary, x: Tensor, y: "Tensor | Array") -> Tensor:
        graph = self.graph
        x, y = graph.dequantize(x), graph.dequantize(y) if isinstance(y, Tensor) else graph.constant(y)
        result = graph.like(x, np.broadcast_shapes(x.shape, y.shape))
        return graph.add(_OPERATORS.get(kind, kind.upper()), [x, y], [result], _OPTIONS.get(kind))

    def reduce(self, kind: Reduction, x: Tensor) -> Tensor:
        graph = self.graph
        x = self._in_any_order[x]() if x in self._in_any_order else x
        x = x if kind == "max" else graph.dequantize(x)
        name, result = "REDUCE_MAX" if kind == "max" else kind.upper(), graph.like(x, (1, *x.shape[2:]))
        graph.add(name, [x, graph.ints([1])], [result], schema.ReducerOptionsT(), 2 if x.quantization else 1)
        return graph.dequantize(result)

    def reduce_rest(
        self, kind: Literal["sum", "max"], steps: LazySequence[Tensor], skipped: SkippedSteps[Tensor]
    ) -> Tensor:
        return reduce_rest(self.graph, TFLiteOps, kind, steps, skipped)

    def channel_mean(self, x: Tensor) -> Tensor:
        graph, x = self.graph, self.graph.dequantize(x)
        inputs, options = [x, graph.ints([len(x.shape) - 1])], schema.ReducerOptionsT(keepDims=True)
        return graph.add("MEAN", inputs, [graph.like(x, (*x.shape[:-1], 1))], options)

    def slice(self, x: Tensor, start: int, stop: int | None, stride: int = 1, axis: int = 1) -> Tensor:
        graph, kept = self.graph, range(x.shape[axis])[start:stop:stride]
        if kept == range(x.shape[axis]):
            return x
        if stride != 1:
            return graph.gather(x, graph.ints(kept), axis)
        return graph.slice(graph.dequantize(x), kept, axis)

    def split(self, x: Tensor, parts: int, size: int) -> list[Tensor]:
        return self.graph.split(x, parts, -1)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return self.graph.concat([self.graph.dequantize(part) for part in parts], axis)

    def pad(self, x: Tensor, before: int, after: int, value: Array) -> Tensor:
        def edge(count: int) -> list[Tensor]:
            return [self.graph.constant(np.full((1, count, *x.shape[2:]), value))] if count else []

        return self.concat([*edge(before), x, *edge(after)], 1)

    def flatten(self, x: Tensor) -> Tensor:
        return self.graph.dequantize(self.graph.reshape(x, 1, x.shape[1] * x.shape[2]))

    def expand_to_float(self, x: Tensor) -> Tensor:
        return self.graph.reshape(self.graph.cast(x, "float32"), *x.shape, 1)

    def squeeze_to_int(self, x: Tensor) -> Tensor:
        return self.graph.cast(self.graph.reshape(x, *x.shape[:2]), "int32")

    def _counts(self, ids: Tensor, id_count: int) -> Tensor:
        graph, real = self.graph, self.graph.cast(self.graph.cast(ids, "bool"), "float32")
        inputs = [graph.reshape(ids, *ids.shape, 1), real, graph.ints([id_count])]
        return graph.add("SCATTER_ND", inputs, [graph.tensor([id_count])])

    def histogram(self, ids: Tensor, id_count: int) -> Tensor:
        return self.graph.reshape(self._counts(ids, id_count), 1, id_count, 1)

    def repeats(self, ids: Tensor, id_count: int) -> Tensor:
        """Reshaping the whole histogram would copy it, so only the result is reshaped."""
        return self.graph.reshape(self.graph.gather(self._counts(ids, id_count), ids), *ids.shape, 1)

    def weighted_rows(self, table: Weight, ids: Tensor, weights: Tensor) -> Tensor:
        """Use one matrix product, with each row's scale applied to its weight."""
        if table.scale is not None and table.scale.size == table.shape[0]:
            weights = self.binary("mul", weights, self.gather(table.scale, ids))
            table = Weight(table.stored, np.ones((1, 1), np.float32))
        graph, columns = self.graph, table.shape[1]
        factors = [graph.reshape(weights, 1, 1, ids.shape[1]), self.lookup(table, ids)]
        product = graph.add(
            "BATCH_MATMUL", factors, [graph.tensor((1, 1, columns))], schema.BatchMatMulOptionsT()
        )
        return graph.reshape(product, 1, columns)

    def lookup(self, table: Weight, ids: Tensor) -> Tensor:
        return weights.lookup(self, self.graph, table, ids)

    def gather(self, table: Array, index: Tensor) -> Tensor:
        return self.graph.gather(self.graph.constant(table), index)

    def affine(self, x: Tensor, kernel: Weight, bias: "Array | None", relu: bool = False) -> Tensor:
        return weights.affine(self, self.graph, self.graph.dequantize(x), kernel, bias, relu)

    def conv(self, x: Tensor, kernel: Weight, layer: Conv, relu: bool) -> Tensor:
        return weights.conv(self.graph, self.graph.dequantize(x), kernel, layer, relu)

    def lookup_conv(
        self, table: Weight, ids: Tensor, kernel: Weight | None, layer: Conv, relu: bool
    ) -> Tensor:
        if not (table.integer and kernel and kernel.integer):
            return super().lookup_conv(table, ids, kernel, layer, relu)
        output = weights.output_quantization(table, kernel, layer, relu)
        write = partial(weights.integer_lookup_conv, self.graph, table, ids, kernel, layer, relu, output)
        result = write()
        self._in_any_order[result] = partial(write, any_order=True)
        return result

    def sum_taps(self, products: Tensor, layer: Conv, relu: bool) -> Tensor:
        return weights.sum_taps(self.graph, self.graph.dequantize(products), layer, relu)

    def pool(self, x: Tensor, layer: Pool) -> Tensor:
        graph = self.graph
        x = x if layer.kind == "max" else graph.dequantize(x)
        _, steps, channels = x.shape
        count = (steps - layer.size) // layer.stride + 1
        name = "MAX_POOL_2D" if layer.kind == "max" else "AVERAGE_POOL_2D"
        image, pooled = graph.reshape(x, 1, 1, steps, channels), graph.like(x, (1, 1, count, channels))
        graph.add(name, [image], [pooled], weights.pool_options(layer), version=2 if x.quantization else 1)
        return graph.reshape(pooled, 1, count, channels)

    def cumsum(self, x: Tensor) -> Tensor:
        inputs = [x, self.graph.ints(1)]
        return self.graph.add("CUMSUM", inputs, [self.graph.like(x)], schema.CumsumOptionsT())

    def scatter(self, values: Tensor, slots: Tensor) -> Tensor:
        graph, count = self.graph, values.shape[1]
        inputs = [graph.reshape(slots, 1, count, 1), values, graph.ints([count + 1])]
        scattered = graph.add("SCATTER_ND", inputs, [graph.like(values, [count + 1])])
        return self.slice(graph.reshape(scattered, 1, count + 1), 1, None)

    def gather_steps(self, x: Tensor, index: Tensor) -> Tensor:
        return self.graph.gather(x, self.graph.reshape(index, index.shape[1]), 1)

    def padding_length(self, ids: Tensor, at_end: bool) -> Tensor:
        graph = self.graph
        if at_end:
            ids = graph.add("REVERSE_V2", [ids, graph.ints([1])], [graph.like(ids)])
        real = graph.cast(graph.cast(ids, "bool"), "uint8")  # ARG_MAX is vectorized for uint8 only
        options = schema.ArgMaxOptionsT(outputType=schema.TensorType.INT32)
        return graph.add("ARG_MAX", [real, graph.ints([1])], [graph.tensor([1], "int32")], options)

    def batch_min(self, x: Tensor) -> Tensor:
        return x

    def recur(self, layer: Recurrent, steps: LazySequence[Tensor], run: StepRange[Tensor]) -> Tensor:
        return recur(self.graph, TFLiteOps, layer, steps, run)

    def if_less(self, x: Tensor, limit: int, source: Tensor, then: Compute[Tensor], default: Array) -> Tensor:
        graph, if_true, if_false = self.graph, Graph(self.graph.model), Graph(self.graph.model)
        if_true.set_outputs(then(TFLiteOps(if_true), if_true.input(source)))
        if_false.input(source)
        if_false.set_outputs(if_false.constant(default[None]))
        options = schema.IfOptionsT(thenSubgraphIndex=if_true.index, elseSubgraphIndex=if_false.index)
        condition = graph.less(x, graph.ints([limit]))
        return graph.add("IF", [condition, source], [graph.tensor((1, len(default)))], options)

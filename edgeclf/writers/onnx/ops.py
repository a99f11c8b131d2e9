"""The primitives as ONNX operators, for any batch size. A row's result never depends on the other rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from onnx import TensorProto, helper

from edgeclf.network import Network
from edgeclf.network.layers import Aggregation, Conv, Dense, Normalize, Pool, Recurrent, Reduction
from edgeclf.network.lowering import Lowering
from edgeclf.network.ops import Binary, Compute, LazySequence, Ops, SkippedSteps, StepRange, Unary, int32
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array
from edgeclf.writers.onnx.graph import Graph, Value
from edgeclf.writers.onnx.int8_plan import EXPANDED_AT_LOAD, has_table_per_tap
from edgeclf.writers.onnx.integer_conv import integer_lookup_conv
from edgeclf.writers.onnx.recurrence import recur

_END = 2**31 - 1


def write_onnx(network: Network) -> bytes:
    """Return the ONNX file of a network, with a dynamic batch size."""
    graph, ids = Graph(), Value("ids", 2, network.length)
    if _batch_would_matter(network):
        body = Graph(graph)
        row = body.new_value(1)
        batch_of_one = replace(body.unsqueeze(row, 0), steps=network.length)
        scores = body.squeeze(Lowering(network, OnnxOps(body), batch_of_one).output, 0)
        row_info = helper.make_tensor_value_info(row.name, TensorProto.INT32, [network.length])
        scores = graph.add("Scan", ids, body=body.to_body(scores, row_info), num_scan_inputs=1)
    else:
        scores = Lowering(network, OnnxOps(graph), ids).output
    graph.add_many("Identity", [scores], [Value("scores", 2)])
    labels = network.shapes[network.layers[-1].name].channels
    return graph.to_bytes(
        helper.make_tensor_value_info("ids", TensorProto.INT32, ["batch", network.length]),
        helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["batch", labels]),
    )


def _batch_would_matter(network: Network) -> bool:
    """Return whether rows must run one at a time to get the same result in any batch.

    The integer LSTM uses one scale for its whole batch. Also, the last bit of a float sum varies with the
    batch size, and a later rounding to int8 can magnify that. Finally, a longer row makes global pooling
    compute padding that it would skip, and int8 arithmetic gives other results there than those stored.
    """
    summed = rounded = False
    for layer in network.layers:
        integer = any(weight.integer for weight in layer.weights().values())
        if integer and (summed or isinstance(layer, Recurrent)):
            return True
        if rounded and isinstance(layer, Aggregation) and layer.padding_states:
            return True
        rounded |= integer
        summed |= not integer and isinstance(layer, Recurrent | Dense | Aggregation | Normalize)
    return False


def _float(value: float) -> Array:
    return np.array(value, np.float32)


class OnnxOps(Ops[Value]):
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        # The values that are an increasing function of another, each with that value and function.
        self._increasing: dict[Value, tuple[Value, Callable[[Value], Value]]] = {}
        # The float sequences that are cast from uint8, each with its source, which is faster to pool.
        self._codes: dict[Value, Value] = {}

    def _then_increasing(self, x: Value, scale: "Array | None", bias: "Array | None", relu: bool) -> Value:
        """Scale, shift and rectify `x`. A maximum that follows is taken first, which saves work."""

        def finish(y: Value) -> Value:
            y = y if scale is None else self.binary("mul", y, scale)
            y = y if bias is None else self.binary("add", y, bias)
            return self.unary("relu", y) if relu else y

        if (result := finish(x)) is not x:
            self._increasing[result] = x, finish
        return result

    def _from_codes(self, codes: Value) -> Value:
        """Return uint8 codes `[batch, channels, steps]` as a float sequence, and keep them for pooling."""
        result = self.graph.cast(self.graph.add("Transpose", codes, perm=[0, 2, 1]), "float32")
        self._codes[result] = codes
        return result

    def unary(self, kind: Unary, x: Value) -> Value:
        if kind != "gelu":
            return self.graph.add(kind.title(), x)
        error_function = self.graph.add("Erf", self.binary("div", x, _float(2**0.5)))
        doubled = self.binary("mul", x, self.binary("add", error_function, _float(1)))
        return self.binary("mul", doubled, _float(0.5))

    def binary(self, kind: Binary, x: Value, y: "Value | Array") -> Value:
        return self.graph.add(kind.title(), x, y if isinstance(y, Value) else self.graph.constant(y))

    def reduce(self, kind: Reduction, x: Value) -> Value:
        if kind == "max" and x in self._increasing:
            source, finish = self._increasing[x]
            return finish(self.reduce(kind, source))
        if kind == "max" and x in self._codes and (steps := self._codes[x].steps):
            # One window covers the sequence, however much shorter than `steps` it is.
            pooled = self.graph.add(
                "MaxPool", self._codes[x], kernel_shape=[steps], strides=[steps], auto_pad="SAME_UPPER"
            )
            return self.graph.cast(self.flatten(pooled), "float32")
        if kind == "max" and x.rank == 3:  # this is up to three times as fast as ReduceMax
            by_channel = self.graph.add("Transpose", x, perm=[0, 2, 1])
            return self.graph.squeeze(self.graph.add("GlobalMaxPool", by_channel), 2)
        if kind == "sum":
            return self.graph.add("ReduceSum", x, self.graph.ints(1), rank=x.rank - 1, keepdims=0)
        return self.graph.add(f"Reduce{kind.title()}", x, rank=x.rank - 1, axes=[1], keepdims=0)

    def reduce_rest(
        self, kind: Literal["sum", "max"], steps: LazySequence[Value], skipped: SkippedSteps[Value]
    ) -> Value:
        graph = self.graph
        shift = graph.add("ReduceMin", skipped.count)
        shift = shift if steps.stride == 1 else self.binary("mul", shift, int32(steps.stride))
        start, stop = shift, graph.constant(int32(steps.span(steps.count)))
        if skipped.at_end:
            start, stop = graph.constant(int32(0)), graph.add("Sub", stop, shift)
        window = graph.add("Slice", steps.source, start, stop, graph.constant(int32(1)))
        return self.reduce(kind, steps.compute(self, replace(window, steps=steps.span(steps.count))))

    def channel_mean(self, x: Value) -> Value:
        return self.graph.add("ReduceMean", x, axes=[-1])

    def slice(self, x: Value, start: int, stop: int | None, stride: int = 1, axis: int = 1) -> Value:
        if (start, stride, axis) == (0, 1, 1) and stop in (None, x.steps):
            return x
        bounds = (start, (_END if stride > 0 else -_END) if stop is None else stop, axis, stride)
        return self.graph.add("Slice", x, *map(self.graph.ints, bounds))

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        return parts[0] if len(parts) == 1 else self.graph.add("Concat", *parts, axis=axis)

    def pad(self, x: Value, before: int, after: int, value: Array) -> Value:
        rest = [0] * (x.rank - 2)
        pads = self.graph.ints(0, before, *rest, 0, after, *rest)
        result = self.graph.add("Pad", x, pads, self.graph.constant(value))
        return replace(result, steps=x.steps and before + x.steps + after)

    def flatten(self, x: Value) -> Value:
        return self.graph.add("Flatten", x, rank=2)

    def expand_to_float(self, x: Value) -> Value:
        return self.graph.unsqueeze(self.graph.cast(x, "float32"), -1)

    def squeeze_to_int(self, x: Value) -> Value:
        return self.graph.cast(self.graph.squeeze(x, -1), "int32")

    def _counts(self, ids: Value, id_count: int) -> Value:
        graph, real = self.graph, self.graph.cast(self.unary("sign", ids), "float32")
        return graph.add("ScatterElements", graph.zeros(ids, id_count), ids, real, axis=1, reduction="add")

    def histogram(self, ids: Value, id_count: int) -> Value:
        return self.graph.unsqueeze(self._counts(ids, id_count), -1)

    def repeats(self, ids: Value, id_count: int) -> Value:
        return self.graph.unsqueeze(
            self.graph.add("GatherElements", self._counts(ids, id_count), ids, axis=1), -1
        )

    def without_post_padding(self, ids: Value) -> Value:
        graph = self.graph
        last = graph.add("ArgMax", self.unary("sign", ids), rank=1, axis=1, keepdims=0, select_last_index=1)
        end = graph.add("Add", graph.add("ReduceMax", last), graph.ints(1))
        return graph.add("Slice", ids, graph.ints(0), end, graph.ints(1))

    def weighted_rows(self, table: Weight, ids: Value, weights: Value) -> Value:
        """Use one matrix product, with each row's scale applied to its weight."""
        if table.scale is not None and table.scale.size == table.shape[0]:
            weights = self.binary("mul", weights, self.gather(table.scale, ids))
            rows = self.graph.cast(self.gather(table.stored, ids), "float32")
        else:
            rows = self.lookup(table, ids)
        by_step = self.graph.add("Reshape", weights, self.graph.ints(0, 1, -1), rank=3)
        return self.graph.squeeze(self.graph.add("MatMul", by_step, rows), 1)

    def lookup(self, table: Weight, ids: Value) -> Value:
        graph = self.graph
        if table.stored.size <= EXPANDED_AT_LOAD or table.stored.dtype == np.float32:
            return graph.gather(graph.dequantize(table), ids)
        rows = graph.cast(self.gather(table.stored, ids), "float32")
        if table.scale is None:
            return rows
        scale = self.gather(table.scale, ids) if table.scale.size > 1 else table.scale
        return self.binary("mul", rows, scale)

    def gather(self, table: Array, index: Value) -> Value:
        return self.graph.gather(self.graph.constant(table), index)

    def affine(self, x: Value, kernel: Weight, bias: "Array | None", relu: bool = False) -> Value:
        graph = self.graph
        if x.rank == 2 and bias is not None and not kernel.integer:
            result = graph.add("Gemm", x, graph.dequantize(kernel), graph.constant(bias))
            return self.unary("relu", result) if relu else result
        return self._then_increasing(self._matmul(x, kernel), None, bias, relu)

    def _matmul(self, x: Value, kernel: Weight) -> Value:
        graph = self.graph
        if not kernel.integer:
            return graph.add("MatMul", x, graph.dequantize(kernel))
        # Quantize each row with its own scale. DynamicQuantizeLinear would use one for the whole batch.
        assert kernel.scale is not None
        zero_point = graph.constant(np.array(128, np.uint8))
        peak = self.binary("max", graph.add("ReduceMax", self.unary("abs", x), axes=[-1]), _float(1e-20))
        normalized = self.binary("div", x, peak)
        codes = graph.add("QuantizeLinear", normalized, graph.constant(_float(1 / 127)), zero_point)
        sums = graph.add("MatMulInteger", codes, graph.constant(kernel.stored), zero_point)
        rescaled = self.binary("mul", graph.cast(sums, "float32"), peak)
        return self.binary("mul", rescaled, kernel.scale[0] / np.float32(127))

    def lookup_conv(self, table: Weight, ids: Value, kernel: Weight | None, layer: Conv, relu: bool) -> Value:
        """Multiply the table's int8 codes, or look up its products with the kernel, computed at load."""
        graph = self.graph
        if table.integer and (kernel is None or kernel.integer):
            codes, step, lowest = integer_lookup_conv(graph, table, ids, kernel, layer, relu)
            return self._then_increasing(
                self._from_codes(codes), step, lowest if lowest.any() else None, False
            )
        if kernel is None or kernel.integer or not has_table_per_tap(table, layer):
            return super().lookup_conv(table, ids, kernel, layer, relu)
        products = graph.add(
            "MatMul", graph.dequantize(table), graph.dequantize(kernel.side_by_side(layer.size))
        )
        return self.sum_taps(graph.gather(products, ids), layer, relu)

    def sum_taps(self, products: Value, layer: Conv, relu: bool) -> Value:
        graph, filters, terms = self.graph, len(layer.bias), []
        for tap, offset in enumerate(range(0, layer.width, layer.dilation)):
            starts, ends = (offset, tap * filters), (offset + 1 - layer.width or _END, (tap + 1) * filters)
            bounds = (starts, ends, (1, 2), (layer.stride, 1))
            terms.append(graph.add("Slice", products, *(graph.ints(*each) for each in bounds)))
        return self._then_increasing(graph.add("Sum", *terms), None, layer.bias, relu)

    def pool(self, x: Value, layer: Pool) -> Value:
        if layer.kind == "max" and x in self._increasing:
            source, finish = self._increasing[x]
            return finish(self.pool(source, layer))
        if layer.kind == "max" and x in self._codes:
            codes = self.graph.add(
                "MaxPool", self._codes[x], kernel_shape=[layer.size], strides=[layer.stride]
            )
            return self._from_codes(codes)
        # Treat the input as a one-channel image of steps by channels, which needs no transposes.
        operator = "MaxPool" if layer.kind == "max" else "AveragePool"
        image = self.graph.unsqueeze(x, 1)
        pooled = self.graph.add(operator, image, kernel_shape=[layer.size, 1], strides=[layer.stride, 1])
        return self.graph.squeeze(pooled, 1)

    def cumsum(self, x: Value) -> Value:
        return self.graph.add("CumSum", x, self.graph.constant(np.array(1, np.int64)))

    def scatter(self, values: Value, slots: Value) -> Value:
        # Slot 0 becomes index -1, where adding its zero does no harm.
        zeros, index = self.binary("sub", values, values), self.binary("sub", slots, np.array(1, np.int32))
        return self.graph.add("ScatterElements", zeros, index, values, axis=1, reduction="add")

    def gather_steps(self, x: Value, index: Value) -> Value:
        indices = self.graph.unsqueeze(self.graph.cast(index, "int64"), -1)
        return self.graph.add("GatherND", x, indices, batch_dims=1)

    def padding_length(self, ids: Value, at_end: bool) -> Value:
        ordered = self.slice(ids, -1, None, -1) if at_end else ids
        # The result stays int64, since it is only compared and used as an index.
        return self.graph.add("ArgMax", self.unary("sign", ordered), rank=1, axis=1, keepdims=0)

    def batch_min(self, x: Value) -> Value:
        return self.binary("min", x, self.graph.add("ReduceMin", x))

    def recur(self, layer: Recurrent, steps: LazySequence[Value], run: StepRange[Value]) -> Value:
        return recur(self.graph, OnnxOps, layer, steps, run)

    def if_less(self, x: Value, limit: int, source: Value, then: Compute[Value], default: Array) -> Value:
        graph, if_true, if_false = self.graph, Graph(self.graph), Graph(self.graph)
        bound, constant = graph.constant(np.array(limit, np.int64)), graph.constant(default[None])
        x = graph.cast(x, "int64")
        any_row = graph.add("Less", graph.add("ReduceMin", x), bound)
        then_branch = if_true.to_body(then(OnnxOps(if_true), source))
        else_branch = if_false.to_body(if_false.add("Identity", constant))
        result = graph.add("If", any_row, rank=2, then_branch=then_branch, else_branch=else_branch)
        return graph.add("Where", graph.add("Less", graph.unsqueeze(x, 1), bound), result, constant)

"""A convolution over an embedding in 8 bits throughout, so that no call has to quantize.

It either multiplies the embedding's own codes, or sums 8-bit products that are computed when the file loads.
onnxruntime runs QLinearConv with the channels last, and removes the transposes around it.
"""

from dataclasses import dataclass, replace

import numpy as np

from edgeclf.network.layers import Conv
from edgeclf.network.weight import Weight
from edgeclf.optimize.quantize.output_range import bias_codes, output_range, tap_ranges
from edgeclf.runtime.arrays import Array
from edgeclf.writers.onnx.graph import Graph, Value

_ZERO_POINT = np.array(128, np.uint8)  # onnxruntime's fast x86 kernels need unsigned inputs
_ONE = np.array(1, np.float32)
_MAX_PRODUCT_BYTES = 16_000_000  # of memory for one convolution


@dataclass(frozen=True)
class _Operands:
    """The inputs and attributes of a QLinearConv."""

    rows: Value  # uint8 [batch, steps, channels]
    weights: Array  # int8 [filters, channels per group, kernel positions]
    scale: Array  # of each filter's sums
    stride: int
    dilation: int
    groups: int = 1


def has_room_for_products(table: Weight, layer: Conv) -> bool:
    """Return whether every word's 8-bit products with the kernel are computed at load."""
    return table.shape[0] * layer.size * len(layer.bias) <= _MAX_PRODUCT_BYTES


def integer_lookup_conv(
    graph: Graph, table: Weight, ids: Value, kernel: Weight | None, layer: Conv, relu: bool
) -> tuple[Value, Array, Array]:
    """Return uint8 codes `[batch, filters, steps]`, and each filter's scale and value at code 0.

    Each filter's codes cover every possible text, so only a ReLU clips.
    """
    assert table.scale is not None and table.scale.size == 1
    ranges, table_scale = tap_ranges(table, kernel, layer), table.scale[0]
    words = graph.constant((table.stored.astype(np.int16) + _ZERO_POINT).astype(np.uint8))
    if kernel is None:
        scale = np.resize(table_scale, len(layer.bias))
        conv = _sum_of_products(graph, graph.gather(words, ids), scale, layer)
    elif has_room_for_products(table, layer):
        scale = np.maximum(np.abs(ranges).max(axis=(0, 1)) / 127, 1e-12).astype(np.float32)
        products = _products(graph, words, kernel.side_by_side(layer.size), table_scale / scale)
        conv = _sum_of_products(graph, graph.gather(products, ids), scale, layer)
    else:
        assert kernel.scale is not None
        weights = kernel.stored.reshape(layer.size, -1, len(layer.bias)).transpose(2, 1, 0)
        conv = _Operands(
            graph.gather(words, ids), weights, table_scale * kernel.scale[0], layer.stride, layer.dilation
        )
    lowest, highest = output_range(ranges, layer, relu)
    step = np.maximum((highest - lowest) / 255, conv.scale).astype(np.float32)
    constants: list[Array] = [
        *(_ONE, _ZERO_POINT),
        # The output has a single scale of 1, so those of its filters go into the scales of the weights.
        *(conv.weights, conv.scale / step, np.zeros(len(step), np.int8)),
        *(_ONE, np.array(0, np.uint8)),
        bias_codes(layer.bias - lowest, conv.scale),
    ]
    inputs = [graph.add("Transpose", conv.rows, perm=[0, 2, 1]), *map(graph.constant, constants)]
    codes = graph.add(
        "QLinearConv", *inputs, strides=[conv.stride], dilations=[conv.dilation], group=conv.groups
    )
    return replace(codes, steps=ids.steps and (ids.steps - layer.width) // layer.stride + 1), step, lowest


def _products(graph: Graph, words: Value, kernel: Weight, factors: Array) -> Value:
    """Return the codes of `words @ kernel`, times each filter's factor. onnxruntime computes them at load."""
    assert kernel.scale is not None
    columns = kernel.shape[1]
    weights = [kernel.stored, np.resize(factors, columns) * kernel.scale[0], np.zeros(columns, np.int8)]
    constants: list[Array] = [_ONE, _ZERO_POINT, *weights, _ONE, _ZERO_POINT]
    return graph.add("QLinearMatMul", words, *map(graph.constant, constants))


def _sum_of_products(graph: Graph, products: Value, scale: Array, layer: Conv) -> _Operands:
    """With one row per time step and kernel position, a depthwise kernel of ones sums each window."""
    size, filters = layer.size, len(layer.bias)
    rows = graph.add("Reshape", products, graph.ints(0, -1, filters))
    ones = np.ones((filters, 1, size), np.int8)
    return _Operands(rows, ones, scale, size * layer.stride, size * layer.dilation + 1, groups=filters)

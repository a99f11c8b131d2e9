"""The TFLite operators that hold weights, for each way of storing and multiplying them."""

from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edgeclf.network.layers import Conv, Pool
from edgeclf.network.ops import Ops
from edgeclf.network.weight import Weight
from edgeclf.optimize.quantize.output_range import bias_codes, output_range, tap_ranges
from edgeclf.runtime.arrays import Array
from edgeclf.writers.tflite.graph import Graph, Quantization, Tensor

_SMALL_TABLE = 100_000  # elements of the largest table that is expanded to float32 in memory
# A float product with at most this many outputs and at least this many inputs is written as MUL and SUM.
_NARROW_OUTPUTS, _NARROW_INPUTS = 4, 256
# An int8 product with at most this many outputs and at least this many inputs is split into `_PARTS` parts.
_PARTS, _PARTED_OUTPUTS, _PARTED_INPUTS = 4, 4, 2048
_UNIT_SCALE = np.ones((1, 1), np.float32)


def fused(relu: bool) -> int:
    activation: int = schema.ActivationFunctionType.RELU if relu else schema.ActivationFunctionType.NONE
    return activation


def conv_options(layer: Conv | None, relu: bool) -> Any:
    """Return the CONV_2D options of the layer, or those of a 1x1 convolution if it is None."""
    return schema.Conv2DOptionsT(
        padding=schema.Padding.VALID,
        strideW=layer.stride if layer else 1,
        strideH=1,
        dilationWFactor=layer.dilation if layer else 1,
        fusedActivationFunction=fused(relu),
    )


def pool_options(layer: Pool) -> Any:
    return schema.Pool2DOptionsT(
        padding=schema.Padding.VALID, strideW=layer.stride, strideH=1, filterWidth=layer.size, filterHeight=1
    )


def _stored(graph: Graph, weight: Weight, *shape: int) -> Tensor:
    """Add `weight` as a constant in its stored type. If it has several scales, they must be per row."""
    quantization = None if weight.scale is None else Quantization(weight.scale)
    return graph.constant(weight.stored.reshape(shape or weight.shape), quantization)


def lookup(ops: Ops[Tensor], graph: Graph, table: Weight, ids: Tensor) -> Tensor:
    """Write an embedding lookup."""
    # A constant is dequantized once, but not in a body, which is prepared again at each call. A file with
    # bodies is slow enough for two more operators, and so stores each row's scale in 4 bytes and not 12.
    if table.scale is None or (not graph.model.has_bodies and table.stored.size <= _SMALL_TABLE):
        return graph.gather(graph.dequantize(_stored(graph, table)), ids)
    if table.scale.size == 1:
        return graph.dequantize(graph.gather(_stored(graph, table), ids))
    # EMBEDDING_LOOKUP with per-row scales would return zeros on tflite-runtime 2.14.
    codes = graph.gather(graph.constant(table.stored, Quantization(_UNIT_SCALE)), ids)
    return ops.binary("mul", codes, ops.gather(table.scale, ids))


def affine(
    ops: Ops[Tensor], graph: Graph, x: Tensor, kernel: Weight, bias: "Array | None", relu: bool
) -> Tensor:
    """Write `x @ kernel + bias` with the operators that are fastest for the matrix's shape and encoding."""
    inputs, outputs = kernel.shape
    by_output = kernel.transposed()
    narrow = len(x.shape) == 2 and outputs <= _NARROW_OUTPUTS and inputs >= _NARROW_INPUTS
    if narrow and not kernel.integer and not graph.model.has_bodies:
        # FULLY_CONNECTED is vectorized across outputs, and would leave most lanes idle. This needs a file
        # without subgraphs: with them, XNNPACK in 2.14 feeds MUL wrong values for a dequantized constant.
        terms = ops.binary("mul", graph.dequantize(_stored(graph, by_output, outputs, inputs)), x)
        sums = graph.add("SUM", [terms, graph.ints([1])], [graph.tensor([outputs])], schema.ReducerOptionsT())
        result = graph.reshape(sums, 1, outputs)
        result = result if bias is None else ops.binary("add", result, bias)
        return ops.unary("relu", result) if relu else result

    long = len(x.shape) == 2 and outputs <= _PARTED_OUTPUTS and inputs >= _PARTED_INPUTS
    if long and kernel.integer and inputs % _PARTS == 0:
        return _in_parts(ops, graph, x, kernel, bias, relu)

    scales = None
    if kernel.integer and kernel.scale is not None and kernel.scale.size > 1:
        # Per-channel scales need operator version 12, which tflite-runtime 2.14 lacks, so scale afterwards.
        scales, by_output = kernel.scale[0], Weight(by_output.stored, _UNIT_SCALE)
        bias = None if bias is None else bias / scales
    weights = _stored(graph, by_output) if kernel.integer else graph.dequantize(_stored(graph, by_output))
    operands = [x, weights, None if bias is None else graph.constant(bias)]
    options = schema.FullyConnectedOptionsT(
        fusedActivationFunction=fused(relu), keepNumDims=True, asymmetricQuantizeInputs=kernel.integer
    )
    result = graph.tensor((*x.shape[:-1], outputs))
    graph.add("FULLY_CONNECTED", operands, [result], options, version=9 if kernel.integer else 6)
    return result if scales is None else ops.binary("mul", result, scales)


def _in_parts(
    ops: Ops[Tensor], graph: Graph, x: Tensor, kernel: Weight, bias: "Array | None", relu: bool
) -> Tensor:
    """Write a long product with few outputs in a form that fills the vector lanes.

    Each part of `x` is multiplied with each part of the matrix, and a second product sums the matching pairs.
    """
    assert kernel.scale is not None
    side_by_side = replace(kernel.side_by_side(_PARTS), scale=_UNIT_SCALE)
    pairs = affine(ops, graph, graph.reshape(x, 1, _PARTS, x.shape[1] // _PARTS), side_by_side, None, False)
    sums = np.kron(np.eye(_PARTS).reshape(-1, 1), np.eye(kernel.shape[1]) * kernel.scale).astype(np.float32)
    return affine(ops, graph, graph.reshape(pairs, 1, len(sums)), Weight(sums), bias, relu)


def _conv_2d(
    graph: Graph, inputs: list[Tensor], layer: Conv, relu: bool, output: Quantization | None = None
) -> Tensor:
    """Write a 1D convolution as CONV_2D. The result is int8 if `output` gives its quantization."""
    x, filters, bias = inputs
    _, steps, channels = x.shape
    count = (steps - layer.width) // layer.stride + 1
    options = conv_options(layer, relu)
    result = graph.tensor((1, 1, count, len(layer.bias)), x.dtype, output)
    version = 3 if output else 5 if filters.quantization else 1
    graph.add("CONV_2D", [graph.reshape(x, 1, 1, steps, channels), filters, bias], [result], options, version)
    return graph.reshape(result, 1, count, len(layer.bias))


def _filters(graph: Graph, kernel: Weight, layer: Conv) -> Tensor:
    return _stored(graph, kernel.transposed(), len(layer.bias), 1, layer.size, -1)


def conv(graph: Graph, x: Tensor, kernel: Weight, layer: Conv, relu: bool) -> Tensor:
    """Write a convolution with float input and output."""
    filters = _filters(graph, kernel, layer)
    filters = filters if kernel.integer else graph.dequantize(filters)
    return _conv_2d(graph, [x, filters, graph.constant(layer.bias)], layer, relu)


def sum_taps(graph: Graph, products: Tensor, layer: Conv, relu: bool) -> Tensor:
    """Sum each window's products in one operator: a depthwise convolution with a kernel of ones.

    With one row per time step and kernel position, the rows of a window are equally far apart.
    """
    _, steps, _ = products.shape
    count, filters = (steps - layer.width) // layer.stride + 1, len(layer.bias)
    options = schema.DepthwiseConv2DOptionsT(
        padding=schema.Padding.VALID,
        strideW=layer.size * layer.stride,
        strideH=1,
        depthMultiplier=1,
        dilationWFactor=layer.size * layer.dilation + 1,
        fusedActivationFunction=fused(relu),
    )
    rows = graph.reshape(products, 1, 1, steps * layer.size, filters)
    inputs = [
        rows,
        graph.constant(np.ones((1, 1, layer.size, filters), np.float32)),
        graph.constant(layer.bias),
    ]
    result = graph.add(
        "DEPTHWISE_CONV_2D", inputs, [graph.tensor((1, 1, count, filters))], options, version=2
    )
    return graph.reshape(result, 1, count, filters)


def output_quantization(table: Weight, kernel: Weight, layer: Conv, relu: bool) -> Quantization:
    """Return an int8 range for the convolution's output that covers every text, so nothing is clipped."""
    lowest, highest = output_range(tap_ranges(table, kernel, layer), layer, relu)
    low = min(float(lowest.min()), 0.0)
    step = max(float(highest.max()) - low, -low, 1e-6) / 254
    return Quantization(np.array([step]), round(-low / step) - 128)


def integer_lookup_conv(
    graph: Graph,
    table: Weight,
    ids: Tensor,
    kernel: Weight,
    layer: Conv,
    relu: bool,
    output: Quantization,
    any_order: bool = False,
) -> Tensor:
    """Write a lookup and a convolution that stay in int8 throughout.

    With `any_order`, the time steps may come out in another order, which is faster.
    """
    assert table.scale is not None and kernel.scale is not None
    bias_scale = table.scale[0] * kernel.scale[0]
    bias = graph.constant(bias_codes(layer.bias, bias_scale), Quantization(bias_scale))
    x = graph.gather(_stored(graph, table), ids)
    if any_order and layer.size > 1 and layer.stride == layer.dilation == 1:
        x, layer = _windows_by_phase(graph, x, layer.size), replace(layer, size=1)
    return _conv_2d(graph, [x, _filters(graph, kernel, layer), bias], layer, relu, output)


def _windows_by_phase(graph: Graph, x: Tensor, size: int) -> Tensor:
    """Return each window of `size` time steps as one row, for a plain matrix product.

    Every `size`-th window follows the previous one in memory, so `size` contiguous copies hold them all.
    """
    _, steps, channels = x.shape
    lengths = [(steps - first) // size * size for first in range(size)]
    parts = [
        graph.slice(x, range(first, first + length), 1) for first, length in enumerate(lengths) if length
    ]
    return graph.reshape(graph.concat(parts, 1), 1, steps - size + 1, size * channels)

"""Which matrices multiply in int8. A rule on shape and target, so the same inputs give the same bytes.

The thresholds and the measurements behind them are in docs/internals.md.
"""

import numpy as np

from edgeclf.network import layers
from edgeclf.network.layers import Layer, Network
from edgeclf.network.quantize import Plan, products
from edgeclf.network.rounding import Encoding
from edgeclf.network.weight import Weight
from edgeclf.writers.onnx_recurrence import has_operator
from edgeclf.writers.targets import has_dot_product

_LARGE = 16_384  # weights: from here on, quantizing the input costs less than int8 saves
_VERY_LARGE = 65_536  # the same for ONNX, on the targets where medium sizes do not pay
_MANY_STEPS = 48
_LARGE_CONV = 1_000_000  # products for one text; a quarter of that where the input is int8 already


def int8_plan(network: Network, format: str, target: str) -> Plan:
    plan = {(layer.name, field): Encoding() for layer, field, _ in network.weights()}
    return plan | (_tflite(network) if format == "tflite" else _onnx(network, has_dot_product(target)))


def full_integer_plan(network: Network, format: str) -> Plan:
    """A table and a recurrence take one scale. ONNX's 8-bit products have 7-bit weights, as in `_onnx`."""
    plan = {}
    for layer, field, weight in network.weights():
        special = isinstance(layer, layers.Embedding | layers.Recurrent)
        one_scale = special or (not isinstance(layer, layers.Conv) and _even(weight))
        plan[layer.name, field] = Encoding(
            7 if format == "onnx" and not special else 8, one_scale, integer=True
        )
    return plan


def _even(weight: Weight, axis: int = 0) -> bool:
    """Whether one scale leaves the typical channel at least five of its eight bits."""
    peaks = np.abs(weight.values).max(axis=axis)
    return bool(np.median(peaks) * 8 >= peaks.max())


def _feeds_recurrence(network: Network, layer: Layer) -> bool:
    readers = network.readers(layer)
    return any(isinstance(each, layers.Recurrent) or _feeds_recurrence(network, each) for each in readers)


def _tflite(network: Network) -> Plan:
    plan = {}
    counts = products(network)
    for layer, field, weight in network.weights():
        if isinstance(layer, layers.Conv):
            source = network[layer.inputs[0]]
            # An int8 result is faster still, but a recurrence would add its errors up.
            throughout = (
                isinstance(source, layers.Embedding)
                and _even(source.table, axis=1)
                and not _feeds_recurrence(network, layer)
            )
            if counts[layer.name, field] * (4 if throughout else 1) >= _LARGE_CONV:
                plan[layer.name, field] = Encoding(integer=True)
                if throughout:
                    plan[source.name, "table"] = Encoding(one_scale=True, integer=True)
        elif isinstance(layer, layers.Recurrent):
            # Over many steps, the loop multiplies several inputs at once, and int8 pays sooner.
            in_chunks = field == "kernel" and counts[layer.name, field] >= _MANY_STEPS * weight.stored.size
            if weight.stored.size * (2 if in_chunks else 1) >= _LARGE:
                # Scales per channel cost an operator, which counts when it runs in a loop.
                plan[layer.name, field] = Encoding(one_scale=_even(weight), integer=True)
        elif not isinstance(layer, layers.Embedding) and weight.stored.size >= _LARGE:
            plan[layer.name, field] = Encoding(integer=True)
    return plan


def _onnx(network: Network, medium_pays: bool) -> Plan:
    """Integer weights have 7 bits: with 8, onnxruntime's sums saturate on x86 without VNNI."""
    large = _LARGE if medium_pays else _VERY_LARGE
    plan = {}
    for layer, field, weight in network.weights():
        if isinstance(layer, layers.Recurrent):
            # onnxruntime has no integer GRU or RNN.
            fused = layer.cell == "lstm" and has_operator(layer)
            if fused and layer.kernel is not None and layer.recurrent.stored.size >= large:
                plan[layer.name, field] = Encoding(bits=7, one_scale=_even(weight), integer=True)
        elif not isinstance(layer, layers.Embedding) and weight.stored.size >= large:
            plan[layer.name, field] = Encoding(bits=7, integer=True)
    return plan


def faster_format(network: Network, target: str) -> str:
    """TFLite has the cheaper call. ONNX's recurrence wins over many steps, unless only TFLite's is int8."""
    counts, in_onnx = products(network), _onnx(network, has_dot_product(target))
    for layer in network.layers:
        if isinstance(layer, layers.Recurrent) and has_operator(layer):
            size, matrix = layer.recurrent.stored.size, (layer.name, "recurrent")
            if counts[matrix] // size >= _MANY_STEPS and (size < _LARGE or matrix in in_onnx):
                return "onnx"
    return "tflite"

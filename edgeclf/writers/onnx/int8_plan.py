"""Chooses the matrices that ONNX multiplies in int8. Nothing is timed, so the choice is repeatable."""

from edgeclf.network import Network, layers
from edgeclf.optimize.quantize.plans import (
    LARGE_MATRIX,
    MANY_STEPS,
    Plan,
    has_even_channels,
    int8_storage_plan,
)
from edgeclf.optimize.quantize.rounding import WeightEncoding
from edgeclf.support.profiles import Target
from edgeclf.writers.onnx.recurrence import has_operator

INTEGER_BITS = 7  # with 8, onnxruntime's sums saturate on x86 without VNNI
_LARGE_WITHOUT_DOT_PRODUCT = 65_536  # weights


def int8_plan(network: Network, target: Target) -> Plan:
    """Store every matrix in int8, and use int8 arithmetic for those that are large enough to gain."""
    large = LARGE_MATRIX if target.has_dot_product else _LARGE_WITHOUT_DOT_PRODUCT
    plan = int8_storage_plan(network)
    for layer, field, weight in network.weights():
        if isinstance(layer, layers.Recurrent):
            fused = layer.cell == "lstm" and has_operator(layer)  # onnxruntime has no integer GRU or RNN
            if fused and layer.kernel is not None and layer.recurrent.stored.size >= large:
                one_scale = has_even_channels(weight)
                plan[layer.name, field] = WeightEncoding(INTEGER_BITS, one_scale, integer=True)
        elif isinstance(layer, layers.Dense | layers.FlatDense | layers.Conv) and weight.stored.size >= large:
            plan[layer.name, field] = WeightEncoding(INTEGER_BITS, integer=True)
    return plan


def is_fastest(network: Network, target: Target) -> bool:
    """Return whether the ONNX file is expected to be faster than the TFLite file.

    A call costs more than in TFLite, but a fused recurrent operator wins over many time steps, unless its
    matrix is large and cannot use int8 arithmetic.
    """
    plan = int8_plan(network, target)
    return any(
        layer.recurrent.stored.size < LARGE_MATRIX or plan[layer.name, "recurrent"].integer
        for layer in network.layers
        if isinstance(layer, layers.Recurrent) and has_operator(layer) and network.uses(layer) >= MANY_STEPS
    )

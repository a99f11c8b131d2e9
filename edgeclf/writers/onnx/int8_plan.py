"""Chooses the matrices that ONNX multiplies in int8. Nothing is timed, so the choice is repeatable."""

from edgeclf.network import Network, layers
from edgeclf.network.weight import Weight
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
EXPANDED_AT_LOAD = 1_000_000  # elements of the largest table that is expanded to float32 in memory
_LARGE_LOOKUP_CONV = 250_000  # multiplications per text, for a convolution that reads int8 embeddings
_MANY_FILTERS = 384  # with fewer, quantizing each window of a convolution costs more than int8 saves


def has_table_per_tap(table: Weight, layer: layers.Conv) -> bool:
    """Return whether a convolution over this embedding becomes a sum of lookups, which multiplies nothing."""
    return table.shape[0] * layer.size * len(layer.bias) <= EXPANDED_AT_LOAD


def _reads_codes(network: Network, embedding: layers.Embedding) -> bool:
    """Return whether only convolutions read the embedding, and each gains from multiplying its codes."""
    return has_even_channels(embedding.table, axis=1) and all(
        isinstance(each, layers.Conv)
        and each.kernel is not None
        and not has_table_per_tap(embedding.table, each)
        and network.uses(each) * each.kernel.stored.size >= _LARGE_LOOKUP_CONV
        for each in network.readers(embedding)
    )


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
        elif isinstance(layer, layers.Embedding):
            if target.has_dot_product and _reads_codes(network, layer):
                plan[layer.name, field] = WeightEncoding(one_scale=True, integer=True)
                plan |= {
                    (each.name, "kernel"): WeightEncoding(INTEGER_BITS, integer=True)
                    for each in network.readers(layer)
                }
        elif isinstance(layer, layers.Dense | layers.FlatDense | layers.Conv):
            has_few_filters = isinstance(layer, layers.Conv) and len(layer.bias) < _MANY_FILTERS
            if weight.stored.size >= large and not has_few_filters:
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

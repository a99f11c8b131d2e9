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
from edgeclf.writers.onnx.integer_conv import has_room_for_products
from edgeclf.writers.onnx.recurrence import has_operator

INTEGER_BITS = 7  # with 8, onnxruntime's sums saturate on x86 without VNNI
_LARGE_WITHOUT_DOT_PRODUCT = 65_536  # weights
EXPANDED_AT_LOAD = 1_000_000  # elements of the largest table that is expanded to float32 in memory
_LARGE_LOOKUP_CONV = 250_000  # multiplications per text, for a convolution that reads int8 embeddings
_MANY_LOOKED_UP = 2_500_000  # multiplications per text that lookups must save to outweigh a slower call
_MANY_FILTERS = 384  # with fewer, quantizing each window of a convolution costs more than int8 saves


def has_table_per_tap(table: Weight, layer: layers.Conv) -> bool:
    """Return whether a convolution over this embedding becomes a sum of lookups, which multiplies nothing."""
    return table.shape[0] * layer.size * len(layer.bias) <= EXPANDED_AT_LOAD


def looks_up_products(network: Network, layer: layers.Layer) -> bool:
    """Return whether a layer is a convolution over an embedding with room for all its 8-bit products."""
    if not isinstance(layer, layers.Conv):
        return False
    source = network[layer.inputs[0]]
    return isinstance(source, layers.Embedding) and has_room_for_products(source.table, layer)


def _gains_from_codes(network: Network, table: Weight, layer: layers.Layer) -> bool:
    """Return whether a layer is a convolution that gains from reading this embedding in 8 bits."""
    if not isinstance(layer, layers.Conv):
        return False
    # A recurrent layer accumulates rounding errors, so it gets float products wherever they are cheap too.
    if network.feeds_recurrent(layer) and (layer.kernel is None or has_table_per_tap(table, layer)):
        return False
    return network.uses(layer) * layer.size * table.shape[1] * len(layer.bias) >= _LARGE_LOOKUP_CONV


def _lookup_conv_plan(network: Network, embedding: layers.Embedding) -> Plan:
    """Return the plan for an embedding and its readers, if all are convolutions that gain from 8 bits."""
    table, readers = embedding.table, network.readers(embedding)
    if not all(_gains_from_codes(network, table, each) for each in readers):
        return {}
    convs = [each for each in readers if isinstance(each, layers.Conv) and each.kernel]
    # The table needs one scale. If it holds the products already, they are rounded like the outputs anyway.
    if convs and not has_even_channels(table, axis=1):
        return {}
    kernels = {(each.name, "kernel"): WeightEncoding(INTEGER_BITS, integer=True) for each in convs}
    return kernels | {(embedding.name, "table"): WeightEncoding(one_scale=True, integer=True)}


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
            plan |= _lookup_conv_plan(network, layer)
        elif isinstance(layer, layers.Dense | layers.FlatDense | layers.Conv):
            has_few_filters = isinstance(layer, layers.Conv) and len(layer.bias) < _MANY_FILTERS
            if weight.stored.size >= large and not has_few_filters:
                plan[layer.name, field] = WeightEncoding(INTEGER_BITS, integer=True)
    return plan


def is_fastest(network: Network, target: Target) -> bool:
    """Return whether the ONNX file is expected to be faster than the TFLite file.

    A call costs more than in TFLite, but a fused recurrent operator wins over many time steps, unless its
    matrix is large and cannot use int8 arithmetic. So does a large convolution whose products are looked up.
    """
    plan = int8_plan(network, target)
    if recurrent := [layer for layer in network.layers if isinstance(layer, layers.Recurrent)]:
        return any(
            layer.recurrent.stored.size < LARGE_MATRIX or plan[layer.name, "recurrent"].integer
            for layer in recurrent
            if has_operator(layer) and network.uses(layer) >= MANY_STEPS
        )
    looked_up = multiplied = 0
    for layer, field, weight in network.weights():
        products = network.uses(layer) * weight.stored.size
        if plan[layer.name, field].integer and looks_up_products(network, layer):
            looked_up += products
        else:
            multiplied += products
    return looked_up > multiplied and looked_up * (1 - network.padding_share) >= _MANY_LOOKED_UP

"""Chooses the matrices that TFLite multiplies in int8. Nothing is timed, so the choice is repeatable."""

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

_LARGE_CONV = 1_000_000  # multiplications per text; a quarter of that if the input is already int8


def int8_plan(network: Network, target: Target) -> Plan:
    """Store every matrix in int8, and use int8 arithmetic for those that are large enough to gain."""
    plan = int8_storage_plan(network)
    for layer, field, weight in network.weights():
        if isinstance(layer, layers.Conv):
            source = network[layer.inputs[0]]
            # An int8 output is faster still, but a recurrent layer would accumulate its rounding errors.
            int8_output = (
                isinstance(source, layers.Embedding)
                and has_even_channels(source.table, axis=1)
                and not network.feeds_recurrent(layer)
            )
            if network.uses(layer) * weight.stored.size * (4 if int8_output else 1) >= _LARGE_CONV:
                plan[layer.name, field] = WeightEncoding(integer=True)
                if int8_output:
                    plan[source.name, "table"] = WeightEncoding(one_scale=True, integer=True)
        elif isinstance(layer, layers.Recurrent):
            # Over many steps, the loop multiplies several inputs at once, so int8 gains at half the size.
            in_chunks = field == "kernel" and network.uses(layer) >= MANY_STEPS
            if weight.stored.size * (2 if in_chunks else 1) >= LARGE_MATRIX:
                # Per-channel scales need an extra operator, which is significant inside a loop.
                plan[layer.name, field] = WeightEncoding(one_scale=has_even_channels(weight), integer=True)
        elif isinstance(layer, layers.Dense | layers.FlatDense) and weight.stored.size >= LARGE_MATRIX:
            plan[layer.name, field] = WeightEncoding(integer=True)
    return plan

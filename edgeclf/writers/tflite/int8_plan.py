"""Which matrices TFLite multiplies in int8. It is a rule on shapes, so the same model gives the same file."""

from edgeclf.network import Network, layers
from edgeclf.network.layers import Layer
from edgeclf.optimize.quantize.plans import LARGE_MATRIX, MANY_STEPS, Plan, has_even_channels, uniform_plan
from edgeclf.optimize.quantize.rounding import WeightEncoding
from edgeclf.support.profiles import Target

_LARGE_CONV = 1_000_000  # products for one text; a quarter of that where the input is int8 already


def _feeds_recurrent(network: Network, layer: Layer) -> bool:
    readers = network.readers(layer)
    return any(isinstance(each, layers.Recurrent) or _feeds_recurrent(network, each) for each in readers)


def int8_plan(network: Network, target: Target) -> Plan:
    plan = uniform_plan(network, WeightEncoding())
    for layer, field, weight in network.weights():
        if isinstance(layer, layers.Conv):
            source = network[layer.inputs[0]]
            # An int8 result is faster still, but a recurrence would add its errors up.
            int8_output = (
                isinstance(source, layers.Embedding)
                and has_even_channels(source.table, axis=1)
                and not _feeds_recurrent(network, layer)
            )
            if network.uses(layer) * weight.stored.size * (4 if int8_output else 1) >= _LARGE_CONV:
                plan[layer.name, field] = WeightEncoding(integer=True)
                if int8_output:
                    plan[source.name, "table"] = WeightEncoding(one_scale=True, integer=True)
        elif isinstance(layer, layers.Recurrent):
            # Over many steps, the loop multiplies several inputs at once, and int8 pays sooner.
            in_chunks = field == "kernel" and network.uses(layer) >= MANY_STEPS
            if weight.stored.size * (2 if in_chunks else 1) >= LARGE_MATRIX:
                # Scales per channel cost an operator, which counts when it runs in a loop.
                plan[layer.name, field] = WeightEncoding(one_scale=has_even_channels(weight), integer=True)
        elif isinstance(layer, layers.Dense | layers.FlatDense) and weight.stored.size >= LARGE_MATRIX:
            plan[layer.name, field] = WeightEncoding(integer=True)
    return plan

"""Which matrices the C multiplies in int8. It is a rule on shapes, so the same model gives the same file."""

from edgeclf.network import Network, layers
from edgeclf.optimize.quantize.plans import Plan, uniform_plan
from edgeclf.optimize.quantize.rounding import WeightEncoding
from edgeclf.support.profiles import Target

_LARGE = 8192  # from this many weights on, int8 products save more than quantizing their input costs


def int8_plan(network: Network, target: Target) -> Plan:
    plan = uniform_plan(network, WeightEncoding())
    for layer, field, weight in network.weights():
        if not isinstance(layer, layers.Embedding) and weight.stored.size >= _LARGE:
            plan[layer.name, field] = WeightEncoding(integer=True)
    return plan

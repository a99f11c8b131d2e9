"""Which matrices the C multiplies in int8. It is a rule on shapes, so the same model gives the same file."""

from edgeclf.network import Network, layers
from edgeclf.optimize.quantize.plans import Plan, int8_storage_plan
from edgeclf.optimize.quantize.rounding import WeightEncoding
from edgeclf.support.profiles import Target
from edgeclf.writers.c.products import NARROW_OUTPUTS

# From this many weights on, int8 products save more than quantizing their input costs. An embedding's rows
# are int8 already, so a matrix that reads them needs no quantizing, and loses no precision.
_LARGE, _LARGE_AFTER_EMBEDDING = 4096, 1024
_WIDE_EMBEDDING = 16


def int8_plan(network: Network, target: Target) -> Plan:
    plan = int8_storage_plan(network)
    for layer, field, weight in network.weights():
        if isinstance(layer, layers.Embedding) or weight.shape[1] <= NARROW_OUTPUTS:
            continue
        source, smallest = network[layer.inputs[0]], _LARGE
        if (
            isinstance(source, layers.Embedding)
            and field == "kernel"
            and source.table.shape[1] >= _WIDE_EMBEDDING
        ):
            smallest = min(_LARGE, _LARGE_AFTER_EMBEDDING)
        # A bag of words becomes a sum of rows, which has no products.
        if weight.stored.size >= smallest and not isinstance(source, layers.Bag):
            plan[layer.name, field] = WeightEncoding(integer=True)
    return plan

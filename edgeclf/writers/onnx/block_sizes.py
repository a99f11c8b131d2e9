"""Chooses where global pooling in ONNX skips padding, which it does by slicing its input."""

import math
from typing import Any

from edgeclf.network import Network, layers
from edgeclf.network.ops import LazySequence
from edgeclf.optimize.block_sizes import layer_work, skipped_together
from edgeclf.writers.onnx.int8_plan import looks_up_products

# In the units of `layer_work`: the cost of finding and slicing the padding, and of summing one 8-bit product.
_SLICE_COST, _PRODUCT_COST = 250_000, 2
_LOOKUP_SLOWDOWN = 2  # of a float lookup, compared with TFLite
_MAX_STORED_MAXIMA, _MAX_STORED_SUMS = 128, 32  # sums all differ, so each takes room in the file


def _work(network: Network, layer: layers.Layer) -> float:
    source = network[layer.inputs[0]]
    if not isinstance(source, layers.Embedding):
        return layer_work(network, layer)
    if isinstance(layer, layers.Conv) and source.table.integer and looks_up_products(network, layer):
        return _PRODUCT_COST * network.length * layer.size * len(layer.bias)
    return layer_work(network, layer) * (1 if layer.weights() else _LOOKUP_SLOWDOWN)


def slice_block_steps(network: Network, layer: layers.Aggregation, steps: LazySequence[Any]) -> int | None:
    """Return the time steps between two stored totals, or None if a slice would slow typical texts."""
    if not isinstance(layer, layers.GlobalPool):
        return None
    size = math.ceil(steps.count / (_MAX_STORED_MAXIMA if layer.kind == "max" else _MAX_STORED_SUMS))
    work = sum(_work(network, each) for each in skipped_together(network, layer))
    return size if size < steps.count and work * network.padding_share > _SLICE_COST else None

"""Chooses the blocks of time steps in which global pooling and Flatten + Dense skip padding.

Costs are estimates, in weights that a Dense layer reads. Nothing is timed, so the choice is repeatable.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from edgeclf.network import Network, layers
from edgeclf.network.layers import Layer
from edgeclf.network.ops import LazySequence

# Returns the time steps per block if a layer should loop over blocks of its input, and None otherwise.
BlockSteps = Callable[[Network, layers.Aggregation, LazySequence[Any]], int | None]

# A branch costs about a tenth of this, which limits the slowdown on a full-length text.
_WORK_PER_BRANCH = 1_000_000
_MAX_BRANCHES = 8
_LOOP_COST, _ITERATION_COST = 120_000, 20_000  # the former includes finding the padding
_TILE_STEPS = 8  # a matrix product is most efficient on a multiple of this many rows
_CONV_DISCOUNT = 4  # a convolution reuses its weights, so its products are this much cheaper
_LOOKUP_COST = 8  # of looking up, scaling and summing one entry of an embedding table


def layer_work(network: Network, layer: Layer) -> float:
    """Return the cost of one layer on a full-length text."""
    products = float(sum(weight.stored.size for weight in layer.weights().values()))
    if steps := network.shapes[layer.name].steps:
        products *= steps / _CONV_DISCOUNT
    producer = network[layer.inputs[0]]
    if not products and isinstance(producer, layers.Embedding):
        return _LOOKUP_COST * network.length * producer.table.shape[1]
    return products


def skipped_together(network: Network, layer: Layer) -> list[Layer]:
    """Return a layer, and the layers before it that are computed only for the time steps that it reads."""
    producer = network[layer.inputs[0]]
    pads_input = isinstance(layer, layers.Window) and layer.padding != "valid"
    is_lazy = isinstance(producer, layers.Window | layers.Pointwise) and len(network.readers(producer)) == 1
    return [layer, *(skipped_together(network, producer) if is_lazy and not pads_input else ())]


def _work(network: Network, layer: Layer) -> float:
    return sum(layer_work(network, each) for each in skipped_together(network, layer))


def branch_bounds(network: Network, layer: layers.FlatDense, steps: int) -> list[int]:
    """Return the bounds of as many blocks as are worth a branch each, or none for a cheap layer."""
    count = int(min(_work(network, layer) // _WORK_PER_BRANCH, _MAX_BRANCHES, steps))
    return np.linspace(0, steps, count + 1).astype(int).tolist() if count > 1 else []


def loop_block_steps(network: Network, layer: layers.Aggregation, steps: LazySequence[Any]) -> int | None:
    """Return the time steps per iteration of global pooling, or None if a loop would slow typical texts."""
    per_step = _work(network, layer) / steps.count
    if not isinstance(layer, layers.GlobalPool) or not per_step:
        return None
    # Each block computes the earlier convolutions again where it overlaps its neighbour.
    per_block = _ITERATION_COST + (per_step * steps.overlap if steps.convolutions > 1 else 0)
    # This size balances the cost of the iterations against that of the padding in the last block.
    size = _TILE_STEPS * max(round(math.sqrt(2 * steps.count * per_block / per_step) / _TILE_STEPS), 1)
    skipped = network.padding_share * steps.count - size / 2
    cost = _LOOP_COST + per_block * (steps.count - skipped) / size
    return size if size < steps.count and per_step * skipped > cost else None

"""The two directions of a small Bidirectional layer as one recurrence.

A small cell costs by the operator in TFLite, so one step of twice the units is much quicker than two steps.
"""

from dataclasses import dataclass, replace

import numpy as np

from edgeclf.network import Network
from edgeclf.network.layers import Layer, Merge, Recurrent
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array

_MAX_UNITS = 64  # of both: half of the joined matrices is zeros


@dataclass(frozen=True, kw_only=True, eq=False)
class FusedDirections(Recurrent):
    """Each step reads its own input, and beside that the one as far from the text's other end."""


def fuse_directions(network: Network) -> Network:
    for merge in network.layers:
        if isinstance(merge, Merge) and merge.kind == "channels" and len(merge.inputs) == 2:
            forward, backward = (network[name] for name in merge.inputs)
            if all(network.readers(each) == [merge] for each in (forward, backward)) and (
                pair := _fused(forward, backward)
            ):
                network = network.swap(forward).swap(backward).swap(merge, replace(pair, name=merge.name))
    return network


def _settings(layer: Recurrent) -> tuple[object, ...]:
    kinds = [weight.stored.dtype for weight in layer.weights().values()]
    functions = (layer.cell, layer.activation, layer.gate_activation, layer.recurrent_bias is None)
    return layer.inputs, layer.masked, *functions, *kinds


def _is_plain(layer: Recurrent) -> bool:
    integer = any(weight.integer for weight in layer.weights().values())
    return not (layer.sequences or layer.padding_states or integer)


def _fused(forward: Layer, backward: Layer) -> FusedDirections | None:
    if not isinstance(forward, Recurrent) or not isinstance(backward, Recurrent):
        return None
    if not (forward.kernel and backward.kernel and _is_plain(forward) and _is_plain(backward)):
        return None
    opposite = backward.backward and not forward.backward
    if (
        not opposite
        or _settings(forward) != _settings(backward)
        or forward.units + backward.units > _MAX_UNITS
    ):
        return None
    gates = len(forward.bias) // forward.units

    def by_gate(first: Array, second: Array) -> Array:
        parts = [each.reshape(*each.shape[:-1], gates, -1) for each in (first, second)]
        return np.concatenate(parts, axis=-1).reshape(*first.shape[:-1], -1)

    def diagonal(first: Weight, second: Weight) -> Weight:
        upper = np.pad(first.stored, [(0, len(second.stored)), (0, 0)])
        stored = by_gate(upper, np.pad(second.stored, [(len(first.stored), 0), (0, 0)]))
        scales = [
            np.resize(each.scale, (1, each.shape[1])) for each in (first, second) if each.scale is not None
        ]
        return Weight(stored, by_gate(*scales) if scales else None)

    biases = [each.recurrent_bias for each in (forward, backward) if each.recurrent_bias is not None]
    return FusedDirections(
        name=forward.name,
        inputs=forward.inputs,
        cell=forward.cell,
        activation=forward.activation,
        gate_activation=forward.gate_activation,
        masked=forward.masked,
        kernel=diagonal(forward.kernel, backward.kernel),
        recurrent=diagonal(forward.recurrent, backward.recurrent),
        bias=by_gate(forward.bias, backward.bias),
        recurrent_bias=by_gate(*biases) if biases else None,
    )

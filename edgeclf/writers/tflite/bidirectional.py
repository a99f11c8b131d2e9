"""Fuses the two directions of a small Bidirectional layer into one recurrent layer.

In TFLite a small cell's cost is mostly per-operator overhead, so one step with twice the units is much faster
than two steps.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from edgeclf.network import Network
from edgeclf.network.layers import Layer, Merge, Recurrent
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array

_MAX_UNITS = 64  # of both directions together; the fused matrices are half zeros


@dataclass(frozen=True, kw_only=True, eq=False)
class FusedDirections(Recurrent):
    """Both directions as one layer. Each step reads its own input and the one at the mirrored position."""


def fuse_directions(network: Network) -> Network:
    """Return the network with each small, concatenated pair of directions fused."""
    for merge in network.layers:
        if isinstance(merge, Merge) and merge.kind == "channels" and len(merge.inputs) == 2:
            forward, backward = (network[name] for name in merge.inputs)
            unshared = network.readers(forward) == network.readers(backward) == [merge]
            if unshared and (pair := _fused(forward, backward)):
                network = network.swap(forward).swap(backward).swap(merge, replace(pair, name=merge.name))
    return network


def _settings(layer: Recurrent) -> tuple[object, ...]:
    """Return the properties that the two directions must have in common."""
    kinds = [weight.stored.dtype for weight in layer.weights().values()]
    functions = (layer.cell, layer.activation, layer.gate_activation, layer.recurrent_bias is None)
    return layer.inputs, layer.masked, *functions, *kinds


def _is_plain(layer: Recurrent) -> bool:
    integer = any(weight.integer for weight in layer.weights().values())
    return not (layer.sequences or layer.padding_states or integer)


def _fused(forward: Layer, backward: Layer) -> FusedDirections | None:
    """Return the fused layer with block-diagonal matrices, or None if the two layers cannot be fused."""
    if not isinstance(forward, Recurrent) or not isinstance(backward, Recurrent):
        return None
    if not (forward.kernel and backward.kernel and _is_plain(forward) and _is_plain(backward)):
        return None
    opposite = backward.backward and not forward.backward
    small = forward.units + backward.units <= _MAX_UNITS
    if not (opposite and small and _settings(forward) == _settings(backward)):
        return None
    gates = len(forward.bias) // forward.units

    def by_gate(first: Array, second: Array) -> Array:
        parts = [each.reshape(*each.shape[:-1], gates, -1) for each in (first, second)]
        return np.concatenate(parts, axis=-1).reshape(*first.shape[:-1], -1)

    def diagonal(first: Weight, second: Weight) -> Weight:
        upper = np.pad(first.stored, [(0, len(second.stored)), (0, 0)])
        stored = by_gate(upper, np.pad(second.stored, [(len(first.stored), 0), (0, 0)]))
        if first.scale is None or second.scale is None:
            return Weight(stored)
        scales = np.resize(first.scale, (1, first.shape[1])), np.resize(second.scale, (1, second.shape[1]))
        return Weight(stored, by_gate(*scales))

    biases = [each.recurrent_bias for each in (forward, backward) if each.recurrent_bias is not None]
    return replace(
        FusedDirections(**{field.name: getattr(forward, field.name) for field in fields(forward)}),
        kernel=diagonal(forward.kernel, backward.kernel),
        recurrent=diagonal(forward.recurrent, backward.recurrent),
        bias=by_gate(forward.bias, backward.bias),
        recurrent_bias=by_gate(*biases) if biases else None,
    )

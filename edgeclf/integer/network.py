"""From a Network with int8 weights to its integer operators, or to the reason why it has none."""

from collections.abc import Collection

from edgeclf.integer.nodes import Node, needed_for
from edgeclf.integer.unrolling import UnrolledMask, Unroller
from edgeclf.network import layers
from edgeclf.network.activations import KERAS2_HARD_SIGMOID
from edgeclf.network.layers import Network
from edgeclf.network.lowering import Lowering
from edgeclf.network.quantize import products
from edgeclf.runtime.arrays import Array

MAX_STEPS = 2400  # of all recurrences together

_CURVES = ("sigmoid", "tanh", "softmax", "silu", "tanh_shrink")
_PIECEWISE = ("linear", "relu", "relu6", "leaky_relu", "hard_tanh", "hard_silu", "soft_shrink")
_ACTIVATIONS = {*_CURVES, *_PIECEWISE, "hard_sigmoid", KERAS2_HARD_SIGMOID, "sparse_sigmoid"}
_SATURATED = 6.3  # a logit beyond which an 8-bit probability no longer changes


def obstacle(network: Network) -> str | None:
    steps, counts = 0, products(network)
    for layer in network.layers:
        for name in (getattr(layer, "activation", "linear"), getattr(layer, "gate_activation", "linear")):
            if name not in _ACTIVATIONS:
                return (
                    f"Layer {layer.name!r} has the activation {name}, for which there is no integer operator."
                )
        if isinstance(layer, layers.Normalize):
            return f"Layer {layer.name!r} (LayerNormalization) has no integer form."
        if isinstance(layer, layers.Bag) or getattr(layer, "counting", "count") != "count":
            name = network.readers(layer)[0].name if isinstance(layer, layers.Bag) else layer.name
            return (
                f"Layer {name.partition('/')[0]!r} takes a bag of words that has no integer form: "
                "only count or freq, straight into a Dense layer, has one."
            )
        if isinstance(layer, layers.Recurrent):
            steps += counts[layer.name, "recurrent"] // layer.recurrent.stored.size
            if steps > MAX_STEPS:
                return (
                    f"Layer {layer.name!r} brings the unrolled steps to {steps:,}, "
                    f"over the limit of {MAX_STEPS:,}."
                )
    return None


def trace(network: Network, ids: Array, wide: Collection[str]) -> list[Node]:
    """In running order. From the layers named in `wide` on, values have 16 bits."""
    ops = Unroller(ids, {weight for layer, _, weight in network.weights() if layer.name in wide})
    output = Lowering(network, ops, ops.ids, UnrolledMask(ops)).output
    (logits,) = output.node.inputs
    if (grid := logits.grid) and grid.bits == 8 and (logits.kind, output.node.kind) == ("affine", "sigmoid"):
        # Close calls need the resolution that sure ones would waste.
        grid.low, grid.high = max(grid.low, -_SATURATED), min(grid.high, _SATURATED)
    return needed_for(output.node, ops.nodes)

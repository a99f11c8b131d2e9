"""From a Network with int8 weights to its integer operators, or to the reason why it has none."""

from collections.abc import Collection

from edgeclf.network import Network, layers
from edgeclf.network.activations import KERAS2_HARD_SIGMOID
from edgeclf.network.lowering import Lowering
from edgeclf.optimize.dead_code import live_operators
from edgeclf.optimize.quantize.full_integer.nodes import Node
from edgeclf.optimize.quantize.full_integer.unrolling import UnrolledMask, Unroller
from edgeclf.runtime.arrays import Array

MAX_STEPS = 2400  # of all recurrences together

_SMOOTH = ("sigmoid", "tanh", "softmax", "silu", "tanh_shrink")
_PIECEWISE = ("linear", "relu", "relu6", "leaky_relu", "hard_tanh", "hard_silu", "soft_shrink")
_ACTIVATIONS = {*_SMOOTH, *_PIECEWISE, "hard_sigmoid", KERAS2_HARD_SIGMOID, "sparse_sigmoid"}
_KNOWN_LAYERS = (
    *(
        layers.Embedding,
        layers.Bag,
        layers.Dense,
        layers.Scale,
        layers.Normalize,
        layers.Leaky,
        layers.Activation,
    ),
    *(layers.Conv, layers.Pool, layers.GlobalPool, layers.Flatten, layers.FlatDense, layers.Recurrent),
    *(layers.Merge, layers.Reverse),
)
_SATURATED = 6.3  # a logit beyond which an 8-bit probability no longer changes


def unsupported_reason(network: Network) -> str | None:
    """Return why the network has no full-integer form, and what to do about it, or None if it has one."""
    network.check_layers("int8-full", _KNOWN_LAYERS)
    steps = 0
    for layer in network.layers:
        for name in (getattr(layer, "activation", "linear"), getattr(layer, "gate_activation", "linear")):
            if name not in _ACTIVATIONS:
                return f"Layer {layer.name!r} has the activation {name}, which int8-full does not support."
        if isinstance(layer, layers.Normalize):
            return f"Layer {layer.name!r} is a LayerNormalization, which int8-full does not support."
        if isinstance(layer, layers.Bag) or getattr(layer, "counting", "count") != "count":
            dense = next(each for each in network.layers if isinstance(each, layers.Dense))
            return (
                f"Layer {dense.name!r} takes a TF-IDF, binary or normalized bag of words, which "
                "int8-full does not support. For int8-full, retrain with --bag count."
            )
        if isinstance(layer, layers.Recurrent) and (steps := steps + network.uses(layer)) > MAX_STEPS:
            return f"Layer {layer.name!r} brings the unrolled steps to {steps:,}; the limit is {MAX_STEPS:,}."
    return None


def trace(network: Network, ids: Array, wide: Collection[str]) -> list[Node]:
    """In running order. From the layers named in `wide` on, values have 16 bits."""
    ops = Unroller(ids, {weight for layer, _, weight in network.weights() if layer.name in wide})
    output = Lowering(network, ops, ops.ids, UnrolledMask(ops)).output
    (logits,) = output.node.inputs
    if (
        (qparams := logits.qparams)
        and qparams.bits == 8
        and (logits.kind, output.node.kind) == ("affine", "sigmoid")
    ):
        # Close calls need the resolution that sure ones would waste.
        qparams.low, qparams.high = max(qparams.low, -_SATURATED), min(qparams.high, _SATURATED)
    return live_operators(ops.nodes, [output.node], lambda node: (node.inputs, [node]))

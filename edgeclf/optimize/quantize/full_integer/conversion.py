"""Converts a Network with int8 weights to integer operators, or explains why that is not possible."""

from collections.abc import Collection

from edgeclf.network import Network, layers
from edgeclf.network.activations import KERAS2_HARD_SIGMOID
from edgeclf.network.lowering import Lowering
from edgeclf.optimize.dead_code import live_operators
from edgeclf.optimize.quantize.full_integer.nodes import Node
from edgeclf.optimize.quantize.full_integer.unrolling import UnrolledMask, Unroller
from edgeclf.runtime.arrays import Array

MAX_STEPS = 2400  # unrolled time steps, summed over all recurrent layers

_SMOOTH = ("sigmoid", "tanh", "softmax", "silu", "tanh_shrink")
_PIECEWISE = ("linear", "relu", "relu6", "leaky_relu", "hard_tanh", "hard_silu", "soft_shrink")
_ACTIVATIONS = {*_SMOOTH, *_PIECEWISE, "hard_sigmoid", KERAS2_HARD_SIGMOID, "sparse_sigmoid"}
_POINTWISE = (layers.Dense, layers.Scale, layers.Normalize, layers.LeakyReLU, layers.Activation)
_OVER_TIME = (layers.Conv, layers.Pool, layers.GlobalPool, layers.Flatten, layers.FlatDense, layers.Recurrent)
_KNOWN_LAYERS = (layers.Embedding, layers.Bag, layers.Merge, layers.Reverse, *_POINTWISE, *_OVER_TIME)
_SATURATED = 6.3  # beyond this logit, an 8-bit probability no longer changes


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
        if isinstance(layer, layers.Bag) or getattr(layer, "is_weighted", False):
            dense = next(each for each in network.layers if isinstance(each, layers.Dense))
            return (
                f"Layer {dense.name!r} reads a TF-IDF, binary or normalized bag of words, which "
                "int8-full does not support. To use int8-full, retrain with --bag count."
            )
        if isinstance(layer, layers.Recurrent) and (steps := steps + network.uses(layer)) > MAX_STEPS:
            return f"Layer {layer.name!r} brings the unrolled steps to {steps:,}; the limit is {MAX_STEPS:,}."
    return None


def trace(network: Network, ids: Array, wide: Collection[str]) -> list[Node]:
    """Return the network's integer operators in execution order, calibrated on `ids`.

    Activations have 16 bits from the layers named in `wide` onward.
    """
    ops = Unroller(ids, {weight for layer, _, weight in network.weights() if layer.name in wide})
    output = Lowering(network, ops, ops.ids, UnrolledMask(ops)).output
    logits = output.node.inputs[0]
    qparams = logits.qparams
    if qparams and qparams.bits == 8 and (logits.kind, output.node.kind) == ("affine", "sigmoid"):
        # Clip saturated logits, to leave more resolution near the decision boundary.
        qparams.low, qparams.high = max(qparams.low, -_SATURATED), min(qparams.high, _SATURATED)
    return live_operators(ops.nodes, [output.node], lambda node: (node.inputs, [node]))

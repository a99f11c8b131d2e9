"""Converts a network to and from the form that slimming works on.

In that form every linear layer has its own matrix, and a large Dense layer is a product of two factors.
"""

from dataclasses import replace

import numpy as np

from edgeclf.network import Network, layers
from edgeclf.network.weight import Weight
from edgeclf.optimize.fold import fold

FACTOR = " (rank)"  # appended to a Dense layer's name, to name its first factor
_LARGE = 16_384  # weights; smaller Dense layers are not factored
_MAX_UNITS = 2048


def unfold(network: Network) -> Network:
    """Give each folded layer an identity kernel, and split each large Dense layer into two factors."""
    for layer in network.layers:
        if not isinstance(layer, layers.Linear):
            continue
        units = len(layer.bias)
        if layer.kernel is None:
            # A folded embedding table holds one product per position of the convolution's kernel.
            taps = layer.size if isinstance(layer, layers.Conv) else 1
            parts = np.hsplit(np.eye(taps * units, dtype=np.float32), taps)
            network = network.swap(layer, replace(layer, kernel=Weight(np.vstack(parts))))
        elif isinstance(layer, layers.Dense | layers.FlatDense):
            if layer.kernel.stored.size < _LARGE or not 4 <= units <= _MAX_UNITS:
                continue
            name, identity = layer.name + FACTOR, Weight(np.eye(units, dtype=np.float32))
            first = replace(layer, name=name, bias=np.zeros_like(layer.bias), activation="linear")
            second = layers.Dense(
                name=layer.name, inputs=(name,), kernel=identity, bias=layer.bias, activation=layer.activation
            )
            network = network.swap(layer, first, second)
    return network


def refold(network: Network) -> Network:
    """Multiply out the factors that save no weights, and fold the network again."""
    for first in network.layers:
        if isinstance(first, layers.Linear) and first.name.endswith(FACTOR):
            (second,) = network.readers(first)
            assert isinstance(second, layers.Dense) and first.kernel and second.kernel
            left, right = first.kernel.values, second.kernel.values
            if len(left) * len(second.bias) <= left.size + right.size:
                kernel, bias = Weight(left @ right), first.bias @ right + second.bias
                joined = replace(first, kernel=kernel, bias=bias, activation=second.activation)
                network = network.swap(first).swap(second, replace(joined, name=second.name))
    return fold(network)

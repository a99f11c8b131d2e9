"""The form that slimming works on: every linear layer has its own matrix, and a large Dense is two."""

from dataclasses import replace

import numpy as np

from edgeclf.network import Network, layers
from edgeclf.network.weight import Weight
from edgeclf.optimize.fold import fold

FACTOR = " (rank)"  # after the name of a Dense layer: its first factor
_LARGE = 16_384
_MAX_UNITS = 2048


def unfold(network: Network) -> Network:
    for layer in network.layers:
        if not isinstance(layer, layers.Linear):
            continue
        units = len(layer.bias)
        if layer.kernel is None:
            # The table holds a product for each position in a convolution's kernel, side by side.
            taps = layer.size if isinstance(layer, layers.Conv) else 1
            parts = np.hsplit(np.eye(taps * units, dtype=np.float32), taps)
            network = network.swap(layer, replace(layer, kernel=Weight(np.vstack(parts))))
        elif isinstance(layer, layers.Dense | layers.FlatDense):
            if layer.kernel.stored.size < _LARGE or not 4 <= units <= _MAX_UNITS:
                continue
            first = replace(
                layer, name=layer.name + FACTOR, bias=np.zeros_like(layer.bias), activation="linear"
            )
            second = layers.Dense(
                name=layer.name,
                inputs=(first.name,),
                kernel=Weight(np.eye(units, dtype=np.float32)),
                bias=layer.bias,
                activation=layer.activation,
            )
            network = network.swap(layer, first, second)
    return network


def refold(network: Network) -> Network:
    """Multiplies out the factors that save nothing."""
    for first in network.layers:
        if isinstance(first, layers.Linear) and first.name.endswith(FACTOR):
            (second,) = network.readers(first)
            assert isinstance(second, layers.Dense) and first.kernel and second.kernel
            if (
                first.kernel.shape[0] * len(second.bias)
                <= first.kernel.stored.size + second.kernel.stored.size
            ):
                joined = replace(
                    first,
                    name=second.name,
                    kernel=Weight(first.kernel.values @ second.kernel.values),
                    bias=first.bias @ second.kernel.values + second.bias,
                    activation=second.activation,
                )
                network = network.swap(first).swap(second, joined)
    return fold(network)

"""Bounds the output of a convolution over an embedding, so that it can be int8 without calibration."""

import numpy as np

from edgeclf.network.layers import Conv
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array


def tap_ranges(table: Weight, kernel: Weight | None, layer: Conv) -> Array:
    """Return the lowest and the highest product of any word, as `[kernel positions, 2, filters]`."""
    by_tap = (
        (table.values @ tap for tap in np.split(kernel.values, layer.size))
        if kernel
        else np.hsplit(table.values, layer.size)
    )
    return np.array([(by_word.min(axis=0), by_word.max(axis=0)) for by_word in by_tap])


def output_range(by_tap: Array, layer: Conv, relu: bool) -> tuple[Array, Array]:
    """Return the lowest and the highest value that each filter can have for any text."""
    bounds = by_tap.sum(axis=0) + layer.bias
    lowest, highest = np.maximum(bounds, 0) if relu else bounds
    return lowest, highest


def bias_codes(bias: Array, scale: Array) -> Array:
    """Return a bias as the int32 that is added to the sums of an int8 product with this scale."""
    return np.asarray(np.clip(np.rint(bias / scale), -(2**30), 2**30), np.int32)

"""The lossy rewrite that stores each matrix in fewer bits."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from edgeclf.network import layers
from edgeclf.network.evaluate import NumpyOps, on_padding
from edgeclf.network.layers import Network
from edgeclf.network.lowering import Lowering
from edgeclf.network.ops import Steps
from edgeclf.network.rounding import Encoding, encode
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array

Matrix: TypeAlias = tuple[str, str]  # a layer's name and the field that holds the weight
Plan: TypeAlias = dict[Matrix, Encoding]
Calibration: TypeAlias = "dict[Matrix, Array]"

# Compensated rounding takes cubic time in a matrix's inputs, and wider sums average their errors anyway.
_MAX_COMPENSATED_INPUTS = 1024
_CALIBRATION_IDS = 150_000
_IDS_AT_ONCE = 50_000


class _Recorder(NumpyOps):
    def __init__(self, network: Network) -> None:
        self._matrices = {weight: (layer.name, field) for layer, field, weight in network.weights()}
        self.grams: Calibration = {}

    def affine(self, x: Array, kernel: Weight, bias: "Array | None", relu: bool = False) -> Array:
        matrix = self._matrices.get(kernel)
        if matrix and kernel.shape[0] <= _MAX_COMPENSATED_INPUTS:
            inputs = x.reshape(-1, x.shape[-1])
            self.grams[matrix] = self.grams.get(matrix, 0) + (inputs.T @ inputs).astype(np.float64)
        return super().affine(x, kernel, bias, relu)


def calibrate(network: Network, ids: Array) -> Calibration:
    """How each matrix's inputs vary together, on the first rows of `ids`."""
    recorder = _Recorder(network)
    ids = ids[: _CALIBRATION_IDS // network.length + 1]
    for batch in np.array_split(ids, min(ids.size // _IDS_AT_ONCE + 1, len(ids))):
        Lowering[Any](network, recorder, batch)
    return {matrix: gram for matrix, gram in recorder.grams.items() if np.isfinite(gram).all()}


def quantize(network: Network, plan: Plan, calibration: Calibration) -> Network:
    for layer in network.layers:
        table = isinstance(layer, layers.Embedding)
        encoded: dict[str, Any] = {
            field: encode(
                weight.values, plan[layer.name, field], table=table, gram=calibration.get((layer.name, field))
            )
            for field, weight in layer.weights().items()
        }
        network = network.swap(layer, replace(layer, **encoded))
    return network


def products(network: Network) -> dict[Matrix, int]:
    """The multiplications that each matrix takes part in for a full-length text."""
    values = on_padding(network).values
    counts = {}
    for layer, field, weight in network.weights():
        steps = values[layer.inputs[0] if isinstance(layer, layers.Recurrent) else layer.name]
        uses = steps.count if isinstance(steps, Steps) else 1
        counts[layer.name, field] = 0 if isinstance(layer, layers.Embedding) else uses * weight.stored.size
    return counts


@dataclass(frozen=True)
class Int8Share:
    weights: float
    arithmetic: float


def int8_share(network: Network) -> Int8Share:
    counts = products(network)
    weights = {(layer.name, field): weight for layer, field, weight in network.weights()}
    stored = sum(weight.stored.size for weight in weights.values() if weight.scale is not None)
    integer = sum(counts[matrix] for matrix, weight in weights.items() if weight.integer)
    total = sum(weight.stored.size for weight in weights.values())
    return Int8Share(stored / total, integer / max(sum(counts.values()), 1))

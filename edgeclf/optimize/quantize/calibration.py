"""Collects the Gram matrix of each weight's inputs on real texts, for error-compensated rounding."""

from typing import Any

import numpy as np

from edgeclf.network import Network
from edgeclf.network.evaluate import NumpyOps
from edgeclf.network.lowering import Lowering
from edgeclf.network.weight import Matrix, Weight
from edgeclf.runtime.arrays import Array

Calibration = dict[Matrix, "Array"]
# Compensated rounding is cubic in the number of inputs, and rounding errors average out in wide sums anyway.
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
    """Return XᵀX of each weight matrix's inputs X, computed on the first rows of `ids`."""
    recorder = _Recorder(network)
    ids = ids[: _CALIBRATION_IDS // network.length + 1]
    for batch in np.array_split(ids, min(ids.size // _IDS_AT_ONCE + 1, len(ids))):
        Lowering[Any](network, recorder, batch)
    return {matrix: gram for matrix, gram in recorder.grams.items() if np.isfinite(gram).all()}

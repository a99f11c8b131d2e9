"""A float matrix to int8 or float16."""

from dataclasses import dataclass

import numpy as np

from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array

_DAMPING = 0.01  # of the mean input energy: keeps compensation from trusting rare directions
_FLOAT16_MAX = float(np.finfo(np.float16).max)


@dataclass(frozen=True)
class WeightEncoding:
    bits: int = 8  # 7 and 8 are stored as int8, 16 as float16
    one_scale: bool = False  # else one per output channel, or per row of a table
    integer: bool = False


def encode(values: Array, encoding: WeightEncoding, *, table: bool, gram: "Array | None" = None) -> Weight:
    """`gram` is XᵀX of the matrix's inputs on calibration texts."""
    if encoding.bits == 16:
        return Weight(values.astype(np.float16) if np.abs(values).max() <= _FLOAT16_MAX else values)
    max_code = 2 ** (encoding.bits - 1) - 1
    peak = np.abs(values).max(axis=None if encoding.one_scale else int(table), keepdims=True)
    # The floor keeps bias / scale finite, and the scale of an all-zero channel positive.
    scale = (np.maximum(peak, max(peak.max() * 1e-4, 1e-12)) / max_code).astype(np.float32)
    scaled = values / scale
    codes = np.rint(scaled) if gram is None else _round_compensated(scaled, gram, max_code)
    return Weight(codes.astype(np.int8), scale, encoding.integer)


def _round_compensated(scaled: Array, gram: Array, max_code: int) -> Array:
    """Round one input's row at a time, and let the rows still to come make up for its error.

    Inputs are correlated, so another row can undo most of it (Frantar et al., GPTQ, 2022).
    """
    diagonal = np.diag(gram)
    order = np.argsort(-diagonal, kind="stable")
    damped = gram[np.ix_(order, order)] + np.eye(len(gram)) * (_DAMPING * diagonal.mean() + 1e-12)
    cholesky = np.linalg.cholesky(np.linalg.inv(damped)).T
    rows = scaled[order].astype(np.float64)
    for row in range(len(rows)):
        rounded = np.clip(np.rint(rows[row]), -max_code, max_code)
        rows[row + 1 :] -= np.outer(cholesky[row, row + 1 :] / cholesky[row, row], rows[row] - rounded)
        rows[row] = rounded
    return rows[np.argsort(order)]

"""Rounds a float matrix to int8 or float16."""

from dataclasses import dataclass

import numpy as np

from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array

_DAMPING = 0.01  # regularizes the Gram matrix, as a fraction of its mean diagonal
_FLOAT16_MAX = float(np.finfo(np.float16).max)


@dataclass(frozen=True)
class WeightEncoding:
    """How one weight matrix is stored and multiplied."""

    bits: int = 8  # 7 and 8 are stored as int8, 16 as float16
    one_scale: bool = False  # one scale per tensor; otherwise one per output channel or embedding row
    integer: bool = False  # whether products use int8 arithmetic


def encode(values: Array, encoding: WeightEncoding, *, table: bool, gram: "Array | None" = None) -> Weight:
    """Quantize a matrix, or an embedding table if `table` is set.

    If `gram` is given, it is XᵀX of the matrix's inputs on calibration texts, and rounding errors are
    compensated.
    """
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
    """Round one input row at a time, and adjust the remaining rows to compensate for its error.

    Inputs are correlated, so the other rows can cancel most of it (Frantar et al., GPTQ, 2022).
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

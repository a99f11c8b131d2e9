"""The operators of a full-integer network, and how each one's result is quantized."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edgeclf.runtime.arrays import Array

_HEADROOM = 1.5  # 16 bits leave room for values outside the calibrated range


@dataclass(eq=False)
class QuantParams:
    """A tensor's scale and zero point, derived from the range of the values observed so far."""

    bits: int  # 8, or 16 with a zero point of 0
    fixed: tuple[float, int] | None = None  # scale and zero point, if an operator or table dictates them
    low: float = 0
    high: float = 0

    def observe(self, values: Array) -> None:
        self.low, self.high = min(self.low, float(values.min())), max(self.high, float(values.max()))

    @property
    def dtype(self) -> str:
        return f"int{self.bits}"

    @property
    def scale(self) -> np.float32:
        if self.fixed:
            return np.float32(self.fixed[0])
        if self.bits == 16:
            return np.float32(_HEADROOM * max(self.high, -self.low, 1e-3) / 32767)
        return np.float32(max(self.high - self.low, 1e-3) / 255)

    @property
    def zero_point(self) -> int:
        if self.fixed:
            return self.fixed[1]
        return 0 if self.bits == 16 else round(-self.low / float(self.scale)) - 128

    def codes(self, values: Array) -> Array:
        """Quantize `values` to integers."""
        limits = np.iinfo(self.dtype)
        codes = np.rint(values.astype(np.float64) / float(self.scale)) + self.zero_point
        return np.asarray(np.clip(codes, limits.min, limits.max), self.dtype)


@dataclass(frozen=True, eq=False)
class Node:
    """One integer operator.

    `kind` is the name of a primitive, or one of: ids, constant, nonzero, select, reshape, requantize.
    """

    kind: str
    inputs: tuple["Node", ...] = field(repr=False)
    shape: tuple[int, ...]  # at batch size 1
    qparams: QuantParams | None  # None for ids and masks
    settings: dict[str, Any]

    def bias(self, dtype: str) -> tuple[Array, Array]:
        """Return the quantized bias of an affine or conv node, and its scales."""
        input_qparams = self.inputs[0].qparams
        assert input_qparams
        scales = (input_qparams.scale * self.settings["kernel"].scale).ravel()
        codes, limit = np.rint(self.settings["bias"] / scales.astype(np.float64)), np.iinfo(dtype).max // 2
        return np.clip(codes, -limit, limit).astype(dtype), scales

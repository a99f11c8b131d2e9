"""A matrix as a model file stores it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgeclf.runtime.arrays import Array

Matrix = tuple[str, str]  # the name of a layer, and its field that holds the weight


@dataclass(frozen=True, eq=False)
class Weight:
    """`[inputs, outputs]`, or `[ids, columns]` for an embedding table."""

    stored: Array  # float32, float16 or int8
    scale: "Array | None" = None  # for int8: [1, 1], one per column [1, n], or one per row [n, 1]
    integer: bool = False  # multiply in int8, rather than only store in it

    @cached_property
    def values(self) -> Array:
        """The float32 matrix that the stored one stands for."""
        values = self.stored.astype(np.float32, copy=False)
        return values if self.scale is None else values * self.scale

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.stored.shape)

    def rows(self, index: "slice | Array") -> "Weight":
        per_row = self.scale is not None and self.scale.shape[0] > 1
        scale = self.scale[index] if per_row and self.scale is not None else self.scale
        return replace(self, stored=self.stored[index], scale=scale)

    def columns(self, index: "slice | Array") -> "Weight":
        return self.transposed().rows(index).transposed()

    def transposed(self) -> "Weight":
        return replace(self, stored=self.stored.T, scale=None if self.scale is None else self.scale.T)

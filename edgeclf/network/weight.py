"""A weight matrix in the form that a model file stores."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgeclf.runtime.arrays import Array

Matrix = tuple[str, str]  # identifies a weight by layer name and field name


@dataclass(frozen=True, eq=False)
class Weight:
    """A matrix `[inputs, outputs]`, or an embedding table `[token ids, embedding dimensions]`."""

    stored: Array  # float32, float16 or int8
    scale: "Array | None" = None  # for int8: [1, 1], one per column [1, n], or one per row [n, 1]
    integer: bool = False  # whether products use int8 arithmetic; otherwise int8 is only for storage

    @cached_property
    def values(self) -> Array:
        """The dequantized float32 matrix."""
        values = self.stored.astype(np.float32, copy=False)
        return values if self.scale is None else values * self.scale

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.stored.shape)

    def rows(self, index: "slice | Array") -> "Weight":
        scale = self.scale if self.scale is None or len(self.scale) == 1 else self.scale[index]
        return replace(self, stored=self.stored[index], scale=scale)

    def columns(self, index: "slice | Array") -> "Weight":
        return self.transposed().rows(index).transposed()

    def transposed(self) -> "Weight":
        return replace(self, stored=self.stored.T, scale=None if self.scale is None else self.scale.T)

    def side_by_side(self, parts: int) -> "Weight":
        """Cut the rows into equal parts, such as a kernel's positions, and put the parts side by side."""
        scale = self.scale if self.scale is None or self.scale.size == 1 else np.tile(self.scale, parts)
        return replace(self, stored=np.hstack(np.split(self.stored, parts)), scale=scale)

"""The primitives that layers are lowered to. The NumPy evaluator and both writers implement them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Generic, Literal, TypeVar

import numpy as np

from edgeclf.network.layers import Conv, Pool, Recurrent, Reduction
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array

T = TypeVar("T")  # the tensor type of an implementation

Unary = Literal["sigmoid", "tanh", "relu", "softmax", "gelu", "exp", "log", "abs", "sign", "sqrt"]
Binary = Literal["add", "sub", "mul", "div", "max", "min"]
Compute = Callable[["Ops[T]", T], T]  # a function of one tensor that can be built in any graph or subgraph


def int32(value: int) -> Array:
    """Return one number as a vector of the type that positions and lengths have."""
    return np.array([value], np.int32)


@dataclass(frozen=True)
class LazySequence(Generic[T]):
    """A sequence that is computed on demand, so that only the time steps that are needed cost anything.

    Step i is `compute` applied to `width` positions of `source` (ids or features), starting at `i * stride`.
    """

    source: T
    count: int
    compute: Compute[T] = lambda ops, window: window
    stride: int = 1
    width: int = 1
    convolutions: int = 0  # how many of them `compute` applies, one after the other

    @property
    def overlap(self) -> int:
        """How many of the following steps start within the positions that one step reads."""
        return (self.width - self.stride) // self.stride

    def span(self, count: int) -> int:
        """Return how many positions of `source` are read by `count` consecutive steps."""
        return (count - 1) * self.stride + self.width

    def window(self, ops: "Ops[T]", first: int, count: int) -> T:
        """Return the slice of `source` that `compute` needs for `count` steps, starting at `first`."""
        start = first * self.stride
        return ops.slice(self.source, start, start + self.span(count))

    def materialize(self, ops: "Ops[T]") -> T:
        """Compute the whole sequence."""
        return self.compute(ops, self.window(ops, 0, self.count))


@dataclass(frozen=True)
class SkippedSteps(Generic[T]):
    """The time steps at one end of a sequence that a reduction leaves out. At least one step remains."""

    count: T  # [batch], equal in all rows
    spacing: int  # `count` is a multiple of this
    at_end: bool


@dataclass(frozen=True)
class StepRange(Generic[T]):
    """The time steps that a recurrent layer runs. The default is all of them, from a zero state."""

    skipped: T | None = None  # [batch], equal in all rows: how many initial steps are skipped
    state: Sequence[T] | None = None  # the state after the skipped steps
    lengths: T | None = None  # [batch]: the number of real steps at the start of each row


class Ops(ABC, Generic[T]):
    """The primitive operators. Axis 0 is the batch and axis 1 is time. Integers are int32."""

    @abstractmethod
    def unary(self, kind: Unary, x: T) -> T: ...

    @abstractmethod
    def binary(self, kind: Binary, x: T, y: "T | Array") -> T:
        """Apply an elementwise operator, with broadcasting."""

    @abstractmethod
    def reduce(self, kind: Reduction, x: T) -> T:
        """Reduce over the time axis."""

    @abstractmethod
    def slice(self, x: T, start: int, stop: int | None, stride: int = 1, axis: int = 1) -> T:
        """Return `x[start:stop:stride]` along `axis`."""

    @abstractmethod
    def channel_mean(self, x: T) -> T:
        """Average over the last axis, keeping it with size 1."""

    @abstractmethod
    def concat(self, parts: Sequence[T], axis: int) -> T: ...

    @abstractmethod
    def pad(self, x: T, before: int, after: int, value: "Array") -> T:
        """Add time steps filled with the scalar `value` before and after `x`."""

    @abstractmethod
    def flatten(self, x: T) -> T: ...

    @abstractmethod
    def expand_to_float(self, x: T) -> T:
        """Cast integers to float, and append an axis of size 1."""

    @abstractmethod
    def squeeze_to_int(self, x: T) -> T:
        """Drop the last axis of a `[batch, steps, 1]` sequence, and cast it to integers."""

    @abstractmethod
    def histogram(self, ids: T, id_count: int) -> T:
        """Count each id in each row, except id 0. Return floats `[batch, id_count, 1]`."""

    @abstractmethod
    def lookup(self, table: Weight, ids: T) -> T:
        """Return the embedding of each token id."""

    @abstractmethod
    def gather(self, table: Array, index: T) -> T:
        """Return `table[index]` for a constant table."""

    @abstractmethod
    def affine(self, x: T, kernel: Weight, bias: "Array | None", relu: bool = False) -> T:
        """Return `x @ kernel + bias` over the last axis, optionally followed by a ReLU."""

    @abstractmethod
    def pool(self, x: T, layer: Pool) -> T:
        """Apply the pooling layer to an input that is already padded."""

    @abstractmethod
    def cumsum(self, x: T) -> T:
        """Return the cumulative sum of integers over the time axis."""

    @abstractmethod
    def scatter(self, values: T, slots: T) -> T:
        """Move each integer to step `slot - 1`, and fill the rest with zeros.

        Where a slot is 0, the value must be 0 too.
        """

    @abstractmethod
    def gather_steps(self, x: T, index: T) -> T:
        """Gather, for each row of `x`, the time steps listed in the same row of `index`."""

    @abstractmethod
    def padding_length(self, ids: T, at_end: bool) -> T:
        """Count each row's leading zeros, or trailing zeros if `at_end`. An all-zero row gives 0."""

    @abstractmethod
    def batch_min(self, x: T) -> T:
        """Replace each element of a `[batch]` vector with the minimum over the batch."""

    @abstractmethod
    def recur(self, layer: Recurrent, steps: LazySequence[T], run: StepRange[T]) -> T:
        """Run a recurrent layer, and return its last output or its output sequence.

        In a sequence, the steps that were not run may hold any finite values.
        """

    @abstractmethod
    def reduce_rest(self, kind: Literal["sum", "max"], steps: LazySequence[T], skipped: SkippedSteps[T]) -> T:
        """Reduce over the time steps that are not skipped, and compute only those."""

    @abstractmethod
    def if_less(self, x: T, limit: int, source: T, then: Compute[T], default: Array) -> T:
        """Return `then(source)` for the rows where `x < limit`, and the vector `default` for the others."""

    def split(self, x: T, parts: int, size: int) -> list[T]:
        """Split the last axis into `parts` slices of `size` channels."""
        return [self.slice(x, part * size, (part + 1) * size, axis=-1) for part in range(parts)]

    def taps(self, x: T, layer: Conv) -> list[T]:
        """Return, for each kernel position, the time steps of `x` that it is multiplied with."""
        offsets = range(0, layer.width, layer.dilation)
        return [self.slice(x, offset, offset + 1 - layer.width or None, layer.stride) for offset in offsets]

    def conv(self, x: T, kernel: Weight, layer: Conv, relu: bool) -> T:
        """Apply the convolution to an input that is already padded."""
        return self.affine(self.concat(self.taps(x, layer), -1), kernel, layer.bias, relu)

    def sum_taps(self, products: T, layer: Conv, relu: bool) -> T:
        """Finish a convolution from each time step's products with every kernel position, side by side."""
        parts = self.split(products, layer.size, len(layer.bias))
        total = self.combine("add", [self.taps(part, layer)[tap] for tap, part in enumerate(parts)])
        total = self.binary("add", total, layer.bias)
        return self.unary("relu", total) if relu else total

    def repeats(self, ids: T, id_count: int) -> T:
        """Return how often each position's id occurs in its row, or 0 for padding, as `[batch, steps, 1]`."""
        return self.gather_steps(self.histogram(ids, id_count), ids)

    def without_post_padding(self, ids: T) -> T | None:
        """Return the ids up to the last real one in the batch, or None if a format needs fixed shapes."""
        return None

    def weighted_rows(self, table: Weight, ids: T, weights: T) -> T:
        """Return the sum of the embeddings of `ids`, each multiplied by its entry in `weights`."""
        return self.reduce("sum", self.binary("mul", self.lookup(table, ids), weights))

    def lookup_conv(self, table: Weight, ids: T, kernel: Weight | None, layer: Conv, relu: bool) -> T:
        """Apply an embedding lookup and then a convolution. Each writer has a faster, fused form."""
        rows = self.lookup(table, ids)
        return self.conv(rows, kernel, layer, relu) if kernel else self.sum_taps(rows, layer, relu)

    def combine(self, kind: Binary, parts: Sequence[T]) -> T:
        """Reduce `parts` from left to right with a binary operator."""
        return reduce(lambda x, y: self.binary(kind, x, y), parts)

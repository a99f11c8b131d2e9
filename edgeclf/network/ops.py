"""The primitives that layers are lowered to. The NumPy evaluator and both writers implement them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Generic, Literal, TypeVar

from edgeclf.network.layers import Conv, Pool, Recurrent, Reduction
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array

T = TypeVar("T")  # an implementation's tensor

Unary = Literal["sigmoid", "tanh", "relu", "softmax", "gelu", "exp", "log", "abs", "sign", "sqrt"]
Binary = Literal["add", "sub", "mul", "div", "max", "min"]


@dataclass(frozen=True)
class LazySequence(Generic[T]):
    """A sequence that is not computed yet, so that only the steps that are needed ever are.

    Step i comes from `width` positions of `source` (ids or features), from position i * stride on.
    """

    source: T
    count: int
    compute: "Callable[[Ops[T], T], T]" = lambda ops, window: window
    stride: int = 1
    width: int = 1

    def span(self, count: int) -> int:
        """The positions of `source` that `count` steps read."""
        return (count - 1) * self.stride + self.width

    def window(self, ops: "Ops[T]", first: int, count: int) -> T:
        """What `compute` needs for some of the steps."""
        start = first * self.stride
        return ops.slice(self.source, start, start + self.span(count))

    def materialize(self, ops: "Ops[T]") -> T:
        return self.compute(ops, self.window(ops, 0, self.count))


@dataclass(frozen=True)
class StepRange(Generic[T]):
    """The steps that a recurrence takes. By default all of them, from a zero state."""

    skipped: T | None = None  # [batch], the same in each row: the steps left out where it begins
    state: Sequence[T] | None = None  # the state after those
    lengths: T | None = None  # [batch]: each row has only this many steps, at the front


class Ops(ABC, Generic[T]):
    """Axis 0 is the batch, axis 1 the steps. Integers are int32."""

    @abstractmethod
    def unary(self, kind: Unary, x: T) -> T: ...

    @abstractmethod
    def binary(self, kind: Binary, x: T, y: "T | Array") -> T:
        """With broadcasting."""

    @abstractmethod
    def reduce(self, kind: Reduction, x: T) -> T:
        """Over the steps."""

    @abstractmethod
    def slice(self, x: T, start: int, stop: int | None, stride: int = 1, axis: int = 1) -> T:
        """As Python slices."""

    @abstractmethod
    def channel_mean(self, x: T) -> T:
        """Over the last axis, which stays with size 1."""

    @abstractmethod
    def concat(self, parts: Sequence[T], axis: int) -> T: ...

    @abstractmethod
    def pad(self, x: T, before: int, after: int, value: "Array") -> T:
        """Add steps that hold the scalar `value`."""

    @abstractmethod
    def flatten(self, x: T) -> T: ...

    @abstractmethod
    def expand_to_float(self, x: T) -> T:
        """Integers as floats, with a last axis of size 1 added."""

    @abstractmethod
    def squeeze_to_int(self, x: T) -> T:
        """The inverse of `as_factor`, for a sequence."""

    @abstractmethod
    def histogram(self, ids: T, id_count: int) -> T:
        """Floats `[batch, id_count, 1]`: how often each row holds each id. Id 0 does not count."""

    @abstractmethod
    def lookup(self, table: Weight, ids: T) -> T: ...

    @abstractmethod
    def gather(self, table: Array, index: T) -> T:
        """`table[index]`."""

    @abstractmethod
    def affine(self, x: T, kernel: Weight, bias: "Array | None", relu: bool = False) -> T:
        """`x @ kernel + bias` on the last axis."""

    @abstractmethod
    def pool(self, x: T, layer: Pool) -> T:
        """Without padding."""

    @abstractmethod
    def cumsum(self, x: T) -> T:
        """Of integers, over the steps."""

    @abstractmethod
    def scatter(self, values: T, slots: T) -> T:
        """Integers moved to step `slots - 1`, zeros elsewhere. Where the slot is 0, so is the value."""

    @abstractmethod
    def gather_steps(self, x: T, index: T) -> T:
        """For each row of a sequence, the steps in that row of `index`."""

    @abstractmethod
    def padding_length(self, ids: T, at_end: bool) -> T:
        """`[batch]`: the zeros before the first other id, seen from that end. 0 if all are zero."""

    @abstractmethod
    def batch_min(self, x: T) -> T:
        """`[batch]`, each row replaced by the smallest."""

    @abstractmethod
    def recur(self, layer: Recurrent, steps: LazySequence[T], run: StepRange[T]) -> T:
        """The last output, or the whole sequence with any finite values at the steps not taken."""

    @abstractmethod
    def if_less(
        self, x: T, limit: int, source: T, compute: "Callable[[Ops[T], T], T]", otherwise: Array
    ) -> T:
        """For rows with `x < limit`, `compute(source)`; for the others the vector `otherwise`."""

    def split(self, x: T, parts: int, size: int) -> list[T]:
        """The last axis, in `parts` of `size`."""
        return [self.slice(x, part * size, (part + 1) * size, axis=-1) for part in range(parts)]

    def taps(self, x: T, layer: Conv) -> list[T]:
        """For each position in the kernel, the steps of `x` that it meets."""
        offsets = range(0, layer.width, layer.dilation)
        return [self.slice(x, offset, offset + 1 - layer.width or None, layer.stride) for offset in offsets]

    def conv(self, x: T, kernel: Weight, layer: Conv, relu: bool) -> T:
        """Without padding."""
        return self.affine(self.concat(self.taps(x, layer), -1), kernel, layer.bias, relu)

    def lookup_conv(self, table: Weight, ids: T, kernel: Weight, layer: Conv, relu: bool) -> T:
        """A pair that each runtime has a faster way to do."""
        return self.conv(self.lookup(table, ids), kernel, layer, relu)

    def combine(self, kind: Binary, parts: Sequence[T]) -> T:
        return reduce(lambda x, y: self.binary(kind, x, y), parts)

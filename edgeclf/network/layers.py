"""The layers of a text classifier. Sequences are `[batch, steps, channels]`, vectors `[batch, channels]`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal, NamedTuple

from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array

IDS = "<ids>"  # the name of the network's input

Padding = Literal["valid", "same", "causal"]
Reduction = Literal["mean", "sum", "max"]
# For n uses of a word: 1, n, 1 + ln n, or n over the text's length. The names are Tokenizer's.
Counting = Literal["binary", "count", "tfidf", "freq"]


class Shape(NamedTuple):
    """The shape of a layer's output for one text."""

    steps: int | None  # None for a vector
    channels: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Layer:
    name: str
    inputs: tuple[str, ...]

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        """Return the shape of the output, given that of each input."""
        raise NotImplementedError(f"{type(self).__name__} layers do not state their output shape.")

    def weights(self) -> dict[str, Weight]:
        """The layer's matrices, by field."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, Weight)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Pointwise(Layer):
    """A layer whose output at each step depends only on its input at that step."""

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return x


@dataclass(frozen=True, kw_only=True, eq=False)
class Embedding(Layer):
    table: Weight
    zero_row: int | None = None  # an extra id whose row is zero: pads a convolution's edges
    counting: Counting = "count"  # what the uses of an id in one text add up to, in rows

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(x.steps, self.table.shape[1])


@dataclass(frozen=True, kw_only=True, eq=False)
class Bag(Layer):
    """The ids as a vector, with a column for each from `first_id` on. Padding does not count."""

    id_count: int
    first_id: int
    counting: Counting

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(None, self.id_count - self.first_id)


@dataclass(frozen=True, kw_only=True, eq=False)
class Linear(Layer):
    """A layer that starts by multiplying its input with a matrix."""

    kernel: Weight | None  # None once it is folded into the embedding table
    bias: Array
    activation: str = "linear"


@dataclass(frozen=True, kw_only=True, eq=False)
class Dense(Linear, Pointwise):
    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(x.steps, len(self.bias))


@dataclass(frozen=True, kw_only=True, eq=False)
class Window(Layer):
    """A layer that slides along the sequence."""

    size: int
    stride: int = 1
    dilation: int = 1
    padding: Padding = "valid"

    @property
    def width(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def edges(self, steps: int) -> tuple[int, int]:
        """The positions added before and after an input of `steps`."""
        if self.padding == "valid":
            return 0, 0
        if self.padding == "causal":
            return self.width - 1, 0
        total = max((steps - 1) // self.stride * self.stride + self.width - steps, 0)
        return total // 2, total - total // 2

    def output_steps(self, steps: int) -> int:
        return (steps + sum(self.edges(steps)) - self.width) // self.stride + 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Conv(Linear, Window):
    """The kernel is `[size * channels, filters]`."""

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(self.output_steps(x.steps or 0), len(self.bias))


@dataclass(frozen=True, kw_only=True, eq=False)
class Pool(Window):
    kind: Literal["mean", "max"]

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(self.output_steps(x.steps or 0), x.channels)


@dataclass(frozen=True, eq=False)
class Block:
    """A stretch of steps whose share of a result is a constant when it holds only padding."""

    first: int
    count: int
    min_padding: int | None = None  # the run of padding ids from which on `constant` holds
    constant: "Array | None" = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Aggregation(Layer):
    """A layer that combines a whole sequence into a vector, and can do that block by block."""

    blocks: tuple[Block, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class GlobalPool(Aggregation):
    kind: Reduction
    masked: bool = False

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(None, x.channels)


@dataclass(frozen=True, kw_only=True, eq=False)
class FlatDense(Linear, Aggregation):
    """Flatten, then Dense."""

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(None, len(self.bias))


@dataclass(frozen=True, kw_only=True, eq=False)
class Flatten(Layer):
    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(None, (x.steps or 1) * x.channels)


@dataclass(frozen=True, eq=False)
class PaddingStates:
    """Where a recurrence may begin, given the run of padding ids that it would meet first."""

    entries: Array  # by length of that run: a row of `states`
    spacing: int  # the steps between two rows
    states: tuple[Array, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class Recurrent(Linear):
    """One direction of an LSTM, GRU or SimpleRNN, with Keras's gate order. Sequences stay in text order."""

    cell: Literal["lstm", "gru", "rnn"]
    recurrent: Weight
    recurrent_bias: "Array | None" = None  # marks a GRU with reset_after
    gate_activation: str = "sigmoid"
    backward: bool = False
    sequences: bool = False
    masked: bool = False  # id 0 leaves the state as it is
    zero_masked: bool = False  # and puts out zeros, not the latest output
    padding_states: PaddingStates | None = None

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(x.steps if self.sequences else None, self.units)

    @property
    def units(self) -> int:
        return self.recurrent.shape[0]

    @property
    def state_count(self) -> int:
        return 2 if self.cell == "lstm" else 1

    @cached_property
    def recurrent_parts(self) -> tuple[Weight, ...]:
        """The products that a step takes. A GRU without reset_after has one for its candidate."""
        if self.cell != "gru" or self.recurrent_bias is not None:
            return (self.recurrent,)
        split = 2 * self.units
        return self.recurrent.columns(slice(split)), self.recurrent.columns(slice(split, None))


@dataclass(frozen=True, kw_only=True, eq=False)
class Merge(Layer):
    kind: Literal["channels", "steps", "add", "sub", "mul", "max", "min"]  # the first two concatenate

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        steps, channels = zip(x, *others, strict=True)
        if self.kind == "steps":
            return Shape(sum(steps), x.channels)
        return Shape(x.steps, sum(channels)) if self.kind == "channels" else x


@dataclass(frozen=True, kw_only=True, eq=False)
class Scale(Pointwise):
    """Per channel, x * factor + shift."""

    factor: Array
    shift: Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Normalize(Pointwise):
    """The channels of each step, to mean 0 and variance 1."""

    epsilon: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Reverse(Layer):
    """The steps, last first."""

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return x


@dataclass(frozen=True, kw_only=True, eq=False)
class Leaky(Pointwise):
    """x where it is positive, else x * slope."""

    slope: Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Activation(Pointwise):
    activation: str


def shortest_length(layers: Sequence[Layer]) -> int:
    """The fewest ids that leave every sliding layer a step."""
    needed: dict[str, int] = {}
    for layer in reversed(layers):
        steps = needed.get(layer.name, 1)
        if isinstance(layer, Window):
            steps = (steps - 1) * layer.stride + (layer.width if layer.padding == "valid" else 1)
        needed |= {name: max(steps, needed.get(name, 1)) for name in layer.inputs}
    return needed[IDS]

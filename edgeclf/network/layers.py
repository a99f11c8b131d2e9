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
# The modes of Keras's Tokenizer. A token that occurs n times counts as 1, n, 1 + ln n, or n / text length.
Counting = Literal["binary", "count", "tfidf", "freq"]
Norm = Literal["l1", "l2"]


class Shape(NamedTuple):
    """The shape of a layer's output for one text."""

    steps: int | None  # None for a vector
    channels: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Layer:
    """The base class of all layers. `inputs` holds the names of other layers, or `IDS`."""

    name: str
    inputs: tuple[str, ...]

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        """Return the shape of the output, given that of each input."""
        raise NotImplementedError(f"{type(self).__name__} layers do not state their output shape.")

    def weights(self) -> dict[str, Weight]:
        """Return the layer's weight matrices, by field name."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, Weight)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Pointwise(Layer):
    """A layer whose output at each step depends only on its input at that step."""

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return x


@dataclass(frozen=True, kw_only=True, eq=False)
class Embedding(Layer):
    """A lookup table with one row per token id."""

    table: Weight
    zero_row: int | None = None  # an extra id with an all-zero row, used to pad a convolution's input
    counting: Counting = "count"  # how repeats of a token are weighted when the rows are summed
    idf: Weight | None = None  # as in a Bag; the sum of the rows is then divided by that norm
    norm: Norm = "l2"

    def weights(self) -> dict[str, Weight]:
        return {"table": self.table}  # `idf` is quantized along with it

    @property
    def is_weighted(self) -> bool:
        return self.counting != "count" or self.idf is not None

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(x.steps, self.table.shape[1])


@dataclass(frozen=True, kw_only=True, eq=False)
class Bag(Layer):
    """A bag-of-words vector, with one entry per token id from `first_id` on. Padding is not counted."""

    id_count: int
    first_id: int
    counting: Counting
    # A column with each id's factor in the norm that the vector is divided by, or None for no norm.
    idf: "Array | None" = None
    norm: Norm = "l2"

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
    """A layer that slides a window along the sequence: a convolution or pooling."""

    size: int
    stride: int = 1
    dilation: int = 1
    padding: Padding = "valid"

    @property
    def width(self) -> int:
        """The number of input steps that one window spans, including dilation."""
        return (self.size - 1) * self.dilation + 1

    def edges(self, steps: int) -> tuple[int, int]:
        """Return how many padding steps are added before and after an input of length `steps`."""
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
    """A 1D convolution. Its kernel has the shape `[size * channels, filters]`."""

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(self.output_steps(x.steps or 0), len(self.bias))


@dataclass(frozen=True, kw_only=True, eq=False)
class Pool(Window):
    kind: Literal["mean", "max"]

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(self.output_steps(x.steps or 0), x.channels)


@dataclass(frozen=True, eq=False)
class Block:
    """A range of time steps whose contribution to an `Aggregation` is constant if they are all padding."""

    first: int
    count: int
    min_padding: int | None = None  # with at least this many padding ids, the contribution is `constant`
    constant: "Array | None" = None


@dataclass(frozen=True, eq=False)
class PaddingStates:
    """Precomputed states of a layer on padding, which let it start near the first real token."""

    entries: Array  # for each padding length, the row of `states` to start from
    spacing: int  # time steps between two stored states
    # A table each for a recurrent layer's hidden state and cell state, or one for an aggregation's total.
    states: tuple[Array, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class Aggregation(Layer):
    """A layer that reduces a whole sequence to a vector, and can do so one block of steps at a time."""

    blocks: tuple[Block, ...] = ()
    padding_states: PaddingStates | None = None  # set if the blocks run in a loop, and not as branches


@dataclass(frozen=True, kw_only=True, eq=False)
class GlobalPool(Aggregation):
    kind: Reduction
    masked: bool = False

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(None, x.channels)


@dataclass(frozen=True, kw_only=True, eq=False)
class FlatDense(Linear, Aggregation):
    """A Flatten layer fused with the Dense layer that follows it."""

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(None, len(self.bias))


@dataclass(frozen=True, kw_only=True, eq=False)
class Flatten(Layer):
    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return Shape(None, (x.steps or 1) * x.channels)


@dataclass(frozen=True, kw_only=True, eq=False)
class Recurrent(Linear):
    """One direction of an LSTM, GRU or SimpleRNN, with Keras's gate order. Sequences stay in text order."""

    cell: Literal["lstm", "gru", "rnn"]
    recurrent: Weight
    recurrent_bias: "Array | None" = None  # set only for a GRU with reset_after
    gate_activation: str = "sigmoid"
    backward: bool = False
    sequences: bool = False  # Keras's return_sequences
    masked: bool = False  # a step with id 0 leaves the state unchanged
    zero_masked: bool = False  # a masked step outputs zeros instead of repeating the previous output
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
        """The recurrent matrix, split into the parts that a time step multiplies separately.

        Only a GRU without reset_after has two parts: one for its gates and one for its candidate state.
        """
        if self.cell != "gru" or self.recurrent_bias is not None:
            return (self.recurrent,)
        split = 2 * self.units
        return self.recurrent.columns(slice(split)), self.recurrent.columns(slice(split, None))


@dataclass(frozen=True, kw_only=True, eq=False)
class Merge(Layer):
    """A concatenation or an elementwise combination of several inputs."""

    kind: Literal["channels", "steps", "add", "sub", "mul", "max", "min"]  # the first two concatenate

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        steps, channels = zip(x, *others, strict=True)
        if self.kind == "steps":
            return Shape(sum(steps), x.channels)
        return Shape(x.steps, sum(channels)) if self.kind == "channels" else x


@dataclass(frozen=True, kw_only=True, eq=False)
class Scale(Pointwise):
    """A per-channel affine map, `x * factor + shift`."""

    factor: Array
    shift: Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Normalize(Pointwise):
    """Layer normalization without its scale and shift: each step's channels get mean 0 and variance 1."""

    epsilon: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Reverse(Layer):
    """The sequence with its time steps in reverse order."""

    def output_shape(self, x: Shape, *others: Shape) -> Shape:
        return x


@dataclass(frozen=True, kw_only=True, eq=False)
class LeakyReLU(Pointwise):
    """A leaky ReLU: `x` where it is positive, and `x * slope` elsewhere."""

    slope: Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Activation(Pointwise):
    activation: str


def shortest_length(layers: Sequence[Layer]) -> int:
    """Return the shortest sequence length for which every convolution and pooling layer has an output."""
    needed: dict[str, int] = {}
    for layer in reversed(layers):
        steps = needed.get(layer.name, 1)
        if isinstance(layer, Window):
            steps = (steps - 1) * layer.stride + (layer.width if layer.padding == "valid" else 1)
        needed |= {name: max(steps, needed.get(name, 1)) for name in layer.inputs}
    return needed[IDS]

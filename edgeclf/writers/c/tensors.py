"""Tensors as C expressions. Elementwise work is fused into the loop that finally stores it."""

from collections.abc import Callable
from dataclasses import dataclass

from edgeclf.writers.c.program import Program

# Given a row and a range of channels, return an expression. For one channel, it is a scalar. Otherwise, it
# is the vector that starts `c` channels into the range, where `c` is the innermost loop's variable.
Read = Callable[[str, range], str]

FIRST = range(1)


@dataclass(frozen=True, eq=False)
class Tensor:
    """One text's value. Token ids and other integers have one channel."""

    steps: int | None  # None for a vector
    channels: int
    reader: Read
    is_integer: bool = False
    address: tuple[str, int] | None = None  # where it is in memory, if it is, and its row stride
    has_product: bool = False  # reading any part of it runs a matrix product over all its rows
    nonzero_if: Callable[[str], str] | None = None  # for a row, a condition without which it is all zero
    locate: Callable[[], tuple[str, int]] | None = None  # computes all of it, and returns its address
    in_int8: Callable[[str], tuple[str, str]] | None = None  # for a row, its int8 values and their scale

    @property
    def rows(self) -> int:
        return self.steps or 1

    def read(self, row: str, channels: range = FIRST) -> str:
        """Return its expression, broadcasting a single row or a single channel."""
        row = row if self.rows > 1 else "0"
        if self.channels > 1 or len(channels) == 1:
            return self.reader(row, channels if self.channels > 1 else FIRST)
        return f"splat({self.reader(row, FIRST)})"


def offset(row: str, stride: int, start: int = 0) -> str:
    """Return the expression for `row * stride + start`."""
    if row.isdecimal():
        return str(int(row) * stride + start)
    return (row if stride == 1 else f"({row}) * {stride}") + (f" + {start}" if start else "")


def in_memory(
    program: Program,
    pointer: str,
    steps: int | None,
    channels: int,
    stride: int = 0,
    is_integer: bool = False,
) -> Tensor:
    """Return the tensor at `pointer`. By default, its rows follow each other without gaps."""
    stride = stride or channels

    def read(row: str, wanted: range) -> str:
        at = offset(row, stride, wanted.start)
        return f"{pointer}[{at}]" if len(wanted) == 1 else program.value(f"load({pointer} + {at} + c)")

    return Tensor(steps, channels, read, is_integer, (pointer, stride))


def allocate_like(program: Program, x: Tensor) -> Tensor:
    pointer = program.allocate(x.rows * x.channels, "ints" if x.is_integer else "floats")
    return in_memory(program, pointer, x.steps, x.channels, is_integer=x.is_integer)


def assign(program: Program, *pairs: tuple[Tensor, Tensor]) -> None:
    """Store each value in its destination, in one loop. A value may read the same channels of a destination.

    A store overruns its row by up to a vector, so rows must be written in ascending order.
    """
    shape = pairs[0][0]
    row, channels = "r" if shape.rows > 1 else "0", range(shape.channels)
    with program.loop_body() as body:
        values = [value.read(row, channels) for _, value in pairs]
    c_type = "vec" if len(channels) > 1 else "int32_t" if shape.is_integer else "float"
    body += [f"const {c_type} new{at} = {value};" for at, value in enumerate(values)]
    for at, (destination, _) in enumerate(pairs):
        assert destination.address
        pointer, place = destination.address[0], offset(row, destination.address[1])
        body.append(
            f"store({pointer} + {place} + c, new{at});"
            if len(channels) > 1
            else f"{pointer}[{place}] = new{at};"
        )
    loops = [f"for (int r = 0; r < {shape.rows}; r++)"] * (shape.rows > 1)
    loops += [f"for (int c = 0; c < {len(channels)}; c += LANES)"] * (len(channels) > 1)
    program.emit(" ".join([*loops, "{"]), *(f"    {line}" for line in body), "}")


def stored(program: Program, x: Tensor, gapless: bool = False) -> Tensor:
    """Return `x` in memory, computing or copying it if need be. With `gapless`, its rows have no padding."""
    if x.locate:
        pointer, stride = x.locate()
        x = in_memory(program, pointer, x.steps, x.channels, stride)
    if x.address and not (gapless and x.rows > 1 and x.address[1] != x.channels):
        return x

    def compute() -> str:
        assign(program, (copy := allocate_like(program, x), x))
        assert copy.address
        return copy.address[0]

    return in_memory(program, program.once(x, compute), x.steps, x.channels, is_integer=x.is_integer)


def address_of(program: Program, x: Tensor, gapless: bool = False) -> tuple[str, int]:
    address = stored(program, x, gapless).address
    assert address
    return address


def select_rows(x: Tensor, steps: int | None, source_row: Callable[[str], str]) -> Tensor:
    """Return the tensor whose row `r` is the row `source_row(r)` of `x`."""

    def read(row: str, channels: range) -> str:
        return x.read(source_row(row), channels)

    return Tensor(steps, x.channels, read, x.is_integer, has_product=x.has_product)


def consecutive_rows(program: Program, x: Tensor, first: str, steps: int | None) -> Tensor:
    """Return `steps` rows of `x` from the row `first` on, or that one row as a vector."""
    if x.address:
        pointer, stride = x.address
        return in_memory(
            program, f"({pointer} + {offset(first, stride)})", steps, x.channels, stride, x.is_integer
        )
    return select_rows(x, steps, lambda row: f"{first} + {row}")


def outside_loop(program: Program, x: Tensor) -> Tensor:
    """Return `x` in a form whose rows a loop can read without repeating a matrix product."""
    return stored(program, x) if x.has_product else x


def filled(value: str, steps: int | None, channels: int = 1, is_integer: bool = False) -> Tensor:
    """Return a tensor with the same scalar expression everywhere."""
    return Tensor(
        steps, channels, lambda row, wanted: value if len(wanted) == 1 else f"splat({value})", is_integer
    )

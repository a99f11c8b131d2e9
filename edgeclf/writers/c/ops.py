"""The primitives as C, for one text per call. Most only build expressions, and emit no code themselves."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from edgeclf.network.layers import Conv, Pool, Recurrent, Reduction
from edgeclf.network.ops import Binary, Compute, LazySequence, Ops, SkippedSteps, StepRange, Unary
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array
from edgeclf.writers.c import recurrence
from edgeclf.writers.c.products import Product
from edgeclf.writers.c.program import Program, float_literal, smallest_unsigned
from edgeclf.writers.c.tensors import (
    Tensor,
    address_of,
    allocate_like,
    assign,
    consecutive_rows,
    filled,
    in_memory,
    offset,
    outside_loop,
    select_rows,
    stored,
)

_OPERATORS = {"add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "({} / {})"}
_ON_VECTORS = _OPERATORS | {"max": "maximum({}, {})", "min": "minimum({}, {})"}
_ON_INTEGERS = _OPERATORS | {"max": "larger({}, {})", "min": "smaller({}, {})"}
_ON_FLOATS = _OPERATORS | {
    name: f"first_lane({name}imum(splat({{}}), splat({{}})))" for name in ("max", "min")
}
_LIBM = {"exp": "expf", "log": "logf", "sqrt": "sqrtf", "abs": "fabsf", "gelu": "gelu"}
_LOWEST = float_literal(float(np.finfo(np.float32).min))


class COps(Ops[Tensor]):
    def __init__(self, program: Program) -> None:
        self.program = program

    def constant(self, values: Array) -> Tensor:
        """Return a constant scalar, vector of channels, or sequence. Integers are always a sequence."""
        is_integer = values.dtype.kind == "i"
        if values.size == 1:
            return filled(
                str(values.item()) if is_integer else float_literal(values.item()), None, 1, is_integer
            )
        steps = len(values) if is_integer or values.ndim == 2 else None
        pointer = self.program.constant("constant", values)
        return in_memory(self.program, pointer, steps, values.size // (steps or 1), is_integer=is_integer)

    def unary(self, kind: Unary, x: Tensor) -> Tensor:
        if kind == "softmax" or (kind == "sigmoid" and x.steps is None and not self.program.in_block):
            return self._probabilities(kind, x)

        def read(row: str, channels: range) -> str:
            value = x.read(row, channels)
            if kind == "sign":  # of token ids and counts, which are never negative
                return f"({value} != 0)"
            if len(channels) > 1:
                return self.program.value(f"{kind}_of({value})")
            return f"{_LIBM[kind]}({value})" if kind in _LIBM else f"first_lane({kind}_of(splat({value})))"

        return Tensor(x.steps, x.channels, read, x.is_integer, has_product=x.has_product)

    def _probabilities(self, kind: Unary, x: Tensor) -> Tensor:
        """Apply softmax or sigmoid with libm's exp, so that small probabilities keep their precision."""
        (source, stride), result = address_of(self.program, x), allocate_like(self.program, x)
        out, count = address_of(self.program, result)
        if kind == "softmax":
            call = f"softmax({out} + r * {count}, {source} + r * {stride}, {count})"
            self.program.emit(f"for (int r = 0; r < {x.rows}; r++) {call};")
        else:
            self.program.emit(f"for (int c = 0; c < {count}; c++) {out}[c] = exact_sigmoid({source}[c]);")
        return result

    def binary(self, kind: Binary, x: Tensor, y: "Tensor | Array") -> Tensor:
        other = y if isinstance(y, Tensor) else self.constant(y)

        def read(row: str, channels: range) -> str:
            operands = x.read(row, channels), other.read(row, channels)
            if len(channels) > 1:
                return self.program.value(_ON_VECTORS[kind].format(*operands))
            return (_ON_INTEGERS if x.is_integer else _ON_FLOATS)[kind].format(*operands)

        steps = max(x.steps or 0, other.steps or 0) or None
        guards = (each.nonzero_if for each in (other, x) if kind == "mul" and each.steps == steps)
        nonzero_if = next(filter(None, guards), None)
        channels, has_product = max(x.channels, other.channels), x.has_product or other.has_product
        return Tensor(steps, channels, read, x.is_integer, None, has_product, nonzero_if)

    def reduce(self, kind: Reduction, x: Tensor) -> Tensor:
        program, x = self.program, outside_loop(self.program, x)
        total = allocate_like(
            program, start := filled(_LOWEST if kind == "max" else "0", None, x.channels, x.is_integer)
        )
        assign(program, (total, start))
        step = program.name("step")
        guard = f" if ({x.nonzero_if(step)})" if x.nonzero_if and kind != "max" else ""
        with program.block(f"for (int {step} = 0; {step} < {x.rows}; {step}++){guard}"):
            row = consecutive_rows(program, x, step, None)
            assign(program, (total, self.binary("max" if kind == "max" else "add", total, row)))
        return self.binary("mul", total, np.array(1 / x.rows, np.float32)) if kind == "mean" else total

    def slice(self, x: Tensor, start: int, stop: int | None, stride: int = 1, axis: int = 1) -> Tensor:
        if axis == -1 or x.steps is None:
            kept = range(x.channels)[start:stop]

            def read(row: str, channels: range) -> str:
                return x.read(row, kept[channels.start : channels.stop])

            address = x.address and (f"({x.address[0]} + {kept.start})", x.address[1])
            return Tensor(x.steps, len(kept), read, x.is_integer, address, x.has_product)
        rows = range(x.steps)[start:stop:stride]
        if rows == range(x.steps):
            return x
        if stride == 1:
            return consecutive_rows(self.program, x, str(rows.start), len(rows))
        return select_rows(x, len(rows), lambda row: offset(row, stride, rows.start))

    def channel_mean(self, x: Tensor) -> Tensor:
        (source, stride), means = address_of(self.program, x), self.program.allocate(x.rows)
        with self.program.block(f"for (int r = 0; r < {x.rows}; r++)"):
            self.program.emit(
                "float total = 0;",
                f"for (int c = 0; c < {x.channels}; c++) total += {source}[r * {stride} + c];",
                f"{means}[r] = total / {x.channels};",
            )
        return in_memory(self.program, means, x.steps, 1)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        if len(parts) == 1:
            return parts[0]
        program, first = self.program, parts[0]
        if axis == 1 and first.steps:
            whole = allocate_like(program, replace(first, steps=sum(part.rows for part in parts)))
            for start, part in zip(np.cumsum([0, *(part.rows for part in parts)]), parts, strict=False):
                assign(program, (consecutive_rows(program, whole, str(start), part.rows), part))
            return whole
        ends = np.cumsum([part.channels for part in parts]).tolist()
        spans = [range(end - part.channels, end) for end, part in zip(ends, parts, strict=True)]

        def join() -> str:
            sources = [address_of(program, part) for part in parts]
            out = program.allocate(first.rows * ends[-1])
            with program.block(f"for (int r = 0; r < {first.rows}; r++)"):
                for span, (source, stride) in zip(spans, sources, strict=True):
                    size = f"{len(span)} * sizeof(float)"
                    program.emit(
                        f"memcpy({out} + r * {ends[-1]} + {span.start}, {source} + r * {stride}, {size});"
                    )
            return out

        def read(row: str, channels: range) -> str:
            if channels in spans:  # exactly one part, which needs no copy
                return parts[spans.index(channels)].read(row, range(len(channels)))
            return in_memory(program, program.once(read, join), first.steps, ends[-1]).read(row, channels)

        # Scalars, such as ids with their weights, are usually split again. Other parts are joined at once.
        if all(part.channels == 1 and not part.has_product for part in parts):
            return Tensor(first.steps, ends[-1], read)
        return in_memory(program, join(), first.steps, ends[-1])

    def pad(self, x: Tensor, before: int, after: int, value: Array) -> Tensor:
        edge = partial(filled, self.constant(value).read("0"), channels=x.channels, is_integer=x.is_integer)
        return self.concat([edge(before)] * bool(before) + [x] + [edge(after)] * bool(after), 1)

    def flatten(self, x: Tensor) -> Tensor:
        return in_memory(
            self.program, address_of(self.program, x, gapless=True)[0], None, x.rows * x.channels
        )

    def expand_to_float(self, x: Tensor) -> Tensor:
        return Tensor(x.steps, 1, lambda row, _: f"(float){x.read(row)}", nonzero_if=x.read)

    def squeeze_to_int(self, x: Tensor) -> Tensor:
        return Tensor(x.steps, 1, lambda row, _: f"(int32_t){x.read(row)}", is_integer=True)

    def histogram(self, ids: Tensor, id_count: int) -> Tensor:
        counts = self.program.allocate(id_count)
        self.program.emit(
            f"memset({counts}, 0, {id_count} * sizeof(float));",
            f"for (int r = 0; r < {ids.rows}; r++) {counts}[{ids.read('r')}] += {ids.read('r')} != 0;",
        )
        return in_memory(self.program, counts, id_count, 1)

    def _embedding(self, table: Weight) -> str:
        return self.program.constant("embedding", table.values if table.scale is None else table.stored)

    def prefetch(self, table: Weight, ids: Tensor) -> None:
        name, pointer = self._embedding(table), address_of(self.program, ids)[0]
        self.program.emit(f"prefetch_rows({name}, {table.shape[1]} * sizeof *{name}, {pointer}, {ids.rows});")

    def lookup(self, table: Weight, ids: Tensor) -> Tensor:
        program, (_, width), scale = self.program, table.shape, table.scale
        name = self._embedding(table)

        def read(row: str, channels: range) -> str:
            at = f"(ptrdiff_t){ids.read(row)} * {width} + {channels.start}"
            if len(channels) == 1:
                return f"(float){name}[{at}]"
            return program.value(f"{'load' if scale is None else 'load_int8'}({name} + {at} + c)")

        rows = Tensor(ids.steps, width, read)
        if scale is None:
            return rows
        scales = self.gather(scale, ids) if len(scale) > 1 else self.constant(scale[0])

        def in_int8(row: str) -> tuple[str, str]:
            return f"{name} + (ptrdiff_t){ids.read(row)} * {width}", scales.read(row)

        return replace(self.binary("mul", rows, scales), in_int8=in_int8 if scales.channels == 1 else None)

    def gather(self, table: Array, index: Tensor) -> Tensor:
        is_integer = table.dtype.kind == "i"
        name = self.program.constant("table", smallest_unsigned(table) if is_integer else table)
        rows = in_memory(self.program, name, len(table), table[0].size, is_integer=is_integer)
        selected = select_rows(rows, index.steps, index.read)
        return selected if table[0].any() else replace(selected, nonzero_if=index.read)

    def affine(self, x: Tensor, kernel: Weight, bias: "Array | None", relu: bool = False) -> Tensor:
        result = Product(self.program, x, [kernel], bias).tensor()
        return self.unary("relu", result) if relu else result

    def conv(self, x: Tensor, kernel: Weight, layer: Conv, relu: bool) -> Tensor:
        if layer.dilation > 1:
            return super().conv(stored(self.program, x), kernel, layer, relu)
        result = Product(self.program, x, [kernel], layer.bias, taps=layer.size, stride=layer.stride).tensor()
        return self.unary("relu", result) if relu else result

    def pool(self, x: Tensor, layer: Pool) -> Tensor:
        steps = (x.rows - layer.size) // layer.stride + 1
        taps = [
            select_rows(x, steps, partial(offset, stride=layer.stride, start=tap))
            for tap in range(layer.size)
        ]
        if layer.kind == "max":
            return self.combine("max", taps)
        return self.binary("mul", self.combine("add", taps), np.array(1 / layer.size, np.float32))

    def cumsum(self, x: Tensor) -> Tensor:
        out = self.program.allocate(x.rows, "ints")
        self.program.emit(
            f"for (int32_t r = 0, total = 0; r < {x.rows}; r++) {out}[r] = total += {x.read('r')};"
        )
        return in_memory(self.program, out, x.steps, 1, is_integer=True)

    def scatter(self, values: Tensor, slots: Tensor) -> Tensor:
        out = self.program.allocate(values.rows + 1, "ints")  # slot 0 is written too, and then ignored
        self.program.emit(
            f"memset({out}, 0, {values.rows + 1} * sizeof(int32_t));",
            f"for (int r = 0; r < {values.rows}; r++) {out}[{slots.read('r')}] = {values.read('r')};",
        )
        return in_memory(self.program, f"({out} + 1)", values.steps, 1, is_integer=True)

    def gather_steps(self, x: Tensor, index: Tensor) -> Tensor:
        return select_rows(x, index.steps, index.read)

    def repeats(self, ids: Tensor, id_count: int) -> Tensor:
        """A hash table of the text's own ids needs far less memory than a histogram."""
        program, bits = self.program, (ids.rows + ids.rows // 4).bit_length()
        repeats = program.allocate(ids.rows, "ints")
        with program.block(""):
            slots = program.allocate(2**bits, "ints")
            program.emit(
                f"count_repeats({repeats}, {address_of(program, ids)[0]}, {ids.rows}, {slots}, {bits});"
            )
        return self.expand_to_float(in_memory(program, repeats, ids.steps, 1, is_integer=True))

    def padding_length(self, ids: Tensor, at_end: bool) -> Tensor:
        call = f"padding_length({address_of(self.program, ids)[0]}, {ids.rows}, {int(at_end)})"
        return filled(self.program.integer("padding", call), None, is_integer=True)

    def batch_min(self, x: Tensor) -> Tensor:
        return x

    def recur(self, layer: Recurrent, steps: LazySequence[Tensor], run: StepRange[Tensor]) -> Tensor:
        return recurrence.recur(self, self.program, layer, steps, run)

    def reduce_rest(
        self, kind: Literal["sum", "max"], steps: LazySequence[Tensor], skipped: SkippedSteps[Tensor]
    ) -> Tensor:
        raise NotImplementedError("C pools in the loop over blocks that StreamingLowering emits.")

    def if_less(self, x: Tensor, limit: int, source: Tensor, then: Compute[Tensor], default: Array) -> Tensor:
        raise NotImplementedError("C skips blocks of padding in a loop, which StreamingLowering emits.")

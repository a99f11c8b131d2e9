"""Matrix products: how their weights are laid out, and the call of the primitive that multiplies them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array
from edgeclf.writers.c.program import Program, padded
from edgeclf.writers.c.tensors import Tensor, address_of, in_memory

NARROW_OUTPUTS, _NARROW_INPUTS = 4, 16
# Up to this many outputs, each slice of a one-row product is computed by itself. A cell's gates then start at
# a vector's first lane, and a load never has to wait for two stores.
_SLICED_OUTPUTS = 128
# With float arithmetic, int8 weights are stored as floats up to this many. Converting them would cost more
# time than their size is worth.
_EXPANDED = 4096
# An int8 matrix beyond the first-level cache is stored in panels of columns. A product with one row needs
# wider ones to have enough independent sums.
_CACHED_WEIGHTS, _SEQUENCE_PANEL, _VECTOR_PANEL = 48 * 1024, 64, 128


@dataclass(frozen=True, eq=False)
class Product:
    """`x @ kernels[choice] + bias`, where `choice` is a C expression and the kernels share shape and scales.

    For a convolution, each row of the result reads `taps` consecutive rows of `x`.
    """

    program: Program
    x: Tensor
    kernels: Sequence[Weight]
    bias: "Array | None"
    choice: str = "0"
    taps: int = 1
    stride: int = 1

    @cached_property
    def rows(self) -> int:
        return (self.x.rows - self.taps) // self.stride + 1

    def tensor(self) -> Tensor:
        """Return the result. Nothing is emitted until it is read."""
        steps, outputs = self.x.steps and self.rows, range(self.kernels[0].shape[1])

        def locate(columns: range = outputs) -> tuple[str, int]:
            return self.program.once((self, columns), lambda: self._emit(columns)), padded(len(columns))

        def read(row: str, wanted: range) -> str:
            columns = wanted if self.rows == 1 and len(outputs) <= _SLICED_OUTPUTS else outputs
            pointer, stride = locate(columns)
            result = in_memory(self.program, pointer, steps, len(columns), stride)
            return result.read(row, range(wanted.start - columns.start, wanted.stop - columns.start))

        return Tensor(steps, len(outputs), read, has_product=True, locate=locate)

    def _emit(self, columns: range) -> str:
        """Emit the product for some columns, and return the pointer to its result, whose rows are padded."""
        program, part = self.program, slice(columns.start, columns.stop)
        first, inputs = self.kernels[0].columns(part), self.taps * self.x.channels
        narrow = self.rows == 1 and len(columns) <= NARROW_OUTPUTS and inputs >= _NARROW_INPUTS
        integer = first.integer and not narrow
        is_small = len(self.kernels) * self.kernels[0].stored.size <= _EXPANDED
        in_float = first.scale is None or (is_small and not integer)
        weights = np.stack([(each.values if in_float else each.stored)[:, part] for each in self.kernels])
        weights = _pad_last_axis(weights.swapaxes(1, 2) if narrow else weights)
        stride = panel = weights.shape[2]
        taps, offsets = 1, "NULL"
        if integer:
            taps, inputs = self.taps, self.x.channels
            weights = weights.reshape(len(weights), taps, inputs, stride)
            offsets = self._chosen("offsets", -128 * weights.sum(axis=2, dtype=np.int32))
            weights = np.pad(weights, [(0, 0), (0, 0), (0, -inputs % 4), (0, 0)])
            if weights[0].size > _CACHED_WEIGHTS:
                panel = min(stride, _SEQUENCE_PANEL if self.x.steps else _VECTOR_PANEL)
            weights = _in_panels(weights.reshape(len(weights), -1, 4, stride).swapaxes(2, 3), panel)
        scales = None if in_float or first.scale is None else np.resize(first.scale, len(columns))
        vectors = [
            "NULL" if values is None else program.constant(stem, _pad_last_axis(values.astype(np.float32)))
            for stem, values in (("scales", scales), ("bias", None if self.bias is None else self.bias[part]))
        ]
        kind = "FLOAT_WEIGHTS" if in_float else "INT8_ARITHMETIC" if integer else "INT8_WEIGHTS"
        sizes = (inputs, len(columns), stride)
        matrix = program.struct(
            "matrix", kind, *sizes, self._chosen("weights", weights), *vectors, taps, panel, offsets
        )
        x = program.once((self, integer), self._quantized_input if integer else self._float_input)
        out = program.allocate(self.rows * padded(len(columns)))
        program.emit(
            f"narrow_product({out}, {x}.values, {matrix});"
            if narrow
            else f"product({out}, {x}, {self.rows}, {matrix});"
        )
        return out

    def _chosen(self, stem: str, values: Array) -> str:
        start = f" + ({self.choice}) * {values[0].size}" if len(values) > 1 else ""
        return self.program.constant(stem, values) + start

    def _float_input(self) -> str:
        # Without gaps between its rows, each window of a convolution's input is one row of the product.
        pointer, stride = address_of(self.program, self.x, gapless=self.taps > 1)
        return self.program.struct("operand", pointer, stride * self.stride, "NULL")

    def _quantized_input(self) -> str:
        program, x, words = self.program, self.x, padded(self.x.channels, 4) // 4
        codes, scales = program.allocate(x.rows * words, "ints"), program.allocate(x.rows)
        if x.in_int8:
            values, scale = x.in_int8("r")
            statement = f"copy_codes({codes} + r * {words}, {values}, {x.channels}), {scales}[r] = {scale}"
        else:
            source, stride = address_of(program, x)
            statement = (
                f"{scales}[r] = quantize_row({codes} + r * {words}, {source} + r * {stride}, {x.channels})"
            )
        program.emit(f"for (int r = 0; r < {x.rows}; r++) {statement};")
        return program.struct("operand", scales, self.stride, codes)


def _pad_last_axis(values: Array) -> Array:
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, padded(values.shape[-1]) - values.shape[-1])])


def _in_panels(weights: Array, panel: int) -> Array:
    """Reorder `[kernels, inputs / 4, columns, 4]`, so that each panel of columns is one run of bytes."""
    panels = np.split(weights, range(panel, weights.shape[2], panel), axis=2)
    return np.hstack([each.reshape(len(weights), -1) for each in panels])

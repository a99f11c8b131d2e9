"""Matrix products: how their weights are laid out, and the call of the primitive that multiplies them."""

from collections.abc import Sequence

import numpy as np

from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array
from edgeclf.writers.c.program import Program, padded
from edgeclf.writers.c.tensors import Tensor, address_of, in_memory

_NARROW_OUTPUTS, _NARROW_INPUTS = 4, 16
# Up to this many outputs, each slice of a one-row product is computed by itself. A cell's gates then start at
# a vector's first lane, and a load never has to wait for two stores.
_SLICED_OUTPUTS = 128
# With float arithmetic, int8 weights are stored as floats up to this many. Converting them would cost more
# time than their size is worth.
_EXPANDED_FOR_ONE_ROW, _EXPANDED = 4096, 1024


def affine(
    program: Program, x: Tensor, kernels: Sequence[Weight], bias: "Array | None", choice: str = "0"
) -> Tensor:
    """Return `x @ kernels[choice] + bias`, where `choice` is a C expression.

    The kernels have the same shape and scales. Nothing is emitted until the result is read.
    """
    outputs = kernels[0].shape[1]

    def read(row: str, wanted: range) -> str:
        computed = wanted if x.rows == 1 and outputs <= _SLICED_OUTPUTS else range(outputs)
        part = slice(computed.start, computed.stop)

        def compute() -> str:
            columns = [kernel.columns(part) for kernel in kernels]
            return _emit_product(program, x, columns, None if bias is None else bias[part], choice, expand)

        result = in_memory(
            program, program.once((read, computed), compute), x.steps, len(computed), padded(len(computed))
        )
        return result.read(row, range(wanted.start - computed.start, wanted.stop - computed.start))

    expand = len(kernels) * kernels[0].stored.size <= (_EXPANDED_FOR_ONE_ROW if x.rows == 1 else _EXPANDED)
    return Tensor(x.steps, outputs, read, has_product=True)


def _emit_product(
    program: Program, x: Tensor, kernels: Sequence[Weight], bias: "Array | None", choice: str, expand: bool
) -> str:
    """Emit the product, and return the pointer to its result, whose rows are padded."""
    first, (inputs, outputs) = kernels[0], kernels[0].shape
    narrow = x.rows == 1 and outputs <= _NARROW_OUTPUTS and inputs >= _NARROW_INPUTS
    in_float = first.scale is None or (expand and not first.integer)
    kind = (
        "FLOAT_WEIGHTS" if in_float else "INT8_ARITHMETIC" if first.integer and not narrow else "INT8_WEIGHTS"
    )
    weights = np.stack([each.values if in_float else each.stored for each in kernels])
    weights = _pad_last_axis(weights.swapaxes(1, 2) if narrow else weights)
    stride, offsets, codes = weights.shape[2], "NULL", "NULL"

    def chosen(stem: str, values: Array) -> str:
        return program.constant(stem, values) + (
            f" + ({choice}) * {values[0].size}" if len(values) > 1 else ""
        )

    if kind == "INT8_ARITHMETIC":
        offsets = chosen("offsets", -128 * weights.sum(axis=1, dtype=np.int32))
        weights = np.pad(weights, [(0, 0), (0, -inputs % 4), (0, 0)])
        weights = weights.reshape(len(kernels), -1, 4, stride).swapaxes(2, 3)
        codes = program.allocate(min(x.rows, 4) * padded(inputs, 4) // 4, "ints")
    scales = None if in_float or first.scale is None else np.resize(first.scale, outputs)
    vectors = [
        "NULL" if values is None else program.constant(stem, _pad_last_axis(values.astype(np.float32)))
        for stem, values in (("scales", scales), ("bias", bias))
    ]
    (source, source_stride), out = address_of(program, x), program.allocate(x.rows * padded(outputs))
    matrix = program.name("matrix")
    fields = [kind, str(inputs), str(outputs), str(stride), chosen("weights", weights), *vectors, offsets]
    program.emit(f"const matrix {matrix} = {{{', '.join(fields)}}};")
    if narrow:
        program.emit(f"narrow_product({out}, {source}, {matrix});")
    else:
        program.emit(f"product({out}, {source}, {source_stride}, {x.rows}, {matrix}, {codes});")
    return out


def _pad_last_axis(values: Array) -> Array:
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, padded(values.shape[-1]) - values.shape[-1])])

"""Traces the primitives as integer operators, and runs each on calibration texts to find its range."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any, NoReturn

import numpy as np

from edgeclf.network.evaluate import NumpyOps
from edgeclf.network.layers import Conv, Pool, Reduction
from edgeclf.network.ops import Binary, Ops, Unary
from edgeclf.network.weight import Weight
from edgeclf.optimize.quantize.full_integer.nodes import Node, QuantParams
from edgeclf.runtime.arrays import Array

_NUMPY = NumpyOps()
_MAX_CONCAT_INPUTS = 10  # tflite-micro's limit on the inputs of one CONCATENATION
# The output scale and zero point that TFLite requires of these operators, in 8 bits and in 16 bits.
_FIXED_8 = {"sigmoid": (1 / 256, -128), "softmax": (1 / 256, -128), "tanh": (1 / 128, 0)}
UNIT_16 = (1 / 32768, 0)


@dataclass(frozen=True, eq=False)
class Traced:
    """A node's output, with its float values on the calibration texts."""

    node: Node
    values: Array

    @property
    def bits(self) -> int:
        return self.node.qparams.bits if self.node.qparams else 0


class Tracer(Ops[Traced]):
    """Records each primitive as a Node.

    A result has as many bits as the operator's widest input. Results of the `wide` matrices have 16 bits.
    """

    def __init__(self, ids: Array, wide: Collection[Weight]) -> None:
        self.nodes: list[Node] = []
        self._wide, self._rows = wide, len(ids)
        self._step: tuple[dict[int, QuantParams], Iterator[int]] | None = None
        self._steps: dict[str, dict[int, QuantParams]] = defaultdict(dict)
        self.ids = self._add("ids", [], ids, None)

    @contextmanager
    def time_step(self, layer: str) -> Iterator[None]:
        """Share quantization parameters between a layer's time steps, so the state is never requantized."""
        self._step = self._steps[layer], count()
        yield
        self._step = None

    def _qparams(self, bits: int, values: Array, fixed: tuple[float, int] | None = None) -> QuantParams:
        """Return the quantization parameters for a new result, widened to cover `values`."""
        qparams = QuantParams(bits, fixed)
        if self._step:
            qparams = self._step[0].setdefault(next(self._step[1]), qparams)
        qparams.observe(values)
        return qparams

    def _add(
        self, kind: str, inputs: Sequence[Traced], values: Array, qparams: QuantParams | None, **settings: Any
    ) -> Traced:
        sources = tuple(each.node for each in inputs)
        self.nodes.append(Node(kind, sources, (1, *values.shape[1:]), qparams, settings))
        return Traced(self.nodes[-1], values)

    def constant(self, values: Array, qparams: QuantParams | None) -> Traced:
        """Add a constant. `values` must have a batch axis of size 1."""
        batch = np.broadcast_to(values, (self._rows, *values.shape[1:]))
        return self._add("constant", [], batch, qparams, array=values)

    def _requantize(self, qparams: QuantParams, x: Traced) -> Traced:
        if x.node.qparams is qparams:
            return x
        if x.node.kind == "constant":
            return self.constant(x.values[:1], qparams)
        return self._add("requantize", [x], x.values, qparams)

    def widened(self, x: Traced, bits: int = 16) -> Traced:
        """Return `x` with at least `bits` bits."""
        return x if x.bits >= bits else self._requantize(self._qparams(bits, x.values), x)

    def reshape(self, x: Traced, *shape: int) -> Traced:
        return self._add("reshape", [x], x.values.reshape(self._rows, *shape), x.node.qparams)

    def nonzero(self, ids: Traced) -> Traced:
        return self._add("nonzero", [ids], ids.values != 0, None)

    def select(self, condition: Traced, x: Traced, otherwise: Traced) -> Traced:
        qparams = x.node.qparams
        assert qparams
        values = np.where(condition.values, x.values, otherwise.values)
        return self._add("select", [condition, x, self._requantize(qparams, otherwise)], values, qparams)

    def unary(self, kind: Unary, x: Traced) -> Traced:
        values, fixed = _NUMPY.unary(kind, x.values), _FIXED_8.get(kind)
        fixed = UNIT_16 if fixed and x.bits == 16 else fixed
        return self._add(kind, [x], values, self._qparams(x.bits, values, fixed))

    def binary(self, kind: Binary, x: Traced, y: "Traced | Array") -> Traced:
        if not isinstance(y, Traced):
            y = self.constant(y.reshape((1,) * (x.values.ndim - y.ndim) + y.shape), self._qparams(x.bits, y))
        values = _NUMPY.binary(kind, x.values, y.values)
        qparams = self._qparams(max(x.bits, y.bits), values)
        if kind in ("max", "min"):  # these need the same scale for their inputs and output
            inputs = [self._requantize(qparams, each) for each in (x, y)]
        else:
            inputs = [self.widened(each, qparams.bits) for each in (x, y)]
        return self._add(kind, inputs, values, qparams)

    def reduce(self, kind: Reduction, x: Traced) -> Traced:
        if kind == "max":  # accelerators support this as max pooling
            whole = Pool(name="", inputs=(), size=x.values.shape[1], kind="max")
            return self.flatten(self.pool(x, whole))
        values = _NUMPY.reduce(kind, x.values)
        return self._add(kind, [x], values, self._qparams(x.bits, values))

    def slice(self, x: Traced, start: int, stop: int | None, stride: int = 1, axis: int = 1) -> Traced:
        kept, axis = range(x.values.shape[axis])[start:stop:stride], axis % x.values.ndim
        if kept == range(x.values.shape[axis]):
            return x
        values = _NUMPY.slice(x.values, start, stop, stride, axis)
        return self._add("slice", [x], values, x.node.qparams, kept=kept, axis=axis)

    def _concat(self, parts: Sequence[Traced], axis: int) -> Traced:
        """Concatenate parts that share their quantization parameters, in groups if there are too many."""
        if len(parts) > _MAX_CONCAT_INPUTS:
            groups = [parts[at : at + _MAX_CONCAT_INPUTS] for at in range(0, len(parts), _MAX_CONCAT_INPUTS)]
            return self._concat([self._concat(group, axis) for group in groups], axis)
        if len(parts) == 1:
            return parts[0]
        values = np.concatenate([part.values for part in parts], axis)
        return self._add("concat", parts, values, parts[0].node.qparams, axis=axis % values.ndim)

    def concat(self, parts: Sequence[Traced], axis: int) -> Traced:
        if len({part.node.qparams for part in parts}) > 1:
            values = np.concatenate([part.values for part in parts], axis)
            qparams = self._qparams(max(part.bits for part in parts), values)
            parts = [self._requantize(qparams, part) for part in parts]
        return self._concat(parts, axis)

    def pad(self, x: Traced, before: int, after: int, value: Array) -> Traced:
        def edge(steps: int) -> list[Traced]:
            shape = (1, steps, *x.values.shape[2:])
            return [self.constant(np.full(shape, value), x.node.qparams)] if steps else []

        return self._concat([*edge(before), x, *edge(after)], 1)

    def flatten(self, x: Traced) -> Traced:
        return self.reshape(x, -1)

    def lookup(self, table: Weight, ids: Traced) -> Traced:
        assert table.scale is not None
        qparams = QuantParams(8, (table.scale.item(), 0))
        rows = self._add("lookup", [ids], table.values[ids.values], qparams, table=table)
        return self.widened(rows) if table in self._wide else rows

    def _product(self, kind: str, x: Traced, values: Array, kernel: Weight, **settings: Any) -> Traced:
        x = self.widened(x) if kernel in self._wide else x
        return self._add(kind, [x], values, self._qparams(x.bits, values), kernel=kernel, **settings)

    def affine(self, x: Traced, kernel: Weight, bias: "Array | None", relu: bool = False) -> Traced:
        bias = np.zeros(kernel.shape[1], np.float32) if bias is None else bias
        values = _NUMPY.affine(x.values, kernel, bias, relu)
        return self._product("affine", x, values, kernel, bias=bias, relu=relu)

    def conv(self, x: Traced, kernel: Weight, layer: Conv, relu: bool) -> Traced:
        values = _NUMPY.conv(x.values, kernel, layer, relu)
        return self._product("conv", x, values, kernel, bias=layer.bias, relu=relu, layer=layer)

    def pool(self, x: Traced, layer: Pool) -> Traced:
        return self._add("pool", [x], _NUMPY.pool(x.values, layer), x.node.qparams, layer=layer)

    def _unsupported(self, *arguments: Any, **named: Any) -> NoReturn:
        raise NotImplementedError("This primitive has no full-integer form.")

    # Only padding skipping, packed masks and the layers that `unsupported_reason` rejects use these.
    channel_mean = expand_to_float = squeeze_to_int = histogram = gather = cumsum = _unsupported
    scatter = gather_steps = padding_length = batch_min = if_less = recur = reduce_rest = _unsupported

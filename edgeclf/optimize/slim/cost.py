"""Estimates a network's cost on a device from its graph. Nothing is timed, so the result is repeatable."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeclf.network import Network, cells
from edgeclf.network.evaluate import NumpyOps
from edgeclf.network.layers import Pool, Recurrent, Reduction
from edgeclf.network.lowering import Lowering
from edgeclf.network.ops import Binary, Compute, LazySequence, StepRange, Unary
from edgeclf.network.weight import Weight
from edgeclf.optimize.quantize.plans import Plan, quantize
from edgeclf.optimize.skip_padding import skip_padding
from edgeclf.runtime.arrays import Array
from edgeclf.support.profiles import Target

# Costs in float multiplications: of a model call, of starting an operator, and per element of a result.
_CALL, _OPERATOR, _VALUE, _NONLINEAR, _LOOKUP = 100_000, 1000, 3, 10, 20
# The cost of an int8 multiplication, with and without a dot-product instruction.
_WITH_DOT_PRODUCT, _WITHOUT_DOT_PRODUCT = 0.4, 0.8
_TYPICAL_TEXTS = 10
_SIZE_WEIGHT = 0.2


@dataclass(frozen=True)
class Cost:
    work: float  # multiplications per text, on average
    size: int  # bytes of weights

    def relative_to(self, other: "Cost") -> float:
        """Return a weighted geometric mean of the two ratios. Half the size offsets 19% more work."""
        work, size = self.work / other.work, self.size / other.size
        return float(work ** (1 - _SIZE_WEIGHT) * size**_SIZE_WEIGHT)


class _WorkCounter(NumpyOps):
    """Adds up the work for one text. Its results have the right shapes, but meaningless values."""

    def __init__(self, target: Target) -> None:
        self.work = float(_CALL)
        self._lanes = target.vector_lanes
        self._integer = _WITH_DOT_PRODUCT if target.has_dot_product else _WITHOUT_DOT_PRODUCT

    def _count(self, values: Array, each: float = _VALUE) -> Array:
        self.work += _OPERATOR + each * values.size
        return values

    def unary(self, kind: Unary, x: Array) -> Array:
        return self._count(super().unary(kind, x), _VALUE if kind == "relu" else _NONLINEAR)

    def binary(self, kind: Binary, x: Array, y: Array) -> Array:
        return self._count(super().binary(kind, x, y))

    def reduce(self, kind: Reduction, x: Array) -> Any:
        return super().reduce(kind, self._count(x))

    def pool(self, x: Array, layer: Pool) -> Any:
        return super().pool(self._count(x), layer)

    def split(self, x: Array, parts: int, size: int) -> list[Array]:
        return list(map(self._count, super().split(x, parts, size)))

    def lookup(self, table: Weight, ids: Array) -> Array:
        return self._count(table.stored[ids].astype(np.float32) * 0, _LOOKUP)

    def affine(self, x: Array, kernel: Weight, bias: "Array | None", relu: bool = False) -> Array:
        outputs = kernel.shape[1]
        padded_outputs = math.ceil(outputs / self._lanes) * self._lanes
        self._count(x, padded_outputs * (self._integer if kernel.integer else 1))
        return np.zeros((*x.shape[:-1], outputs), np.float32)

    def if_less(self, x: Array, limit: int, source: Array, then: Compute[Any], default: Array) -> Any:
        return then(self, source) if x[0] < limit else default[None]

    def recur(self, layer: Recurrent, steps: LazySequence[Any], run: StepRange[Any]) -> Array:
        count = steps.count if run.lengths is None else run.lengths[0]
        count = max(int(count if run.skipped is None else count - run.skipped[0]), 1)
        projected = cells.project(self, layer, steps.compute(self, steps.window(self, 0, count)))
        before, state = self.work, np.zeros((1, layer.units), np.float32)
        cells.step(self, layer, projected[:, 0], [state] * layer.state_count)
        self.work = before + count * (self.work - before)
        return np.zeros((1, steps.count, layer.units), np.float32) if layer.sequences else state


def typical_rows(ids: Array, count: int = _TYPICAL_TEXTS) -> Array:
    """Return the median text of each of `count` length quantiles, as a small representative sample."""
    order = np.argsort(np.count_nonzero(ids, axis=1), kind="stable")
    rows: Array = ids[[part[len(part) // 2] for part in np.array_split(order, count)]]
    return rows


def count_cost(network: Network, plan: Plan, rows: Array, target: Target) -> Cost:
    """Return the mean cost on `rows` of the network, once it is quantized and skips padding."""
    network = skip_padding(quantize(network, plan, {}))
    counters = [_WorkCounter(target) for _ in rows]
    with np.errstate(all="ignore"):
        for counter, row in zip(counters, rows, strict=True):
            Lowering[Any](network, counter, row[None])
    weights = [weight for _, _, weight in network.weights()]
    size = sum(each.stored.nbytes + (0 if each.scale is None else each.scale.nbytes) for each in weights)
    return Cost(float(np.mean([counter.work for counter in counters])), size)

"""Masked layers. A masked recurrent layer runs unmasked on the real tokens, packed to the start."""

from dataclasses import replace
from functools import cached_property
from typing import Generic

import numpy as np

from edgeclf.network.layers import Recurrent
from edgeclf.network.ops import LazySequence, Ops, StepRange, T

_ZERO, _ONE = np.array(0, np.int32), np.array(1, np.int32)


class Mask(Generic[T]):
    """The mask of non-zero token ids, wherever they occur. Each derived tensor is built on first use."""

    def __init__(self, ops: Ops[T], ids: T, length: int) -> None:
        self._ops = ops
        self._ids = ids
        self._length = length

    @cached_property
    def _real(self) -> T:
        return self._ops.unary("sign", self._ids)

    @cached_property
    def _count(self) -> T:
        return self._ops.reduce("sum", self._real)

    @cached_property
    def _running_count(self) -> T:
        """For each position, the number of real tokens up to and including it."""
        return self._ops.cumsum(self._real)

    @cached_property
    def _slots(self) -> T:
        """For each position, its 1-based index in the packed sequence, or 0 for padding."""
        return self._ops.binary("mul", self._running_count, self._real)

    @cached_property
    def _packed_ids(self) -> T:
        return self._ops.scatter(self._ids, self._slots)

    @cached_property
    def _order(self) -> T:
        """For each step of the packed sequence, its original position."""
        positions = self._ops.binary("mul", self._real, np.arange(self._length, dtype=np.int32))
        return self._ops.scatter(positions, self._slots)

    @cached_property
    def _latest(self) -> T:
        """For each position, the packed index of the most recent real token, or 0 if there is none."""
        return self._ops.binary("max", self._ops.binary("sub", self._running_count, _ONE), _ZERO)

    @cached_property
    def _float_mask(self) -> T:
        return self._ops.expand_to_float(self._real)

    def mean(self, x: T) -> T:
        """Average `x` over the real tokens. An empty text gives zeros, where Keras gives NaN."""
        ops = self._ops
        total = ops.reduce("sum", ops.binary("mul", x, self._float_mask))
        return ops.binary("div", total, ops.expand_to_float(ops.binary("max", self._count, _ONE)))

    def recur(self, layer: Recurrent, steps: LazySequence[T]) -> T:
        """Run a masked recurrent layer on the packed tokens, and unpack any output sequence."""
        ops = self._ops
        reads_ids = steps.source is self._ids
        source = self._packed_ids if reads_ids else ops.gather_steps(steps.source, self._order)
        output = ops.recur(layer, replace(steps, source=source), StepRange(lengths=self._count))
        if not layer.sequences:
            return output
        if layer.zero_masked:
            return ops.binary("mul", ops.gather_steps(output, self._latest), self._float_mask)
        # A masked step repeats the most recent real token's output, or is zero before the first real token.
        latest, seen = self._latest, self._running_count
        if layer.backward:
            before = ops.binary("sub", self._running_count, self._real)
            latest = ops.binary("min", before, np.array(self._length - 1, np.int32))
            seen = ops.binary("sub", ops.slice(self._running_count, self._length - 1, None), before)
        unpacked = ops.gather_steps(output, latest)
        return ops.binary("mul", unpacked, ops.expand_to_float(ops.unary("sign", seen)))

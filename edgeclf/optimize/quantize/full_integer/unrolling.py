"""Recurrent layers and masks without control flow. Every time step is unrolled, in 16 bits."""

from typing import Any

import numpy as np

from edgeclf.network import cells
from edgeclf.network.layers import Recurrent
from edgeclf.network.masking import Mask
from edgeclf.network.ops import LazySequence, StepRange
from edgeclf.optimize.quantize.full_integer.nodes import QuantParams
from edgeclf.optimize.quantize.full_integer.tracing import UNIT_16, Traced, Tracer

_MASKED_LOGIT = -16.0  # its exponential rounds to zero in 16 bits


class Unroller(Tracer):
    """A Tracer that also supports recurrent layers, by unrolling them."""

    def filled(self, value: float, *shape: int) -> Traced:
        """Add a 16-bit constant filled with `value`. The operator that reads it may requantize it."""
        return self.constant(np.full((1, *shape), value, np.float32), QuantParams(16, UNIT_16))

    def recur(self, layer: Recurrent, steps: LazySequence[Traced], run: StepRange[Traced]) -> Any:
        inputs = self.widened(self.flatten(steps.materialize(self)))
        channels, zeros = inputs.values.shape[1] // steps.count, self.filled(0, layer.units)
        state, outputs = [zeros] * layer.state_count, {}
        for at in range(steps.count)[:: -1 if layer.backward else 1]:
            with self.time_step(layer.name):
                projected = cells.project(self, layer, self.slice(inputs, at * channels, (at + 1) * channels))
                following = cells.step(self, layer, projected, state)
            outputs[at] = following[0]
            if layer.masked:
                real = self.nonzero(self.slice(self.ids, at, at + 1))
                following = [self.select(real, new, old) for new, old in zip(following, state, strict=True)]
                outputs[at] = self.select(real, outputs[at], zeros) if layer.zero_masked else following[0]
            state = following
        if not layer.sequences:
            return state[0]
        return self.reshape(self.concat([outputs[at] for at in range(steps.count)], 1), steps.count, -1)


class UnrolledMask(Mask[Traced]):
    """A mask that selects between old and new values at each step, instead of packing the tokens."""

    def __init__(self, ops: Unroller) -> None:
        self._unroller = ops

    def recur(self, layer: Recurrent, steps: LazySequence[Traced]) -> Any:
        return self._unroller.recur(layer, steps, StepRange())

    def mean(self, x: Traced) -> Traced:
        """Average over the real tokens. There is no integer division, so a masked softmax supplies 1/n."""
        ops = self._unroller
        real, length = ops.nonzero(ops.ids), x.values.shape[1]
        zeros = ops.constant(np.zeros((1, length), np.float32), QuantParams(16, low=_MASKED_LOGIT))
        shares = ops.unary("softmax", ops.select(real, zeros, ops.filled(_MASKED_LOGIT, length)))
        shares = ops.reshape(ops.select(real, shares, ops.filled(0, length)), length, 1)
        return ops.reduce("sum", ops.binary("mul", x, shares))

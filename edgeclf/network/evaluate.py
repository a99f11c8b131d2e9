"""The primitives in NumPy, used for padding constants, calibration and slimming."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgeclf.network import Network, cells
from edgeclf.network.layers import Pool, Recurrent, Reduction
from edgeclf.network.lowering import Lowering
from edgeclf.network.ops import Binary, Compute, LazySequence, Ops, SkippedSteps, StepRange, Unary
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array


def _softmax(x: Array) -> Array:
    powers: Array = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


_erf = np.vectorize(math.erf, otypes=[np.float32])
_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "softmax": _softmax,
    "gelu": lambda x: 0.5 * x * (1 + _erf(x * 0.5**0.5)),
    "exp": np.exp,
    "log": np.log,
    "abs": np.abs,
    "sign": np.sign,
    "sqrt": np.sqrt,
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
}


class NumpyOps(Ops[Any]):
    """Evaluates the primitives in float32, even for weights that ask for integer arithmetic."""

    def unary(self, kind: Unary, x: Array) -> Array:
        return _FUNCTIONS[kind](x)

    def binary(self, kind: Binary, x: Array, y: Array) -> Array:
        return _FUNCTIONS[kind](x, y)

    def reduce(self, kind: Reduction, x: Array) -> Any:
        return getattr(x, kind)(axis=1)

    def slice(self, x: Array, start: int, stop: int | None, stride: int = 1, axis: int = 1) -> Array:
        return x.swapaxes(0, axis)[start:stop:stride].swapaxes(0, axis)

    def channel_mean(self, x: Array) -> Any:
        return x.mean(axis=-1, keepdims=True)

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        return np.concatenate(parts, axis)

    def pad(self, x: Array, before: int, after: int, value: Array) -> Array:
        return np.pad(x, [(0, 0), (before, after), (0, 0)][: x.ndim], constant_values=value)

    def flatten(self, x: Array) -> Array:
        return x.reshape(len(x), -1)

    def expand_to_float(self, x: Array) -> Array:
        return x.astype(np.float32)[..., None]

    def squeeze_to_int(self, x: Array) -> Array:
        return x[..., 0].astype(np.int32)

    def histogram(self, ids: Array, id_count: int) -> Array:
        return self.expand_to_float(np.array([np.bincount(row[row > 0], minlength=id_count) for row in ids]))

    def lookup(self, table: Weight, ids: Array) -> Array:
        return table.values[ids]

    def gather(self, table: Array, index: Array) -> Array:
        return table[index]

    def affine(self, x: Array, kernel: Weight, bias: "Array | None", relu: bool = False) -> Array:
        result = (x.reshape(-1, x.shape[-1]) @ kernel.values).reshape(*x.shape[:-1], -1)
        result = result if bias is None else result + bias
        return self.unary("relu", result) if relu else result

    def pool(self, x: Array, layer: Pool) -> Any:
        return getattr(sliding_window_view(x, layer.size, axis=1)[:, :: layer.stride], layer.kind)(axis=-1)

    def cumsum(self, x: Array) -> Array:
        return np.cumsum(x, axis=1)

    def scatter(self, values: Array, slots: Array) -> Array:
        result = np.zeros((len(values), values.shape[1] + 1), np.int32)
        np.put_along_axis(result, slots, values, axis=1)
        return result[:, 1:]

    def gather_steps(self, x: Array, index: Array) -> Array:
        return x[np.arange(len(x))[:, None], index]

    def padding_length(self, ids: Array, at_end: bool) -> Any:
        return np.argmax((ids[:, ::-1] if at_end else ids) != 0, axis=1)

    def batch_min(self, x: Array) -> Array:
        return np.full_like(x, x.min())

    def reduce_rest(
        self, kind: Literal["sum", "max"], steps: LazySequence[Any], skipped: SkippedSteps[Any]
    ) -> Any:
        count = int(skipped.count[0])
        window = steps.window(self, 0 if skipped.at_end else count, steps.count - count)
        return self.reduce(kind, steps.compute(self, window))

    def if_less(self, x: Array, limit: int, source: Array, then: Compute[Any], default: Array) -> Array:
        return self.where(x[:, None] < limit, then(self, source), default)

    # The next three methods are separate so that the autodiff tape can override them.
    def where(self, condition: Array, x: Array, otherwise: Array) -> Array:
        return np.where(condition, x, otherwise)

    def step_of(self, x: Array, position: int) -> Array:
        return x[:, position]

    def sequence_of(self, outputs: dict[int, Array], shape: tuple[int, int, int]) -> Array:
        """Stack the outputs, keyed by time step, into a sequence. Missing steps are zero."""
        sequence = np.zeros(shape, np.float32)
        for position, output in outputs.items():
            sequence[:, position] = output
        return sequence

    def states(
        self, layer: Recurrent, steps: LazySequence[Any], run: StepRange[Any]
    ) -> Iterator[tuple[int, list[Array]]]:
        """Yield each time step that the layer runs, with the state after that step."""
        projected = cells.project(self, layer, steps.materialize(self))
        state = list(run.state or np.zeros((layer.state_count, len(projected), layer.units), np.float32))
        positions = range(steps.count if run.lengths is None else run.lengths.max())
        skipped = 0 if run.skipped is None else run.skipped[0]
        for position in (positions[::-1] if layer.backward else positions)[skipped:]:
            following = cells.step(self, layer, self.step_of(projected, position), state)
            if run.lengths is not None:
                real = position < run.lengths[:, None]
                following = [self.where(real, new, old) for new, old in zip(following, state, strict=True)]
            state = following
            yield position, state

    def recur(self, layer: Recurrent, steps: LazySequence[Any], run: StepRange[Any]) -> Array:
        outputs, last = {}, np.zeros((len(steps.source), layer.units), np.float32)
        for position, (last, *_) in self.states(layer, steps, run):
            if layer.sequences:
                outputs[position] = last
        return self.sequence_of(outputs, (len(last), steps.count, layer.units)) if layer.sequences else last


def evaluate(network: Network, ids: Array) -> Array:
    """Return the network's output for a batch of token ids."""
    scores: Array = Lowering(network, NumpyOps(), ids).output
    return scores

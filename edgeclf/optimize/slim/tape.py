"""Reverse-mode automatic differentiation of the NumPy primitives.

Autodiff libraries sum the gradients over a batch, but least squares needs them per text.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from edgeclf.network.evaluate import NumpyOps
from edgeclf.network.layers import Pool, Reduction
from edgeclf.network.ops import Binary, Unary
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array

_PEAK = 0.39894  # the standard normal density at 0

# The derivative of each unary operator, from its input x and its result y.
_DERIVATIVES: dict[str, Callable[[Array, Array], Any]] = {
    "sigmoid": lambda x, y: y * (1 - y),
    "tanh": lambda x, y: 1 - y * y,
    "relu": lambda x, y: x > 0,
    "gelu": lambda x, y: np.divide(y, x, np.full_like(x, 0.5), where=x != 0) + x * np.exp(-x * x / 2) * _PEAK,
    "exp": lambda x, y: y,
    "log": lambda x, y: 1 / x,
    "abs": lambda x, y: np.sign(x),
    "sign": lambda x, y: 0,
    "sqrt": lambda x, y: 0.5 / y,
}
# The gradients of a binary operator's two inputs x and y, from the gradient g of its result.
_INPUT_GRADIENTS: dict[str, tuple[Callable[[Array, Array, Array], Array], ...]] = {
    "add": (lambda g, x, y: g, lambda g, x, y: g),
    "sub": (lambda g, x, y: g, lambda g, x, y: -g),
    "mul": (lambda g, x, y: g * y, lambda g, x, y: g * x),
    "div": (lambda g, x, y: g / y, lambda g, x, y: -g * x / (y * y)),
    "max": (lambda g, x, y: g * (x >= y), lambda g, x, y: g * (x < y)),
    "min": (lambda g, x, y: g * (x <= y), lambda g, x, y: g * (x > y)),
}


def _along(axis: int, part: slice) -> tuple[Any, ...]:
    """Return the index that applies the slice `part` along `axis`."""
    return (..., part) if axis == -1 else (*[slice(None)] * axis, part)


def _maximum_share(candidates: Iterable[Array], largest: Array) -> Array:
    """Return each candidate's share of a maximum's gradient. Ties, common on padding, share it equally."""
    hits = np.array([each == largest for each in candidates], np.float32)
    return np.asarray(hits / np.maximum(hits.sum(axis=0), 1))


class Tape(NumpyOps):
    """Evaluates the primitives and records how to backpropagate through them.

    Arrays are tracked by identity. Tracking starts at matrix products, because embeddings are never refitted.
    """

    def __init__(self) -> None:
        self._tracked: dict[int, Array] = {}
        self._entries: list[tuple[Array, Array, Callable[[Array], Array], Any]] = []
        self.products: dict[Weight, list[tuple[Array, Array]]] = defaultdict(list)  # inputs and results

    def _record(self, result: Array, x: Array, back: Callable[[Array], Array], place: Any = ...) -> Array:
        """Record that `result` depends on `x[place]`. `back` maps the result's gradient to that of `x`."""
        if id(x) in self._tracked:
            self._tracked[id(result)] = result
            self._entries.append((result, x, back, place))
        return result

    def backward(self, output: Array, seed: Array) -> dict[int, Array]:
        """Backpropagate the gradient `seed` from `output`. Return the gradients by `id` of their array."""
        gradients = {id(output): seed}
        while self._entries:
            result, x, back, place = self._entries.pop()
            if (gradient := gradients.get(id(result))) is None:
                continue
            if id(x) not in gradients:
                gradients[id(x)] = np.zeros(x.shape, np.float32)
            share = back(gradient)
            if place is ... and share.shape[-1] > x.shape[-1]:
                share = share.sum(axis=-1, keepdims=True)
            gradients[id(x)][place] += share
        self._tracked.clear()
        return gradients

    def unary(self, kind: Unary, x: Array) -> Array:
        y = super().unary(kind, x)
        if kind == "softmax":
            return self._record(y, x, lambda g: y * (g - (g * y).sum(axis=-1, keepdims=True)))
        return self._record(y, x, lambda g: g * _DERIVATIVES[kind](x, y))

    def binary(self, kind: Binary, x: Array, y: Array) -> Array:
        result, (left, right) = super().binary(kind, x, y), _INPUT_GRADIENTS[kind]
        return self._record(self._record(result, x, lambda g: left(g, x, y)), y, lambda g: right(g, x, y))

    def reduce(self, kind: Reduction, x: Array) -> Any:
        y = super().reduce(kind, x)
        if kind == "max":
            steps = x.swapaxes(0, 1)
            return self._record(y, x, lambda g: g[:, None] * _maximum_share(steps, y).swapaxes(0, 1))
        return self._record(y, x, lambda g: g[:, None] / (x.shape[1] if kind == "mean" else 1))

    def slice(self, x: Array, start: int, stop: int | None, stride: int = 1, axis: int = 1) -> Array:
        place = _along(axis, slice(start, stop, stride))
        return self._record(x[place], x, np.asarray, place)

    def channel_mean(self, x: Array) -> Any:
        return self._record(super().channel_mean(x), x, lambda g: g / x.shape[-1])

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        result, start = super().concat(parts, axis), 0
        for part in parts:
            self._record_part(result, part, _along(axis, slice(start, start := start + part.shape[axis])))
        return result

    def _record_part(self, whole: Array, part: Array, place: Any) -> Array:
        return self._record(whole, part, lambda g: g[place])

    def pad(self, x: Array, before: int, after: int, value: Array) -> Array:
        place = _along(1, slice(before, before + x.shape[1]))
        return self._record_part(super().pad(x, before, after, value), x, place)

    def flatten(self, x: Array) -> Array:
        return self._record(super().flatten(x), x, lambda g: g.reshape(x.shape))

    def affine(self, x: Array, kernel: Weight, bias: "Array | None", relu: bool = False) -> Array:
        y = super().affine(x, kernel, bias)
        self._tracked[id(y)] = y
        self.products[kernel].append((x, y))
        self._record(y, x, lambda g: (g.reshape(-1, g.shape[-1]) @ kernel.values.T).reshape(x.shape))
        return self.unary("relu", y) if relu else y

    def pool(self, x: Array, layer: Pool) -> Any:
        y = super().pool(x, layer)

        def back(gradient: Array) -> Array:
            reach = (y.shape[1] - 1) * layer.stride + 1
            taps = [_along(1, slice(tap, tap + reach, layer.stride)) for tap in range(layer.size)]
            shares = _maximum_share([x[tap] for tap in taps], y) if layer.kind == "max" else None
            total = np.zeros_like(x)
            for number, tap in enumerate(taps):
                total[tap] += gradient / layer.size if shares is None else gradient * shares[number]
            return total

        return self._record(y, x, back)

    def gather_steps(self, x: Array, index: Array) -> Array:
        def back(gradient: Array) -> Array:
            total = np.zeros_like(x)
            np.add.at(total, (np.arange(len(x))[:, None], index), gradient)
            return total

        return self._record(super().gather_steps(x, index), x, back)

    def where(self, condition: Array, x: Array, otherwise: Array) -> Array:
        if condition.all():
            return x
        result = self._record(super().where(condition, x, otherwise), x, lambda g: g * condition)
        return self._record(result, otherwise, lambda g: g * ~condition)

    def step_of(self, x: Array, position: int) -> Array:
        return self._record(super().step_of(x, position), x, np.asarray, (slice(None), position))

    def sequence_of(self, outputs: dict[int, Array], shape: tuple[int, int, int]) -> Array:
        sequence = super().sequence_of(outputs, shape)
        for position, output in outputs.items():
            self._record_part(sequence, output, (slice(None), position))
        return sequence

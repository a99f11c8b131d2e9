"""How each text's margin responds to each matrix: the NumPy primitives, with a tape to run backward.

Autodiff libraries add a batch's gradients up, and least squares needs them text by text.
"""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeclf.network import Network
from edgeclf.network.evaluate import NumpyOps
from edgeclf.network.layers import Pool, Recurrent, Reduction
from edgeclf.network.lowering import Lowering
from edgeclf.network.ops import Binary, Unary
from edgeclf.network.weight import Matrix, Weight
from edgeclf.runtime.arrays import Array

TINY = 1e-7  # added to a probability before its logarithm

# From the input and the result.
_DERIVATIVES: dict[str, Callable[[Array, Array], Any]] = {
    "sigmoid": lambda x, y: y * (1 - y),
    "tanh": lambda x, y: 1 - y * y,
    "relu": lambda x, y: x > 0,
    "gelu": lambda x, y: (
        np.divide(y, x, np.full_like(x, 0.5), where=x != 0) + x * np.exp(-x * x / 2) * 0.39894
    ),
    "exp": lambda x, y: y,
    "log": lambda x, y: 1 / x,
    "abs": lambda x, y: np.sign(x),
    "sign": lambda x, y: 0,
    "sqrt": lambda x, y: 0.5 / y,
}
# From the gradient of the result and both inputs, that of each input.
_INPUT_GRADIENTS: dict[str, tuple[Callable[[Array, Array, Array], Array], ...]] = {
    "add": (lambda g, x, y: g, lambda g, x, y: g),
    "sub": (lambda g, x, y: g, lambda g, x, y: -g),
    "mul": (lambda g, x, y: g * y, lambda g, x, y: g * x),
    "div": (lambda g, x, y: g / y, lambda g, x, y: -g * x / (y * y)),
    "max": (lambda g, x, y: g * (x >= y), lambda g, x, y: g * (x < y)),
    "min": (lambda g, x, y: g * (x <= y), lambda g, x, y: g * (x > y)),
}


def _along(axis: int, part: slice) -> tuple[Any, ...]:
    return (..., part) if axis == -1 else (*[slice(None)] * axis, part)


def _maximum_share(candidates: Sequence[Array], largest: Array) -> list[Array]:
    """Equal candidates, as padding makes them, share the gradient."""
    hits = np.array([each == largest for each in candidates], np.float32)
    return list(hits / np.maximum(hits.sum(axis=0), 1))


class _Tape(NumpyOps):
    """Knows arrays by identity. Only results of products are followed: no table is ever refitted."""

    def __init__(self) -> None:
        self._tracked: dict[int, Array] = {}
        self._entries: list[tuple[Array, Array, Callable[[Array], Array], Any]] = []
        self.products: dict[Weight, list[tuple[Array, Array]]] = defaultdict(list)  # input and result

    def _record(self, result: Array, x: Array, back: Callable[[Array], Array], place: Any = ...) -> Array:
        if id(x) in self._tracked:
            self._tracked[id(result)] = result
            self._entries.append((result, x, back, place))
        return result

    def backward(self, output: Array, seed: Array) -> dict[int, Array]:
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
            return self._record(
                y, x, lambda g: g[:, None] * np.stack(_maximum_share(list(x.swapaxes(0, 1)), y), 1)
            )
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
            spread = np.zeros_like(x)
            for number, tap in enumerate(taps):
                spread[tap] += gradient * shares[number] if shares else gradient / layer.size
            return spread

        return self._record(y, x, back)

    def gather_steps(self, x: Array, index: Array) -> Array:
        def back(gradient: Array) -> Array:
            spread = np.zeros_like(x)
            np.add.at(spread, (np.arange(len(x))[:, None], index), gradient)
            return spread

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


@dataclass(frozen=True)
class Product:
    """Every use of a matrix, or of some of its columns. The arrays are `[texts, uses, channels]`."""

    matrix: Matrix
    columns: slice
    inputs: Array
    gradients: Array  # of the margin, by the product's results


def margin_signs(expected: Array, scores: Array) -> Array:
    """For each text, +1 at the expected label and -1 at its closest rival in either set of scores."""
    signs: Array = np.eye(expected.shape[1], dtype=np.float32)[expected.argmax(axis=1)]
    signs[np.arange(len(signs)), (expected + scores - 3 * signs).argmax(axis=1)] = -1
    return signs


def margins(scores: Array, signs: Array) -> Array:
    result: Array = (signs * np.log(scores + TINY)).sum(axis=1)
    return result


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Searching a long tape for cycles takes longer than the arithmetic."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def margin_gradients(network: Network, ids: Array, expected: Array) -> tuple[Array, Iterator[Product]]:
    """How far each margin falls short of the one in the `expected` scores, and what would move it."""
    tape = _Tape()
    scores = Lowering[Any](network, tape, ids).output
    signs = margin_signs(expected, scores)
    gradients = tape.backward(scores, signs / (scores + TINY))

    def by_use(arrays: list[Array]) -> Array:
        return np.concatenate([each.reshape(len(ids), -1, each.shape[-1]) for each in arrays], axis=1)

    def products() -> Iterator[Product]:
        for layer, field, weight in network.weights():
            stop = 0
            for part in (
                layer.recurrent_parts if isinstance(layer, Recurrent) and field == "recurrent" else [weight]
            ):
                columns = slice(stop, stop := stop + part.shape[1])
                if uses := [(x, gradients[id(y)]) for x, y in tape.products[part] if id(y) in gradients]:
                    inputs, found = map(list, zip(*uses, strict=True))
                    yield Product((layer.name, field), columns, by_use(inputs), by_use(found))

    return margins(expected, signs) - margins(scores, signs), products()

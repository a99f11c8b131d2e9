"""Keras's activation functions, built from primitives."""

from collections.abc import Callable
from typing import Any

import numpy as np

from edgeclf.network.ops import Binary, Ops, T, Unary

KERAS2_HARD_SIGMOID = "hard_sigmoid of Keras 2"  # Keras 2 and 3 use different slopes under one name


def _chain(ops: Ops[T], x: T, *steps: tuple[Binary, float]) -> T:
    """Apply a chain of binary operators to `x`, each with a scalar as its second operand."""
    for kind, number in steps:
        x = ops.binary(kind, x, np.array(number, np.float32))
    return x


def _hard_sigmoid(ops: Ops[T], x: T, slope: float = 1 / 6) -> T:
    return _chain(ops, x, ("mul", slope), ("add", 0.5), ("max", 0), ("min", 1))


def _elu(ops: Ops[T], x: T, alpha: float = 1.0) -> T:
    negative = _chain(ops, ops.unary("exp", _chain(ops, x, ("min", 0))), ("sub", 1), ("mul", alpha))
    return ops.binary("add", ops.unary("relu", x), negative)


def _softplus(ops: Ops[T], x: T) -> T:
    # relu(x) + log(1 + exp(-|x|)), so that exp cannot overflow.
    decay = ops.unary("exp", _chain(ops, ops.unary("abs", x), ("mul", -1)))
    return ops.binary("add", ops.unary("relu", x), ops.unary("log", _chain(ops, decay, ("add", 1))))


_PRIMITIVE: dict[str, Unary] = {
    "sigmoid": "sigmoid",
    "tanh": "tanh",
    "relu": "relu",
    "softmax": "softmax",
    "gelu": "gelu",
    "exponential": "exp",
}
_COMPOSED: dict[str, Callable[[Ops[Any], Any], Any]] = {
    "linear": lambda ops, x: x,
    "relu6": lambda ops, x: _chain(ops, x, ("max", 0), ("min", 6)),
    "leaky_relu": lambda ops, x: ops.binary("max", x, _chain(ops, x, ("mul", 0.2))),
    "hard_sigmoid": _hard_sigmoid,
    KERAS2_HARD_SIGMOID: lambda ops, x: _hard_sigmoid(ops, x, 0.2),
    "sparse_sigmoid": lambda ops, x: _hard_sigmoid(ops, x, 0.5),
    "hard_tanh": lambda ops, x: _chain(ops, x, ("max", -1), ("min", 1)),
    "silu": lambda ops, x: ops.binary("mul", x, ops.unary("sigmoid", x)),
    "hard_silu": lambda ops, x: ops.binary("mul", x, _hard_sigmoid(ops, x)),
    "mish": lambda ops, x: ops.binary("mul", x, ops.unary("tanh", _softplus(ops, x))),
    "log_sigmoid": lambda ops, x: ops.binary("sub", x, _softplus(ops, x)),
    "tanh_shrink": lambda ops, x: ops.binary("sub", x, ops.unary("tanh", x)),
    "soft_shrink": lambda ops, x: ops.binary("sub", x, _chain(ops, x, ("max", -0.5), ("min", 0.5))),
    "elu": _elu,
    "celu": _elu,
    "selu": lambda ops, x: _chain(ops, _elu(ops, x, 1.6732632423543772), ("mul", 1.0507009873554805)),
    "softplus": _softplus,
    "softsign": lambda ops, x: ops.binary("div", x, _chain(ops, ops.unary("abs", x), ("add", 1))),
}
ACTIVATIONS = (*_PRIMITIVE, *_COMPOSED)


def activate(ops: Ops[T], name: str, x: T) -> T:
    """Apply the Keras activation `name` to `x`."""
    result: T = ops.unary(_PRIMITIVE[name], x) if name in _PRIMITIVE else _COMPOSED[name](ops, x)
    return result

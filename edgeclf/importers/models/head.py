"""From a model's last layer to one probability per label."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from edgeclf.importers.models.description import FROM_LOGITS
from edgeclf.network.evaluate import NumpyOps
from edgeclf.network.layers import Activation, Dense, Layer
from edgeclf.network.weight import Weight
from edgeclf.runtime.errors import EdgeclfError

Head = Literal["linear", "sigmoid", "softmax"]  # what the model's own output still needs

_REGRESSION = ("mse", "mae", "msle", "mape", "mean", "huber", "logcosh", "poisson")
_BOTH_SIGNS = np.array([[-1, 1]], np.float32)  # 1 - sigmoid(x) = sigmoid(-x)
_NUMPY = SimpleNamespace(
    concatenate=np.concatenate, **{name: partial(NumpyOps().unary, name) for name in ("sigmoid", "softmax")}
)


def to_probabilities(output: Any, head: Head, ops: Any = _NUMPY) -> Any:
    """Apply the missing activation, and give one unit two columns. For tensors, `ops` is `keras.ops`."""
    scores = output if head == "linear" else getattr(ops, head)(output)
    return ops.concatenate([1 - scores, scores], 1) if scores.shape[1] == 1 else scores


def missing_head(model: str, activation: str, shape: tuple[int | None, ...], loss: str) -> Head:
    """For a model whose output has `shape`, and comes from `activation`."""
    if len(shape) != 2 or shape[1] is None:
        raise EdgeclfError(f"{model} gives an output for every word, {shape}. A classifier gives one a text.")
    if activation not in ("sigmoid", "softmax", "linear"):
        raise EdgeclfError(f"{model} ends in {activation}. It must end in a sigmoid, a softmax or logits.")
    if activation == "softmax" and shape[1] == 1:
        raise EdgeclfError(f"{model} ends in a softmax over one unit, which is 1 for every text.")
    if activation != "linear":
        return "linear"
    if loss.startswith(_REGRESSION):
        raise EdgeclfError(f"{model} was trained for regression (loss {loss}), so it has no labels.")
    return "sigmoid" if shape[1] == 1 or loss.startswith("binary") else "softmax"


def takes_logits(loss: str, units: int) -> bool:
    """Without from_logits, a cross-entropy trains one unit to be a probability, which divides at 0.5."""
    is_entropy = any(part in loss for part in ("crossentropy", "kld")) or loss in ("bce", "cce")
    return loss.endswith(FROM_LOGITS) or "hinge" in loss or (is_entropy and units > 1)


def with_head(body: list[Layer], last: Dense | Activation, head: Head, units: int) -> tuple[Layer, ...]:
    """The layers, changed to end in one probability per label."""
    if head != "linear":
        last = replace(last, activation=head)
    if units > 1:
        return (*body, last)
    if isinstance(last, Dense) and last.kernel:
        last = replace(last, kernel=Weight(last.kernel.values * _BOTH_SIGNS), bias=last.bias * _BOTH_SIGNS[0])
    else:
        kernel, bias = Weight(_BOTH_SIGNS), np.zeros(2, np.float32)
        last = Dense(name=last.name, inputs=last.inputs, kernel=kernel, bias=bias, activation="sigmoid")
    return (*body, last)

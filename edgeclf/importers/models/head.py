"""Conversion of a model's output to one probability per label, or to the value of a regression."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from edgeclf.importers.models.description import Loss
from edgeclf.network.evaluate import NumpyOps
from edgeclf.network.layers import Activation, Dense, Layer
from edgeclf.network.weight import Weight
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError

# The activation still to apply to the model's output. With "value", it is a regression, and stays as it is.
Head = Literal["linear", "sigmoid", "softmax", "value"]

_REGRESSION = ("mse", "mae", "msle", "mape", "mean", "huber", "logcosh", "poisson")
_BOTH_SIGNS = np.array([[-1, 1]], np.float32)  # 1 - sigmoid(x) = sigmoid(-x)
_NUMPY = SimpleNamespace(
    concatenate=np.concatenate, **{name: partial(NumpyOps().unary, name) for name in ("sigmoid", "softmax")}
)


def to_probabilities(output: Any, head: Head, ops: Any = _NUMPY) -> Any:
    """Apply `head`, and expand a single output to two probabilities. For tensors, `ops` is `keras.ops`."""
    if head == "value":
        return output
    scores = output if head == "linear" else getattr(ops, head)(output)
    return ops.concatenate([1 - scores, scores], 1) if scores.shape[1] == 1 else scores


def missing_head(
    model: str, activation: str, shape: tuple[int | None, ...], loss: Loss, task: TaskName | None
) -> Head:
    """Return what is still to do with the model's output. Raise if that output cannot serve the task."""
    if len(shape) != 2 or shape[1] is None:
        raise EdgeclfError(
            f"{model} has an output for every token, {shape}. A classifier has one per text. "
            "Add a pooling layer, or set return_sequences=False, and retrain."
        )
    fits_values = loss.name.startswith(_REGRESSION) and activation not in ("sigmoid", "softmax")
    if task is TaskName.REGRESSION or (fits_values and task is None):
        if shape[1] > 1:
            cause = "--task regression" if task else f"its loss, {loss.name},"
            raise EdgeclfError(
                f"{model} has {shape[1]} outputs, but {cause} means regression, of only one value."
            )
        if activation != "softmax":
            return "value"
    if activation not in ("sigmoid", "softmax", "linear"):
        raise EdgeclfError(
            f"{model} ends in {activation}. Retrain it to end in sigmoid, softmax or logits. "
            "If it predicts a number, pass --task regression."
        )
    if activation == "softmax" and shape[1] == 1:
        raise EdgeclfError(f"{model} ends in a softmax over one unit, which is always 1. Use a sigmoid.")
    if task is TaskName.MULTI_LABEL and (activation == "softmax" or shape[1] == 1):
        ending = "a softmax" if activation == "softmax" else "a single unit"
        raise EdgeclfError(f"{model} ends in {ending}, so it picks one label. Leave out --task multi-label.")
    if activation != "linear":
        return "linear"
    if fits_values:
        raise EdgeclfError(f"{model} was trained for regression (loss {loss.name}). Leave out --task {task}.")
    is_binary = shape[1] == 1 or loss.name.startswith("binary") or task is TaskName.MULTI_LABEL
    return "sigmoid" if is_binary else "softmax"


def takes_logits(loss: Loss, units: int) -> bool:
    """Return whether training with this loss makes a linear output behave as logits.

    Without from_logits, cross-entropy trains a single unit as a probability, whose threshold is 0.5, not 0.
    """
    is_entropy = "crossentropy" in loss.name or "kld" in loss.name or loss.name in ("bce", "cce")
    return loss.from_logits or "hinge" in loss.name or (is_entropy and units > 1)


def with_head(body: list[Layer], last: Dense | Activation, head: Head, units: int) -> tuple[Layer, ...]:
    """Return the layers, with the last one changed to output one probability per label."""
    if head == "value":
        return (*body, last)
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

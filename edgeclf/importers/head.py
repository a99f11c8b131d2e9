"""From a model's last layer to one probability per label."""

from dataclasses import replace
from typing import Literal

import numpy as np

from edgeclf.network.activations import activate
from edgeclf.network.evaluate import NumpyOps
from edgeclf.network.layers import Activation, Dense, Layer
from edgeclf.network.weight import Weight
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError

Head = Literal["linear", "sigmoid", "softmax"]  # what the model's own output still needs

_REGRESSION = ("mse", "mae", "msle", "mape", "mean", "huber", "logcosh")
_BOTH_SIGNS = np.array([[-1, 1]], np.float32)  # 1 - sigmoid(x) = sigmoid(-x)


def to_probabilities(output: Array, head: Head) -> Array:
    scores: Array = activate(NumpyOps(), head, output)
    return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores


def with_head(layers: list[Layer], shape: tuple[int, ...], loss: str) -> tuple[tuple[Layer, ...], Head]:
    """The layers, changed to end in probabilities, for a model whose output has `shape`."""
    *body, last = layers
    if len(shape) != 2:
        raise EdgeclfError(
            f"The model gives an output for every word, {shape}. A classifier gives one a text."
        )
    if not isinstance(last, Dense | Activation) or last.activation not in ("sigmoid", "softmax", "linear"):
        raise EdgeclfError(
            f"The model ends in layer {last.name!r}. It must end in a sigmoid, softmax or linear Dense."
        )
    head: Head = "linear"
    if last.activation == "linear":
        if loss.startswith(_REGRESSION):
            raise EdgeclfError(f"The model was trained for regression (loss {loss}), so it has no labels.")
        head = "sigmoid" if shape[1] == 1 or loss.startswith("binary") else "softmax"
        last = replace(last, activation=head)
    if shape[1] > 1:
        return (*body, last), head
    if last.activation == "softmax":
        raise EdgeclfError(f"Layer {last.name!r} is a softmax over one unit, which is 1 for every text.")
    if isinstance(last, Dense) and last.kernel:
        last = replace(last, kernel=Weight(last.kernel.values * _BOTH_SIGNS), bias=last.bias * _BOTH_SIGNS[0])
    else:
        kernel, bias = Weight(_BOTH_SIGNS), np.zeros(2, np.float32)
        last = Dense(name=last.name, inputs=last.inputs, kernel=kernel, bias=bias, activation="sigmoid")
    return (*body, last), head

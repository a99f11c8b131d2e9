"""What keeps a Keras model from giving each text a fixed score, whichever route converts it."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

from edgeclf.importers.frameworks import is_a, is_standard, layers_of
from edgeclf.importers.models.keras_graph import arguments_of
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.attributes import replaced_attribute


class TracingError(BaseException):
    """Carries an EdgeclfError out of a traced function. TensorFlow adds a traceback to any Exception."""


def check_layers(name: str, model: Any) -> None:
    """Raise for ragged inputs, stateful layers, a recorded training=True, and weights that are not finite."""
    layers = layers_of(model, "Layer")
    flags = [*layers, *(getattr(model, "inputs", None) or ())]
    if any(getattr(each, "ragged", False) or getattr(each, "_ragged", False) for each in flags):
        raise EdgeclfError(
            f"{name} uses ragged ids, so padding to a fixed length would change its scores. "
            "Retrain it on padded ids with ragged=False, and with mask_zero=True to ignore the padding."
        )
    if stateful := [layer.name for layer in layers_of(model, "RNN") if layer.stateful]:
        raise EdgeclfError(
            f"Layer {stateful[0]!r} in {name} is stateful, but each text must be classified independently. "
            "Retrain it with stateful=False."
        )
    for part in layers_of(model, "Functional", "Sequential"):
        graph = getattr(part, "_functional", part)  # Keras 3 keeps the graph of a Sequential model apart
        for nodes in getattr(graph, "_nodes_by_depth", {}).values():
            for node in nodes:
                if arguments_of(node)[1].get("training") is True:
                    layer = node.operation if hasattr(node, "operation") else node.layer
                    raise _in_training(name, layer)
    weights = (weight for weight in model.weights if "float" in str(getattr(weight, "dtype", "")))
    if not all(np.isfinite(weight.numpy()).all() for weight in weights):
        raise EdgeclfError(
            f"{name} has NaN or infinite weights, so its training diverged. "
            "Retrain it with a lower learning rate."
        )


def _in_training(name: str, layer: Any) -> EdgeclfError:
    return EdgeclfError(
        f"Layer {layer.name!r} in {name} is called with training=True, so its scores vary. "
        "Remove that argument from the model's code, and save the model again."
    )


def refusing_training(name: str, model: Any) -> ExitStack:
    """Return a context in which Keras's own layers raise TracingError if custom code sets training=True."""

    def call(layer: Any, real_call: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        if named.get("training") is True:
            raise TracingError(_in_training(name, layer))
        return real_call(*arguments, **named)

    changes = ExitStack()
    for layer in layers_of(model, "Layer"):
        if is_standard(type(layer).__module__) and not is_a(layer, "Model"):
            changes.enter_context(replaced_attribute(layer, "call", partial(call, layer, layer.call)))
    return changes

"""Builds a model with the user's own function, for weights that were saved without an architecture."""

import math
from pathlib import Path
from typing import Any

from edgeclf.importers.frameworks import is_a, layers_of
from edgeclf.importers.models.weight_files import count_stored_values
from edgeclf.importers.user_code import explained_failure, import_object
from edgeclf.runtime.errors import EdgeclfError

SAME_LAYERS = "Make that function build the same layers as training did."


def call_builder(reference: Path) -> Any:
    """Return the untrained model of the function that FILE.py:FUNCTION names."""
    function = import_object(str(reference), "The model argument")
    try:
        model = function()
    except Exception as error:
        fix = "It must take no arguments, and return the model as training built it."
        raise explained_failure(f"{reference} failed", error, fix) from None
    if not is_a(model, "Model"):
        raise EdgeclfError(f"{reference} returned {type(model).__name__}. It must return a Keras model.")
    if not model.built:
        raise EdgeclfError(
            f"{reference} returned a model that has no weights yet. Start it with keras.Input((length,)), "
            "or call it once on a row of ids before returning it."
        )
    return model


def check_all_weights_used(reference: Path, model: Any, weights: Path) -> None:
    """Raise if the file has weights that the model lacks. Keras would load the others silently."""
    own = sum(math.prod(weight.shape) for weight in model.weights if getattr(weight, "shape", None))
    if not layers_of(model, "TextVectorization") and (stored := count_stored_values(weights)) > own:
        raise EdgeclfError(
            f"{weights} holds {stored:,} weights, but the model of {reference} has only {own:,}. "
            + SAME_LAYERS
        )

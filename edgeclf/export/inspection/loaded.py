"""The part of a model's summary that needs the model loaded in Keras."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgeclf.export.infer.padding import padding_matters
from edgeclf.export.infer.task import task_of
from edgeclf.export.inspection import LayerSummary, ModelSummary
from edgeclf.importers.models.endpoints import NeedsOutput
from edgeclf.importers.models.keras_model import KerasModel, load_keras_model
from edgeclf.importers.models.vetting import NeedsCode
from edgeclf.importers.options import CustomObjects

_TRIAL_LENGTH = 20  # for testing whether padding matters, if the model has no fixed length


def describe(
    summary: ModelSummary,
    path: Path,
    weights: Path | None,
    custom_objects: CustomObjects,
    trust_code: bool,
    output: str | None,
) -> ModelSummary:
    """Load the model, and return `summary` completed with its layers, route and missing flags."""
    try:
        model = load_keras_model(path, trust_code, weights, custom_objects, output=output)
    except NeedsCode as need:
        return replace(summary, missing={need.flag: str(need)})
    except NeedsOutput as need:
        return replace(summary, missing={"--output NAME": str(need)})
    layers = getattr(model.model, "layers", ())
    if model.shared_inputs and layers:  # the model is wrapped in one that has a single input
        layers = layers[-1].layers
    inputs = f"a bag of {model.width:,} words" if model.bag else f"{model.length or 'any number of'} ids"
    returned = "one value" if model.outputs == 1 else f"{model.outputs} scores"
    source = "its own TextVectorization" if model.vectorizer is not None else "a separate tokenizer"
    return replace(
        summary,
        layers=[_layer(layer) for layer in layers] or summary.layers,
        missing=_missing(model),
        parameters=_parameters(model.model),
        interface=f"The model accepts {inputs} from {source}, and returns {returned}.",
        route="general" if model.unsupported_reason else "fast",
        unsupported_reason=model.unsupported_reason,
    )


def _parameters(owner: Any) -> int:
    return sum(math.prod(getattr(weight, "shape", None) or (0,)) for weight in owner.weights)


def _layer(layer: Any) -> LayerSummary:
    try:
        output = " x ".join(str(size or "any") for size in layer.output.shape[1:])
    except (AttributeError, ValueError):  # the layer has several outputs, or has not been called yet
        output = ""
    return LayerSummary(layer.name, type(layer).__name__, output or "-", _parameters(layer))


def _missing(model: KerasModel) -> dict[str, str]:
    """Return the flags that exporting this model needs, each with an explanation."""
    missing = {}
    if function := model.standardize:
        missing["--config FILE"] = f"Its [export.cleaning] must declare what the function {function} does."
    if model.lacks_standardize:
        missing[f"--custom-objects FILE.py:{function}"] = "The function to check those rules against."
    if model.vectorizer is None:
        missing["--tokenizer FILE"] = "The Tokenizer or vocabulary used in training. Or pass --ids-only."
    if not model.length and not model.bag:
        missing["--length N"] = "The sequence length used in training. Default: chosen from --data."
    if model.vectorizer is None and model.bag:
        missing["--bag MODE"] = "How training counted words, unless a scikit-learn vectorizer records it."
    elif model.vectorizer is None:
        if padding_matters(model, model.length or max(model.min_length, _TRIAL_LENGTH)):
            missing["--padding SIDE"] = "pre or post, as in training. Labelled --data often shows which."
        missing["--truncating SIDE"] = "pre or post: the side on which training truncated long texts."
    if task_of(model) is None:
        missing["--task TASK"] = "single-label or multi-label. Default: from labelled --data."
    if model.outputs > 1:
        missing["--labels A,B,..."] = (
            f"The names of its {model.outputs} outputs, in order. Default: from --data."
        )
    return missing | {
        "--data FILE": "Texts that the model was not trained on. Without them, int8 is not checked."
    }

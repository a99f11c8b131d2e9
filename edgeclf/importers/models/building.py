"""From a model's files to a live model, in the generation of Keras that saved it."""

import re
import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeclf.importers.frameworks import as_keras, is_a, keras, keras2, tf
from edgeclf.importers.models.custom_objects import resolve
from edgeclf.importers.models.description import ModelDescription
from edgeclf.importers.models.masks import masks_as_in
from edgeclf.importers.models.repairs import repair, repair_vectorizer
from edgeclf.importers.models.saved_model import ServingGraph, has_layers, restore_weights
from edgeclf.importers.models.stored_code import replace_lambdas, restore_lambdas
from edgeclf.importers.models.vetting import NeedsCode, vet
from edgeclf.importers.models.weight_files import loadable_copy, saved_by_theano
from edgeclf.importers.options import CustomObjects
from edgeclf.runtime.errors import EdgeclfError, root_cause
from edgeclf.support.processes import silenced

_ATTENTION_MASKS = (2, 10)  # from this version on, MultiHeadAttention heeds the mask of its inputs
_TF_ACTIVATIONS = ("leaky_relu", "relu6", "silu")


@dataclass(frozen=True)
class Built:
    model: Any
    framework: Any
    standardize: str | None = None  # the name of its vectorizer's custom function


def build(
    saved: ModelDescription, trust_code: bool, custom_objects: CustomObjects, device: str = "CPU"
) -> Built:
    if saved.weights is None:
        raise EdgeclfError(f"{saved.path} holds only the architecture. Pass its weights with --weights FILE.")
    framework = keras if saved.version >= (3,) else keras2()
    try:
        with tf.device(device) if tf else nullcontext(), as_keras(framework), silenced():
            if saved.path.is_dir():
                return _from_folder(saved, framework, trust_code, custom_objects)
            return _from_layers(saved, framework, trust_code, custom_objects)
    except EdgeclfError:
        raise
    except Exception as error:
        files = saved.path if saved.weights == saved.path else f"{saved.path} with {saved.weights}"
        cause = root_cause(error)
        if re.search(r"__init__\(\) got an unexpected keyword argument '(name|trainable|dtype)'", cause):
            cause += ". Give that __init__ a **kwargs, and pass it on to super().__init__."
        raise EdgeclfError(f"Keras cannot load {files}: {cause}") from None


def _from_folder(
    saved: ModelDescription, framework: Any, trust_code: bool, custom_objects: CustomObjects
) -> Built:
    """Where the layers would take code to build, the folder's own graph holds what they compute."""
    try:
        if has_layers(saved):
            return _from_layers(saved, framework, trust_code, custom_objects)
    except NeedsCode:
        if saved.layers("TextVectorization") or saved.weights != saved.path:
            raise
    return Built(ServingGraph(saved.path, trust_code), framework)


def _from_layers(
    saved: ModelDescription, framework: Any, trust_code: bool, custom_objects: CustomObjects
) -> Built:
    custom = resolve(custom_objects, framework)
    standardize = repair_vectorizer(saved)
    repair(saved)
    replace_lambdas(saved, custom)
    vet(saved, framework, custom, trust_code)
    custom |= restore_lambdas(saved, framework)
    if framework is keras:
        with masks_as_in(saved.version):
            model = keras.saving.deserialize_keras_object(saved.config, custom, safe_mode=not trust_code)
    else:
        activations = {name: getattr(tf.nn, name) for name in _TF_ACTIVATIONS}
        model = framework.layers.deserialize(saved.config, activations | custom)
    if not model.built and framework is keras and is_a(model, "Sequential"):
        model._maybe_rebuild()  # an .h5 file has no build_config
    if not model.built:
        raise ValueError("the model was saved before it was built or trained")
    assert saved.weights
    if saved.weights.is_dir():
        restore_weights(model, saved.weights)
    else:
        with tempfile.TemporaryDirectory() as folder:
            model.load_weights(str(loadable_copy(saved.weights, Path(folder))))
        if framework is not keras and saved_by_theano(saved.weights):
            _flip_kernels(model)
    if saved.version < _ATTENTION_MASKS:
        _unmask_attention(model)
    if standardize:
        _restore_standardize(model, standardize, custom)
    return Built(model, framework, standardize)


def _restore_standardize(model: Any, name: str, custom: Mapping[str, Any]) -> None:
    """A custom object with the name of the function, or of its layer, lets the check start at the text."""
    for layer in model._flatten_layers():
        if is_a(layer, "TextVectorization") and (function := custom.get(name) or custom.get(layer.name)):
            layer._standardize = function


def _flip_kernels(model: Any) -> None:
    """Theano convolved, where the other backends correlate."""
    for layer in model._flatten_layers():
        if is_a(layer, "Conv1D", "Conv2D"):
            layer.kernel.assign(tf.reverse(layer.kernel, list(range(layer.rank))))


def _unmask_attention(model: Any) -> None:
    for layer in model._flatten_layers():
        if is_a(layer, "MultiHeadAttention"):
            layer.supports_masking = False
            layer._compute_attention_mask = lambda *_, attention_mask=None, **__: attention_mask

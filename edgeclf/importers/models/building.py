"""Building of a live model from its files, in the major version of Keras that saved it."""

import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeclf.importers.frameworks import as_keras, framework_of, is_a, keras, keras2, layers_of, tf
from edgeclf.importers.models.builder import SAME_LAYERS, call_builder, check_all_weights_used
from edgeclf.importers.models.custom_objects import drop_unaccepted_settings, resolve
from edgeclf.importers.models.description import MODEL_CLASSES, ModelDescription
from edgeclf.importers.models.masks import masks_as_in
from edgeclf.importers.models.repairs import repair, repair_vectorizer
from edgeclf.importers.models.saved_model import ServingGraph, restore_weights
from edgeclf.importers.models.source import builder_file, checkpoint_prefix
from edgeclf.importers.models.stored_code import replace_lambdas, restore_lambdas
from edgeclf.importers.models.vetting import NeedsCode, vet
from edgeclf.importers.models.weight_files import loadable_copy, saved_by_theano
from edgeclf.importers.options import CustomObjects
from edgeclf.importers.user_code import explained_failure
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.errors import reported_as
from edgeclf.support.processes import silenced

_ATTENTION_MASKS = (2, 10)  # from this version on, MultiHeadAttention uses the mask of its inputs
_TF_ACTIVATIONS = ("leaky_relu", "relu6", "silu")


@dataclass(frozen=True)
class Built:
    """A live model, and the Keras module that it was built in."""

    model: Any
    framework: Any
    standardize: str | None = None  # the name of the TextVectorization layer's custom standardize function


def build(
    saved: ModelDescription, trust_code: bool, custom_objects: CustomObjects, device: str = "CPU"
) -> Built:
    """Build the model and load its weights. Raise NeedsCode if that needs missing or untrusted code."""
    if saved.weights is None:
        raise EdgeclfError(f"{saved.path} holds only the architecture. Pass its weights with --weights FILE.")
    framework = keras if saved.version >= (3,) else keras2()
    try:
        with tf.device(device) if tf else nullcontext(), as_keras(framework), silenced():
            if builder_file(saved.path):
                return _from_builder(saved)
            if saved.path.is_dir():
                return _from_folder(saved, framework, trust_code, custom_objects)
            return _from_layers(saved, framework, trust_code, custom_objects)
    except EdgeclfError:
        raise
    except Exception as error:
        files = saved.path if saved.weights == saved.path else f"{saved.path} with {saved.weights}"
        raise explained_failure(f"Keras cannot load {files}", error) from None


def _from_builder(saved: ModelDescription) -> Built:
    """Build the model with the user's function, which may choose tf-keras itself."""
    model = call_builder(saved.path)
    assert saved.weights
    with reported_as(f"{saved.weights} does not fit the model of {saved.path}", SAME_LAYERS):
        _load_weights(model, saved)
    if not checkpoint_prefix(saved.weights):
        check_all_weights_used(saved.path, model, saved.weights)
    return Built(model, framework_of(model))


def _from_folder(saved: ModelDescription, framework: Any, trust_code: bool, objects: CustomObjects) -> Built:
    """Load a SavedModel from its layers, or from its serving graph if the layers need code to build."""
    try:
        if saved.config.get("class_name") in MODEL_CLASSES:
            return _from_layers(saved, framework, trust_code, objects)
    except NeedsCode:
        if saved.layers("TextVectorization") or saved.weights != saved.path:
            raise
    return Built(ServingGraph(saved.path, trust_code), framework)


def _from_layers(saved: ModelDescription, framework: Any, trust_code: bool, objects: CustomObjects) -> Built:
    custom = resolve(objects, framework)
    standardize = repair_vectorizer(saved)
    repair(saved)
    replace_lambdas(saved, custom)
    vet(saved, framework, custom, trust_code)
    drop_unaccepted_settings(saved, custom)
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
        raise ValueError("the model was saved before it was built. Train it, and save it again.")
    _load_weights(model, saved)
    if standardize:
        _restore_standardize(model, standardize, custom)
    return Built(model, framework, standardize)


def _load_weights(model: Any, saved: ModelDescription) -> None:
    """Load the weights, and make the layers use them as the saving version did."""
    assert saved.weights
    if saved.weights.is_dir() or checkpoint_prefix(saved.weights):
        restore_weights(model, saved.weights)
    else:
        with tempfile.TemporaryDirectory() as folder:
            model.load_weights(str(loadable_copy(saved.weights, Path(folder))))
        if framework_of(model) is not keras and saved_by_theano(saved.weights):
            _flip_kernels(model)
    if saved.version < _ATTENTION_MASKS and (saved.config or len(saved.version) > 1):
        _unmask_attention(model)


def _restore_standardize(model: Any, name: str, custom: Mapping[str, Any]) -> None:
    """Restore a custom standardize function, so that the export check can start from raw text.

    The custom object may have the name of the function or of its layer.
    """
    for layer in layers_of(model, "TextVectorization"):
        if function := custom.get(name) or custom.get(layer.name):
            layer._standardize = function


def _flip_kernels(model: Any) -> None:
    """Reverse the kernels, because Theano computed convolution where other backends cross-correlate."""
    for layer in layers_of(model, "Conv1D", "Conv2D"):
        layer.kernel.assign(tf.reverse(layer.kernel, list(range(layer.rank))))


def _unmask_attention(model: Any) -> None:
    """Make MultiHeadAttention ignore the mask of its inputs, as it did before Keras 2.10."""
    for layer in layers_of(model, "MultiHeadAttention"):
        layer.supports_masking = False
        layer._compute_attention_mask = lambda *_, attention_mask=None, **__: attention_mask

"""A .keras file as a live Keras model: the source of the weights, and the reference of every check."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from edgeclf.importers.frameworks import keras, tf
from edgeclf.importers.head import Head, to_probabilities, with_head
from edgeclf.importers.keras_archive import Archive, read_archive
from edgeclf.importers.keras_graph import read_graph
from edgeclf.importers.stored_code import identify_lambdas, restore_function
from edgeclf.network.layers import Embedding, Layer
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError, brief

_IDS_AT_ONCE = 150_000
# From this version on, Keras drops the mask after a layer that returns a sequence of states.
_DROPS_MASKS = (3, 16)


@dataclass(frozen=True)
class KerasModel:
    model: Any
    vectorizer: Any  # its TextVectorization layer, or None
    layers: tuple[Layer, ...]
    length: int | None  # None if it takes any
    head: Head

    @property
    def id_count(self) -> int:
        return min(layer.table.shape[0] for layer in self.layers if isinstance(layer, Embedding))

    @property
    def outputs(self) -> int:
        return max(2, int(self.model.outputs[0].shape[-1]))

    def on_ids(self, ids: Any) -> Any:
        """The model as it is, with the ids standing in for what its own tokenizer gives."""
        if self.vectorizer is None:
            return self.model(ids, training=False)
        texts = tf.fill([tf.shape(ids)[0], *(1 for _ in self.model.inputs[0].shape[1:])], "")
        with patch.object(self.vectorizer, "call", lambda _: ids):
            return self.model(texts, training=False)

    @cached_property
    def _function(self) -> Any:
        with tf.device("CPU"):
            traced = tf.function(self.on_ids, autograph=False)
            return traced.get_concrete_function(tf.TensorSpec([None, self.length], tf.int32))

    def scores(self, ids: Array) -> Array:
        """What Keras computes, as one probability per label. On the CPU: a GPU may round to fewer bits."""
        rows = max(1, _IDS_AT_ONCE // ids.shape[1])
        with tf.device("CPU"):
            batches = [self._function(tf.constant(ids[at : at + rows])) for at in range(0, len(ids), rows)]
        return to_probabilities(np.concatenate([keras.tree.flatten(each)[0] for each in batches]), self.head)


def load_keras_model(path: Path, trust_code: bool = False) -> KerasModel:
    archive = read_archive(path)
    for entry in archive.objects():
        name = entry["config"].get("name")
        if not entry["class_name"].startswith("__") and not (entry.get("module") or "").startswith("keras"):
            raise EdgeclfError(
                f"{path} uses {name!r}, of the custom class {entry['class_name']}: not supported."
            )
    reductions = identify_lambdas(archive, trust_code)
    try:
        with tf.device("CPU"):
            model = _build(archive)
    except Exception as error:
        raise EdgeclfError(f"Keras cannot load {path}: {brief(error)}") from None
    graph = read_graph(model, reductions)
    layers, head = with_head(graph.layers, model.outputs[0].shape, archive.loss)
    return KerasModel(model, graph.vectorizer, layers, graph.length, head)


def _build(archive: Archive) -> Any:
    """In place of load_model, which reads a vocabulary in the locale's encoding and splits it at U+0085."""
    custom: dict[str, Any] = {}
    for layer in archive.layers("Lambda"):
        custom |= restore_function(layer)
    for layer, content in zip(archive.layers("TextVectorization"), archive.vocabularies, strict=False):
        layer["vocabulary"] = content.decode().replace("\r\n", "\n").split("\n")
    for policy in archive.layers("DTypePolicy") + archive.layers("FloatDTypePolicy"):
        policy["name"] = (
            policy["name"].replace("mixed_float16", "float32").replace("mixed_bfloat16", "float32")
        )
    config = {key: value for key, value in archive.config.items() if key != "compile_config"}
    model = keras.saving.deserialize_keras_object(config, custom, safe_mode=True)
    if not model.built:
        raise ValueError("the model was saved before it was built or trained")
    model.load_weights(archive.path)
    if archive.version < _DROPS_MASKS:
        _pass_masks_on(model)
    return model


def _pass_masks_on(model: Any) -> None:
    """Compute what the Keras that trained and saved the model did."""
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            _pass_masks_on(layer)
        elif isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional | keras.layers.TimeDistributed):
            layer.supports_masking = True
    if isinstance(model, keras.Sequential):
        model.build(model.input_shape)  # its graph has recorded which layers get a mask

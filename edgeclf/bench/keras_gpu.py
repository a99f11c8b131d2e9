"""Runs a Keras model on a GPU, with the first of TensorFlow, JAX and PyTorch that sees one.

Each call returns host arrays, so its time includes waiting for the GPU.
"""

import json
import os
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from edgeclf.bench.gpu import backend_with_gpu
from edgeclf.importers.models.description import ModelDescription
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import Backend
from edgeclf.runtime.bundle import BAG, SELF_CHECK, Bundle
from edgeclf.runtime.errors import EdgeclfError, require, root_cause
from edgeclf.runtime.self_check import score_scale

_MAX_SCORE_ERROR = 0.1  # mean absolute error, compared with the bundle's quantized self-check scores


def open_keras(bundle: Bundle, trust_code: bool, custom_objects: list[str]) -> tuple[Backend, str]:
    """Load the bundle's Keras model on a GPU. Return the backend and the name of its framework."""
    require("export", "keras", "h5py")
    name = backend_with_gpu()
    if name is None:
        raise EdgeclfError("Neither TensorFlow, JAX nor PyTorch sees a GPU.")
    if name != "tensorflow":
        return JaxOrTorchBackend(name, bundle, trust_code, custom_objects), name
    from edgeclf.bench.keras_backend import KerasBackend

    return KerasBackend(bundle, trust_code, custom_objects, "GPU"), name


class JaxOrTorchBackend(Backend):
    """Runs a Keras 3 model on JAX or PyTorch. The model's input must be a sequence of token ids."""

    def __init__(self, name: str, bundle: Bundle, trust_code: bool, custom_objects: list[str]) -> None:
        os.environ |= {"KERAS_BACKEND": name, "JAX_DEFAULT_MATMUL_PRECISION": "highest"}
        import_module("keras")  # before the importers, which would choose TensorFlow
        if name == "torch":
            import_module(name).backends.cudnn.allow_tf32 = False
        from edgeclf.importers.models.building import build
        from edgeclf.importers.models.head import to_probabilities
        from edgeclf.importers.models.model_files import read_model

        source = ExportRecord.of(bundle).keras
        saved = read_model(*source.find(bundle.folder, trust_code)[:2])
        has_lambda = bool(saved.layers("Lambda")) and not find_spec("tensorflow")
        if saved.version < (3,) or saved.path.is_dir() or BAG in bundle.checksums or has_lambda:
            raise EdgeclfError(f"Only {name} sees the GPU, and this model needs TensorFlow.")
        feed_ids_directly(saved)
        self._model = build(saved, trust_code, custom_objects).model
        if len(getattr(self._model, "inputs", ())) > 1 or source.output:
            raise EdgeclfError(f"Only {name} sees the GPU, and several inputs or outputs need TensorFlow.")
        examples = json.loads(bundle.read(SELF_CHECK))[1:]  # the first is the empty text
        expected = np.array([next(iter(each["scores"].values())) for each in examples])
        try:
            output = self._model.predict_on_batch(np.array([each["ids"] for each in examples], np.int32))
        except Exception as error:
            raise EdgeclfError(f"Keras cannot run the model on {name}: {root_cause(error)}") from None
        # Without a TensorFlow graph to inspect, choose the output activation that best matches the examples.
        heads: list[Any] = ["value"] if len(bundle.labels) == 1 else ["linear", "sigmoid", "softmax"]
        errors = [np.abs(to_probabilities(output, head) - expected).mean() for head in heads]
        if not min(errors) < _MAX_SCORE_ERROR * score_scale(expected):
            raise EdgeclfError(f"On {name}, the Keras model's scores differ from the bundle's.")
        self._probabilities = partial(to_probabilities, head=heads[int(np.argmin(errors))])

    def run(self, row: Array) -> Array:
        scores: Array = self._probabilities(self._model.predict_on_batch(np.array(row)))
        return scores

    def run_batch(self, rows: Array) -> Array:
        return self.run(rows)


def feed_ids_directly(saved: ModelDescription) -> None:
    """Replace TextVectorization, which needs TensorFlow, with Identity. The bundle tokenizes instead."""
    for vectorizer in [each for each in saved.objects() if each["class_name"] == "TextVectorization"]:
        shape = [None, vectorizer["config"].get("output_sequence_length")]
        vectorizer |= {"class_name": "Identity", "config": {"name": vectorizer["config"]["name"]}}
        vectorizer.pop("build_config", None)
        saved.layers("InputLayer")[0].update(batch_shape=shape, dtype="int32")
        saved.config.pop("build_config", None)
        saved.config["config"].pop("build_input_shape", None)

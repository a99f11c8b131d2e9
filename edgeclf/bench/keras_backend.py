"""Wraps a Keras model as a runtime backend, so that it is measured just like the exported files."""

import json
from dataclasses import replace

import numpy as np

from edgeclf.importers.bag import Bag
from edgeclf.importers.frameworks import tf
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import Backend
from edgeclf.runtime.bundle import BAG, Bundle


class KerasBackend(Backend):
    """Runs a traced graph on one thread, which is much faster than `model.predict` for a single text."""

    def __init__(
        self, bundle: Bundle, trust_code: bool, custom_objects: list[str], device: str = "CPU"
    ) -> None:
        tf.config.experimental.enable_tensor_float_32_execution(False)
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        source = ExportRecord.of(bundle).keras
        path, weights, _ = source.find(bundle.folder, trust_code)
        self._model = load_keras_model(
            path, trust_code, weights, custom_objects, device, bundle.rule.task, source.output
        )
        if self._model.bag:
            self._model = replace(self._model, bag=Bag(**json.loads(bundle.read(BAG))))
        self._with_cudnn = replace(self._model, cudnn=True) if device == "GPU" else None
        self._is_masked = any(getattr(layer, "mask_zero", False) for layer in self._model.all_layers)

    def run(self, row: Array) -> Array:
        return self.run_batch(row)

    def run_batch(self, rows: Array) -> Array:
        if self._with_cudnn is None:
            return self._model.scores(rows)
        # With a mask, cuDNN refuses an empty text, and any padding before a token.
        is_token = rows != 0
        fits = is_token[:, 0] & (is_token[:, :-1] >= is_token[:, 1:]).all(axis=1)
        if not self._is_masked or fits.all():
            return self._with_cudnn.scores(rows)
        scores = np.empty((len(rows), self._model.outputs), np.float32)
        scores[~fits] = self._model.scores(rows[~fits])
        if fits.any():
            scores[fits] = self._with_cudnn.scores(rows[fits])
        return scores

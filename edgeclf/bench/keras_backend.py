"""Keras behind the runtime's interface, so that one loop measures it and the exported files."""

from pathlib import Path

from edgeclf.importers.frameworks import tf
from edgeclf.importers.keras_model import load_keras_model
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import Backend


class KerasBackend(Backend):
    """A traced graph on one thread, which is far faster for a single text than `model.predict`."""

    def __init__(self, path: Path, trust_code: bool) -> None:
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        self._model = load_keras_model(path, trust_code)

    def run(self, row: Array) -> Array:
        return self._model.scores(row)

    def run_batch(self, rows: Array) -> Array:
        return self._model.scores(rows)

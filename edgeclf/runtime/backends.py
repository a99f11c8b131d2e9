"""The inference libraries behind one interface: int32 ids in, probabilities out."""

import threading
from abc import ABC, abstractmethod
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError, install_line

BATCH = 32


class Backend(ABC):
    @abstractmethod
    def run(self, row: Array) -> Array:
        """Scores `[1, labels]` for ids `[1, length]`."""

    def run_batch(self, rows: Array) -> Array:
        """Scores `[n, labels]` for ids `[n, length]`, n >= 1."""
        return np.concatenate([self.run(row) for row in rows[:, None]])


class TFLiteBackend(Backend):
    def __init__(self, model: bytes, library: str, threads: int) -> None:
        if library == "tflite_runtime" and not np.__version__.startswith("1."):
            raise EdgeclfError(
                f'tflite-runtime cannot use NumPy {np.__version__}. Run: pip install "numpy<2"'
            )
        module = import_module(f"{library}.interpreter")
        self._interpreter = module.Interpreter(model_content=model, num_threads=threads)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._output = self._interpreter.get_output_details()[0]["index"]
        self._lock = threading.Lock()  # an interpreter has one set of buffers

    def run(self, row: Array) -> Array:
        interpreter = self._interpreter
        with self._lock:
            interpreter.set_tensor(self._input, row)
            interpreter.invoke()
            scores: Array = interpreter.get_tensor(self._output)
        return scores


class OnnxBackend(Backend):
    def __init__(self, model: bytes, library: str, threads: int) -> None:
        runtime = import_module(library)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        self._session = runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name
        self._outputs = [self._session.get_outputs()[0].name]

    def run(self, row: Array) -> Array:
        scores: Array = self._session.run(self._outputs, {self._input: row})[0]
        return scores

    def run_batch(self, rows: Array) -> Array:
        # A batch runs as many steps as its longest text, so texts of similar length go together.
        order = np.argsort(np.count_nonzero(rows, axis=1), kind="stable")
        scores = np.concatenate([self.run(rows[order[at : at + BATCH]]) for at in range(0, len(rows), BATCH)])
        return scores[np.argsort(order)]


# For each format: its class, and the libraries that run it with the extra that installs each.
_BACKENDS: dict[str, tuple[type[TFLiteBackend | OnnxBackend], dict[str, str]]] = {
    "tflite": (TFLiteBackend, {"ai_edge_litert": "litert", "tflite_runtime": "tflite-runtime"}),
    "onnx": (OnnxBackend, {"onnxruntime": "onnx"}),
}
FORMATS = tuple(_BACKENDS)


def installed_library(format: str) -> str | None:
    return next((library for library in _BACKENDS[format][1] if find_spec(library)), None)


def missing_runtime(*formats: str) -> EdgeclfError:
    extras = [extra for format in formats for extra in _BACKENDS[format][1].values()]
    lines = " or ".join(install_line(extra) for extra in extras)
    return EdgeclfError(f"No runtime for {' or '.join(formats)} files is installed. Run: {lines}")


def open_backend(format: str, model: bytes, threads: int = 1) -> Backend:
    library = installed_library(format)
    if library is None:
        raise missing_runtime(format)
    return _BACKENDS[format][0](model, library, threads)

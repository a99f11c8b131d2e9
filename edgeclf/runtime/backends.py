"""One interface to the inference libraries, from int32 token ids to probabilities."""

import os
import threading
from abc import ABC, abstractmethod
from importlib import import_module
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from typing import Any, ClassVar
from weakref import WeakSet

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.c_source import C_FORMAT
from edgeclf.runtime.errors import EdgeclfError, install_line

BATCH = 32  # texts per call, for an ONNX file that accepts batches


class Backend(ABC):
    """Anything that computes class probabilities from token ids."""

    @abstractmethod
    def run(self, row: Array) -> Array:
        """Return scores of shape `[1, labels]` for token ids of shape `[1, length]`."""

    def run_batch(self, rows: Array) -> Array:
        """Return scores of shape `[n, labels]` for token ids of shape `[n, length]`, where n >= 1."""
        return np.concatenate([self.run(row) for row in rows[:, None]])


class FileBackend(Backend):
    """A backend for a model file. It is thread-safe, uses one thread per call, and can be pickled."""

    format: str
    libraries: ClassVar[dict[str, str]]  # the libraries that run the format, each with its pip extra
    submodule = ""  # the part of the library to import
    shape: tuple[Any, Any]  # the sequence length and the number of labels; integers if the file fixes them
    _model: bytes

    def _recover_from_fork(self) -> None:
        """Abandon whatever other threads were using, since they do not exist in a forked child."""

    def __reduce__(self) -> tuple[Any, ...]:
        return open_backend, (self.format, self._model)


class TFLiteBackend(FileBackend):
    format, submodule = "tflite", ".interpreter"
    libraries: ClassVar = {"ai_edge_litert": "litert", "tflite_runtime": "tflite-runtime"}

    def __init__(self, model: bytes) -> None:
        self._model, self._class = model, import_runtime(self.format).Interpreter
        first = self._interpreter()
        model_input, output = first.get_input_details()[0], first.get_output_details()[0]
        self._input, self._output = model_input["index"], output["index"]
        self.shape = (int(model_input["shape"][-1]), int(output["shape"][-1]))
        # An interpreter has one set of buffers, so each concurrent thread gets its own, up to one per core.
        self._new_pool([first])
        _OPEN_BACKENDS.add(self)

    def _new_pool(self, interpreters: list[Any]) -> None:
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for interpreter in interpreters:
            self._idle.put(interpreter)
        self._unused_slots = iter(range(len(interpreters) + 1, max(os.cpu_count() or 1, 2) + 1))

    def _recover_from_fork(self) -> None:
        self._new_pool([self._idle.get_nowait() for _ in range(self._idle.qsize())])

    def _interpreter(self) -> Any:
        interpreter = self._class(model_content=self._model, num_threads=1)
        interpreter.allocate_tensors()
        return interpreter

    def run(self, row: Array) -> Array:
        try:
            interpreter = self._idle.get_nowait()
        except Empty:
            interpreter = self._interpreter() if next(self._unused_slots, 0) else self._idle.get()
        try:
            interpreter.set_tensor(self._input, row)
            interpreter.invoke()
            scores: Array = interpreter.get_tensor(self._output)
        finally:
            self._idle.put(interpreter)
        return scores


class OnnxBackend(FileBackend):
    format = "onnx"
    libraries: ClassVar = {"onnxruntime": "onnx"}

    def __init__(self, model: bytes) -> None:
        self._model, self._runtime = model, import_runtime(self.format)
        self._session = self._open()
        self._abandoned: list[Any] = []
        model_input, output = self._session.get_inputs()[0], self._session.get_outputs()[0]
        self._input, self._outputs = model_input.name, [output.name]
        self.shape = (model_input.shape[-1], output.shape[-1] if output.shape else None)
        self._batch = 1 if model_input.shape[0] == 1 else BATCH
        _OPEN_BACKENDS.add(self)

    def _open(self) -> Any:
        options = self._runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        providers = ["CPUExecutionProvider"]
        self._session = self._runtime.InferenceSession(self._model, options, providers=providers)
        return self._session

    def _recover_from_fork(self) -> None:
        self._abandoned.append(self._session)  # its locks may be held, so even freeing it could hang
        self._session = None

    def run(self, row: Array) -> Array:
        scores: Array = (self._session or self._open()).run(self._outputs, {self._input: row})[0]
        return scores

    def run_batch(self, rows: Array) -> Array:
        # A batch runs as many time steps as its longest text has, so batch texts of similar length.
        order, size = np.argsort(np.count_nonzero(rows, axis=1), kind="stable"), self._batch
        scores = np.concatenate([self.run(rows[order[at : at + size]]) for at in range(0, len(rows), size)])
        return np.asarray(scores[np.argsort(order)])


_OPEN_BACKENDS: "WeakSet[FileBackend]" = WeakSet()
_threads_at_fork = 1


def _count_threads() -> None:
    global _threads_at_fork
    _threads_at_fork = threading.active_count()


def _recover_all() -> None:
    for backend in _OPEN_BACKENDS if _threads_at_fork > 1 else ():
        backend._recover_from_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_count_threads, after_in_child=_recover_all)

_BACKENDS: dict[str, type[TFLiteBackend | OnnxBackend]] = {
    backend.format: backend for backend in (TFLiteBackend, OnnxBackend)
}
FORMATS = tuple(_BACKENDS)  # those that an inference library runs as data
ALL_FORMATS = (*FORMATS, C_FORMAT)


def installed_library(format: str) -> str | None:
    """Return the name of an installed library that runs this format, or None."""
    return next((library for library in _BACKENDS[format].libraries if find_spec(library)), None)


def missing_runtime(*formats: str) -> EdgeclfError:
    """Return the error for formats that no installed library can run."""
    extras = [extra for format in formats for extra in _BACKENDS[format].libraries.values()]
    lines = " or ".join(install_line(extra) for extra in extras)
    return EdgeclfError(f"No runtime for {' or '.join(formats)} files is installed. Run: {lines}")


def import_runtime(format: str) -> Any:
    """Import and return the module that runs this format."""
    library = installed_library(format)
    if library is None:
        raise missing_runtime(format)
    if library == "tflite_runtime" and not np.__version__.startswith("1."):
        raise EdgeclfError(f'tflite-runtime cannot use NumPy {np.__version__}. Run: pip install "numpy<2"')
    return import_module(library + _BACKENDS[format].submodule)


def open_backend(format: str, model: bytes) -> FileBackend:
    """Return a backend that runs the bytes of a model file. For C, this compiles and runs its code."""
    if format == C_FORMAT:
        from edgeclf.runtime.c_backend import CBackend  # imported late, to keep start-up fast

        return CBackend(model)
    return _BACKENDS[format](model)

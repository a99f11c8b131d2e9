"""The inference libraries behind one interface: int32 ids in, probabilities out."""

import os
import threading
from abc import ABC, abstractmethod
from importlib import import_module
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakSet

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


class FileBackend(Backend):
    """Each call takes one thread, and threads may call at once. It pickles as its model's bytes."""

    format: str
    shape: tuple[Any, Any]  # ids in and scores out, as integers where the file declares them

    def __init__(self, model: bytes, library: str) -> None:
        self._model = model

    @abstractmethod
    def _recover_from_fork(self) -> None:
        """Give up what other threads were using: in a forked child, they never return it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return open_backend, (self.format, self._model)


class TFLiteBackend(FileBackend):
    format = "tflite"

    def __init__(self, model: bytes, library: str) -> None:
        super().__init__(model, library)
        if library == "tflite_runtime" and not np.__version__.startswith("1."):
            raise EdgeclfError(
                f'tflite-runtime cannot use NumPy {np.__version__}. Run: pip install "numpy<2"'
            )
        self._class = import_module(f"{library}.interpreter").Interpreter
        first = self._interpreter()
        given, result = first.get_input_details()[0], first.get_output_details()[0]
        self._input, self._output = given["index"], result["index"]
        self.shape = (int(given["shape"][-1]), int(result["shape"][-1]))
        # An interpreter has one set of buffers, so threads that meet get one each, up to one a core.
        self._new_pool([first])
        _OPEN.add(self)

    def _new_pool(self, interpreters: list[Any]) -> None:
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for interpreter in interpreters:
            self._idle.put(interpreter)
        self._allowed = iter(range(len(interpreters) + 1, max(os.cpu_count() or 1, 2) + 1))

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
            interpreter = self._interpreter() if next(self._allowed, 0) else self._idle.get()
        try:
            interpreter.set_tensor(self._input, row)
            interpreter.invoke()
            scores: Array = interpreter.get_tensor(self._output)
        finally:
            self._idle.put(interpreter)
        return scores


class OnnxBackend(FileBackend):
    format = "onnx"

    def __init__(self, model: bytes, library: str) -> None:
        super().__init__(model, library)
        self._runtime = import_module(library)
        self._session = self._open()
        self._abandoned: list[Any] = []
        given, result = self._session.get_inputs()[0], self._session.get_outputs()[0]
        self._input, self._outputs = given.name, [result.name]
        self.shape = (given.shape[-1], result.shape[-1] if result.shape else None)
        self._batch = 1 if given.shape[0] == 1 else BATCH
        _OPEN.add(self)

    def _open(self) -> Any:
        options = self._runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = self._runtime.InferenceSession(
            self._model, options, providers=["CPUExecutionProvider"]
        )
        return self._session

    def _recover_from_fork(self) -> None:
        self._abandoned.append(self._session)  # its locks may be held, so even freeing it could hang
        self._session = None

    def run(self, row: Array) -> Array:
        scores: Array = (self._session or self._open()).run(self._outputs, {self._input: row})[0]
        return scores

    def run_batch(self, rows: Array) -> Array:
        # A batch runs as many steps as its longest text, so texts of similar length go together.
        order, size = np.argsort(np.count_nonzero(rows, axis=1), kind="stable"), self._batch
        scores = np.concatenate([self.run(rows[order[at : at + size]]) for at in range(0, len(rows), size)])
        return scores[np.argsort(order)]


_OPEN: "WeakSet[FileBackend]" = WeakSet()
_threads_at_fork = 1


def _count_threads() -> None:
    global _threads_at_fork
    _threads_at_fork = threading.active_count()


def _recover_all() -> None:
    for backend in _OPEN if _threads_at_fork > 1 else ():
        backend._recover_from_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_count_threads, after_in_child=_recover_all)

# For each format: its class, and the libraries that run it with the extra that installs each.
_BACKENDS: dict[str, tuple[type[FileBackend], dict[str, str]]] = {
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


def open_backend(format: str, model: bytes) -> FileBackend:
    library = installed_library(format)
    if library is None:
        raise missing_runtime(format)
    return _BACKENDS[format][0](model, library)

"""The worker runs one variant in its own process, so that load time and memory are measured in isolation.

It answers each JSON line on stdin with one on stdout. Except for Keras and GPU variants, it needs only the
dependencies of edgeclf's runtime.
"""

import base64
import json
import os
import re
import sys
from collections.abc import Callable
from ctypes import CDLL
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from edgeclf.metrics.timing import count_calls, time_calls
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import Backend, import_runtime, open_backend
from edgeclf.runtime.bundle import Bundle, parts_of
from edgeclf.runtime.c_backend import CBackend
from edgeclf.runtime.c_source import C_FORMAT
from edgeclf.runtime.classifier import classifier_class
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.result import Result
from edgeclf.runtime.tokenizer import Tokenizer

Input = str | list[int]  # a text, or its token ids
Answer = dict[str, Any]

_GPU_BATCHES, _GPU_CALLS, _GPU_SECONDS = (1, 32, 512), 20, 3.0
_LONG_TEXT = 2000  # characters


def _packed(scores: Any) -> str:
    """Return rows of scores as text. With many labels, JSON numbers would take far more time and memory."""
    return base64.b64encode(np.asarray(scores, "<f4").tobytes()).decode()


def unpacked(scores: str, outputs: int) -> Array:
    return np.frombuffer(base64.b64decode(scores), "<f4").reshape(-1, outputs)


def _scores(results: list[Result]) -> str:
    return _packed([list(result.scores.values()) for result in results])


def _pin_to_one_core() -> None:
    """Pin this process to the second core, if there is one, because the first handles interrupts.

    Every variant uses the same core, since cores differ in their load.
    """
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2][-1:])


def _c_backend(content: bytes, library: str | None) -> Backend:
    return CBackend(content, CDLL(library) if library else None)


def _loader(
    format: str, file: str, on_gpu: bool, library: str | None = None, **options: Any
) -> Callable[[Bundle], tuple[Backend, str]]:
    """Import the variant's library, and return a function that loads the backend and names that library.

    `library` is the shared library of a C variant, if it was compiled on another machine.
    """
    if format == C_FORMAT:
        return lambda bundle: (_c_backend(bundle.read_model(file), library), C_FORMAT)
    if format == "keras" and on_gpu:
        from edgeclf.bench.keras_gpu import open_keras

        return lambda bundle: open_keras(bundle, **options)
    if format == "keras":
        from edgeclf.bench.keras_backend import KerasBackend

        return lambda bundle: (KerasBackend(bundle, **options), "keras")
    runtime = import_runtime(format).__name__.partition(".")[0]
    if on_gpu:
        from edgeclf.bench.gpu import CudaBackend

        return lambda bundle: (CudaBackend(bundle.read(file), bundle.text.length), runtime)
    return lambda bundle: (open_backend(format, bundle.read(file)), runtime)


class Worker:
    """The operations that bench calls by name. Their arguments and results must be valid JSON."""

    def load(self, folder: str, format: str, file: str, place: str, full: Input, **options: Any) -> Answer:
        """Load the variant, and warm it up on `full`, the full-length text.

        The load time includes the first prediction, but not importing the library or compiling C.
        """
        if place in ("local", "remote"):
            _pin_to_one_core()
        load_backend = _loader(format, file, place == "gpu", **options)
        if format == C_FORMAT:
            load_backend(Bundle(folder))  # fills the cache
        start = perf_counter()
        bundle = Bundle(folder)
        self._backend, library = load_backend(bundle)
        self._classifier = classifier_class(bundle, format)(bundle, self._backend)
        self._classifier.predict_ids([min(1, bundle.id_count - 1)])
        seconds = perf_counter() - start
        self._pad, self._full_text = Tokenizer(bundle.text, {}).pad_or_truncate, full
        self._predict = getattr(self._classifier, "predict" if isinstance(full, str) else "predict_ids")
        self._measure = count_calls if place == "emulated" else time_calls
        # The tokenizer builds its word table on the second long text, which must not be a timed one.
        long = f"{full} " * (_LONG_TEXT // (len(full) + 1) + 1) if isinstance(full, str) else full
        for text in (long, long, full):
            self._predict(text)
        runtime = "compiled C" if format == C_FORMAT else f"{library} {import_module(library).__version__}"
        return {"seconds": seconds, "runtime": runtime, "on_gpu": place == "gpu"}

    def singles(self, texts: list[Input], full_calls: int, seconds: float) -> Answer:
        """Measure one text per call, both with tokenizing ("predict") and for the model only ("model").

        The "full" timings repeat the full-length text. Each of the four timings stops after `seconds`.
        """
        measure, run, full = self._measure, self._backend.run, [self._full_text] * full_calls
        costs, results = measure(self._predict, texts, seconds)
        return {
            "predict": costs,
            "model": measure(run, list(map(self._row, texts)), seconds)[0],
            "full_predict": measure(self._predict, full, seconds)[0],
            "full_model": measure(run, list(map(self._row, full)), seconds)[0],
            "scores": _scores(results),
        }

    def _row(self, text: Input) -> Array:
        return self._classifier.encode(text)[None] if isinstance(text, str) else self._pad(np.array(text))

    def batch(self, texts: list[Any]) -> Answer:
        """Classify the texts in one batch, and return the time and the scores."""
        start = perf_counter()
        if not isinstance(texts[0], str):
            scores = self._backend.run_batch(np.concatenate(list(map(self._row, texts))))
            return {"seconds": perf_counter() - start, "scores": _packed(scores)}
        results = self._classifier.predict_batch(texts)
        return {"seconds": perf_counter() - start, "scores": _scores(results)}

    def on_gpu(self, texts: list[Input]) -> Answer:
        """Measure the throughput of the model only at several batch sizes."""
        from edgeclf.bench.gpu import gpu_name

        rows, rates = np.concatenate(list(map(self._row, texts))), {}
        for size in _GPU_BATCHES:
            batch = np.resize(rows, (size, rows.shape[1]))
            seconds, _ = time_calls(self._backend.run_batch, [batch] * _GPU_CALLS, _GPU_SECONDS)
            rates[str(size)] = size / float(np.median(seconds))
        share = getattr(self._backend, "cpu_node_percent", None)
        return {"name": gpu_name() or "a GPU", "cpu_node_percent": share, "ids_per_second": rates}

    def count_file(self, file: str, rows: list[list[int]], library: str | None = None) -> Answer:
        """Count the instructions that a model file, from any converter, needs for each row of token ids."""
        content, ids = b"".join(Path(part).read_bytes() for part in parts_of(file)), np.array(rows, np.int32)
        run = (_c_backend(content, library) if library else open_backend(Path(file).suffix[1:], content)).run
        run(ids[:1])
        return {"instructions": count_calls(run, list(ids[:, None]))[0]}

    def memory(self) -> Answer:
        """Return the peak resident memory of this process in bytes, or None except on Linux."""
        # getrusage would be wrong here: on Linux, its peak starts at that of the parent process.
        status = Path("/proc/self/status")
        peak = re.search(r"VmHWM:\s*(\d+) kB", status.read_text()) if status.exists() else None
        return {"peak": peak and int(peak[1]) * 1024}


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints must not mix with the answers
    worker = Worker()
    for line in sys.stdin:
        method, arguments = json.loads(line)
        try:
            answer = getattr(worker, method)(**arguments)
        except EdgeclfError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    _serve()

"""One variant of a bundle in a process of its own, so that its load time and memory are its alone.

It answers one JSON line for each that it reads. Only Keras and the GPU need more than the runtime.
"""

import json
import os
import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from edgeclf.metrics.timing import count_calls, time_calls
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import Backend, import_runtime, open_backend
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.classifier import Classifier
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.result import Result
from edgeclf.runtime.tokenizer import Tokenizer

Input = str | list[int]  # a text, or its ids

_GPU_BATCHES, _GPU_CALLS, _GPU_SECONDS = (1, 32, 512), 20, 3.0


def _scores(results: list[Result]) -> list[list[float]]:
    return [list(result.scores.values()) for result in results]


def _stay_on_one_core() -> None:
    """The same for every variant, since cores differ in their load. The first one takes interrupts."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2][-1:])


def _opener(format: str, file: str, on_gpu: bool, **consent: Any) -> Callable[[Bundle], tuple[Backend, str]]:
    """From a bundle to the backend and its library's name. The imports are done by then."""
    if format == "keras" and on_gpu:
        from edgeclf.bench.keras_gpu import open_keras

        return lambda bundle: open_keras(bundle, **consent)
    if format == "keras":
        from edgeclf.bench.keras_backend import KerasBackend

        return lambda bundle: (KerasBackend(bundle, **consent), "keras")
    library = import_runtime(format).__name__.partition(".")[0]
    if on_gpu:
        from edgeclf.bench.gpu import CudaBackend

        return lambda bundle: (CudaBackend(bundle.read(file), bundle.text.length), library)
    return lambda bundle: (open_backend(format, bundle.read(file)), library)


class Worker:
    def load(
        self, folder: str, format: str, file: str, place: str, full_text: Input, **consent: Any
    ) -> dict[str, Any]:
        """The load time leaves out importing the library, and includes the first answer."""
        if place in ("local", "remote"):
            _stay_on_one_core()
        open_variant = _opener(format, file, place == "gpu", **consent)
        start = perf_counter()
        bundle = Bundle(folder)
        self._backend, library = open_variant(bundle)
        self._classifier = Classifier(bundle, self._backend)
        self._classifier.predict_ids([])
        seconds = perf_counter() - start
        self._fit, self._full_text = Tokenizer(bundle.text, {}).pad_or_truncate, full_text
        self._predict: Any = getattr(
            self._classifier, "predict" if isinstance(full_text, str) else "predict_ids"
        )
        self._measure = count_calls if place == "emulated" else time_calls
        for _ in range(2):  # the tokenizer builds a table for its second long text
            self._predict(full_text)
        return {
            "seconds": seconds,
            "runtime": f"{library} {import_module(library).__version__}",
            "on_gpu": place == "gpu",
        }

    def singles(self, texts: list[Input], full_calls: int, seconds: float) -> dict[str, Any]:
        """One text a call. Each of the four timings stops after `seconds`."""
        measure, run, full = self._measure, self._backend.run, [self._full_text] * full_calls
        text_in, results = measure(self._predict, texts, seconds)
        return {
            "text_in": text_in,
            "ids_in": measure(run, list(map(self._row, texts)), seconds)[0],
            "full_text_in": measure(self._predict, full, seconds)[0],
            "full_ids_in": measure(run, list(map(self._row, full)), seconds)[0],
            "scores": _scores(results),
        }

    def _row(self, text: Input) -> Array:
        return self._classifier.encode(text)[None] if isinstance(text, str) else self._fit(np.array(text))

    def batch(self, texts: list[Any]) -> dict[str, Any]:
        start = perf_counter()
        if not isinstance(texts[0], str):
            scores = self._backend.run_batch(np.concatenate(list(map(self._row, texts))))
            return {"seconds": perf_counter() - start, "scores": scores.tolist()}
        results = self._classifier.predict_batch(texts)
        return {"seconds": perf_counter() - start, "scores": _scores(results)}

    def on_gpu(self, texts: list[Input]) -> dict[str, Any]:
        from edgeclf.bench.gpu import gpu_name

        rows, rates = np.concatenate(list(map(self._row, texts))), {}
        for size in _GPU_BATCHES:
            batch = np.resize(rows, (size, rows.shape[1]))
            rates[str(size)] = size / float(
                np.median(time_calls(self._backend.run_batch, [batch] * _GPU_CALLS, _GPU_SECONDS)[0])
            )
        share = getattr(self._backend, "cpu_node_percent", None)
        return {"name": gpu_name() or "a GPU", "cpu_node_percent": share, "ids_per_second": rates}

    def count_file(self, file: str, rows: list[list[int]]) -> dict[str, Any]:
        """The instructions that any model file takes for each row of ids."""
        run, ids = open_backend(Path(file).suffix[1:], Path(file).read_bytes()).run, np.array(rows, np.int32)
        run(ids[:1])
        return {"instructions": count_calls(run, list(ids[:, None]))[0]}

    def memory(self) -> dict[str, Any]:
        # Not getrusage: on Linux its peak starts at that of the parent process.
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

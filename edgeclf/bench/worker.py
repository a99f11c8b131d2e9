"""One variant of a bundle in a process of its own, so that its load time and memory are its alone.

It answers one JSON line for each that it reads. Only the Keras variant imports more than the runtime.
"""

import json
import os
import re
import sys
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from edgeclf.bench.timing import time_calls
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import Backend, installed_library, missing_runtime, open_backend
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.classifier import Classifier, Result
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import Tokenizer

Input = str | list[int]  # a text, or its ids

_FULL_LENGTH_CALLS = 10


def _scores(results: list[Result]) -> list[list[float]]:
    return [list(result.scores.values()) for result in results]


class Worker:
    def load(
        self, folder: str, format: str, file: str, trust_code: bool, custom_objects: list[str]
    ) -> dict[str, Any]:
        """The load time leaves out importing the library, and includes the first answer."""
        if format == "keras":
            from edgeclf.bench.keras_backend import KerasBackend

            library: str | None = "keras"
        else:
            library = installed_library(format)
        if library is None:
            raise missing_runtime(format)
        version = import_module(library).__version__
        if format == "tflite":
            import_module(f"{library}.interpreter")
        start = perf_counter()
        bundle = Bundle(folder)
        self._backend: Backend = (
            KerasBackend(bundle, trust_code, custom_objects)
            if format == "keras"
            else open_backend(format, bundle.read(file))
        )
        self._classifier = Classifier(bundle, self._backend)
        self._fit = Tokenizer(bundle.text, {}).fit
        self._classifier.predict_ids([])
        return {"seconds": perf_counter() - start, "runtime": f"{library} {version}"}

    def singles(self, texts: list[Input], full_text: Input, seconds: float) -> dict[str, Any]:
        """One text a call. Each of the four timings stops after `seconds`."""
        classifier, run = self._classifier, self._backend.run
        predict: Any = classifier.predict if isinstance(full_text, str) else classifier.predict_ids
        text_in, results = time_calls(predict, texts, seconds)
        full = [full_text] * _FULL_LENGTH_CALLS
        rows, full_rows = (list(map(self._row, each)) for each in (texts, full))
        return {
            "text_in": text_in,
            "ids_in": time_calls(run, rows, seconds)[0],
            "full_text_in": time_calls(predict, full, seconds)[0],
            "full_ids_in": time_calls(run, full_rows, seconds)[0],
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

"""The classifier that an app uses to run a bundle."""

import os
from collections.abc import Iterable, Sequence
from itertools import islice, repeat
from typing import Any

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import Backend, installed_library, missing_runtime, open_backend
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.c_source import C_FORMAT
from edgeclf.runtime.errors import EdgeclfError, root_cause
from edgeclf.runtime.result import Result
from edgeclf.runtime.threads import Threads
from edgeclf.runtime.tokenizer import Tokenizer

# Tokenizing this many texts at a time bounds the memory, and is still enough to batch them by length.
_TEXTS_AT_ONCE = 1024


class Classifier:
    """Classifies texts with a bundle's tokenizer and model. Create one with `Classifier.load`."""

    def __init__(self, bundle: Bundle, backend: Backend, threads: int = 1) -> None:
        self._bundle, self._threads = bundle, Threads(threads)
        self.labels, self.task = bundle.labels, bundle.rule.task.value
        self._result = bundle.rule.result
        self._tokenizer = self._load_tokenizer()
        self._backend = backend

    def _load_tokenizer(self) -> Tokenizer:
        return self._bundle.tokenizer()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._bundle, self._backend, self._threads.count)

    @classmethod
    def load(cls, path: str | os.PathLike[str], backend: str | None = None, threads: int = 1) -> "Classifier":
        """Open a bundle with `backend`, or else with the first installed backend that its manifest lists.

        The backend "c" compiles and runs the bundle's code, so it is used only when you name it.
        `threads` is the maximum number of threads for `predict_batch`, which uses one for a quick model.
        """
        bundle = Bundle(path)
        if backend is None:
            backend = _installed_format(bundle)
        elif backend not in bundle.formats:
            raise EdgeclfError(f"{path} has no {backend!r} model. It has: {', '.join(bundle.formats)}.")
        if threads < 1:
            raise EdgeclfError(f"threads must be at least 1, not {threads}.")
        content = bundle.read_model(bundle.model_file(backend))
        try:
            opened = open_backend(backend, content)
        except EdgeclfError:
            raise
        except Exception as error:  # the runtimes' errors share no base class
            library = "ctypes" if backend == C_FORMAT else installed_library(backend)
            file = bundle.folder / bundle.model_file(backend)
            raise EdgeclfError(f"{library} cannot open {file}: {root_cause(error)}") from None
        for declared, size in zip(opened.shape, (bundle.text.length, len(bundle.labels)), strict=True):
            if isinstance(declared, int) and declared != size:
                raise bundle.damaged("its sequence length or number of labels does not match the model")
        return (classifier_class(bundle, backend) if cls is Classifier else cls)(bundle, opened, threads)

    def encode(self, text: str) -> Array:
        """Return the int32 token ids that the model gets for `text`, padded or truncated to its length."""
        ids: Array = self._tokenizer.row(text)[0].copy()
        return ids

    def predict(self, text: str) -> Result:
        """Classify one text."""
        ids, truncated, unknown = self._tokenizer.read(text)
        return self._result(self.labels, self._backend.run(self._tokenizer.as_rows(ids)), truncated, unknown)

    def predict_batch(self, texts: Iterable[str]) -> list[Result]:
        """Classify many texts, and return one result per text, in order."""
        if isinstance(texts, str):
            raise EdgeclfError("predict_batch needs a list of texts. For one text, call predict.")
        results: list[Result] = []
        remaining = iter(texts)
        while batch := list(islice(remaining, _TEXTS_AT_ONCE * self._threads.count)):
            results += self._predict_all(batch)
        return results

    def _predict_all(self, texts: list[str]) -> Iterable[Result]:
        ids, truncated, unknown = zip(*map(self._tokenizer.read, texts), strict=True)
        rows = self._tokenizer.as_rows(b"".join(ids), len(ids))
        scores = self._threads.map(self._run_batch, rows)
        return map(self._result, repeat(self.labels), scores, truncated, unknown)

    def _run_batch(self, rows: Array) -> Any:
        return self._backend.run_batch(np.ascontiguousarray(rows))

    def predict_ids(self, ids: "Sequence[int] | Array") -> Result:
        """Classify one text's token ids, after padding or truncating them as the bundle specifies."""
        try:
            array = np.asarray(ids)
        except ValueError:
            raise EdgeclfError("predict_ids needs one row of integers, not several rows.") from None
        if array.ndim == 2 and len(array) == 1:
            array = array[0]
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            shape = list(array.shape)
            raise EdgeclfError(f"predict_ids needs one row of integers, not {array.dtype} of shape {shape}.")
        if array.size and (array.min() < 0 or array.max() >= self._bundle.id_count):
            raise EdgeclfError(
                f"This model accepts token ids from 0 to {self._bundle.id_count - 1}, "
                f"but the given ids range from {array.min()} to {array.max()}."
            )
        row, spec = self._tokenizer.pad_or_truncate(array), self._bundle.text
        truncated = len(array) > spec.length and np.count_nonzero(row) < np.count_nonzero(array)
        unknown = {0, spec.unknown_id, spec.start_id}.issuperset(row[0].tolist())
        return self._result(self.labels, self._backend.run(row), bool(truncated), unknown)


def _installed_format(bundle: Bundle) -> str:
    """Return the first format of the bundle that an installed library runs. It is never C."""
    if not (formats := bundle.manifest.backends):
        raise EdgeclfError(
            f"{bundle.folder} has only C, which is code that would be compiled and run. "
            'If you trust the bundle, pass backend="c", or --backend c.'
        )
    if found := next(filter(installed_library, formats), None):
        return found
    raise missing_runtime(*formats)


def classifier_class(bundle: Bundle, format: str) -> type[Classifier]:
    """Return the class that classifies texts with a backend of this format."""
    if format != C_FORMAT or bundle.text.split == "none":
        return Classifier
    from edgeclf.runtime.c_classifier import CClassifier  # imported late, since it imports this module

    return CClassifier

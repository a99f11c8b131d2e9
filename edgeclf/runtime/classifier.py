"""Text in, label out."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import Backend, installed_library, missing_runtime, open_backend
from edgeclf.runtime.bundle import Bundle, model_file
from edgeclf.runtime.errors import EdgeclfError

# Texts tokenized at a time: bounds the memory for ids, and is enough to group texts by length.
_TEXTS_AT_ONCE = 1024


@dataclass(slots=True)
class Result:
    label: str
    score: float
    scores: dict[str, float]


class Classifier:
    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        self.labels = bundle.labels
        self._no_scores = dict.fromkeys(bundle.labels, 0.0)
        self._id_count = bundle.id_count
        self._tokenizer = bundle.tokenizer()
        self._backend = backend

    @classmethod
    def load(cls, path: str | os.PathLike[str], backend: str | None = None, threads: int = 1) -> "Classifier":
        """Open a bundle with `backend`, or with the installed one that its manifest prefers."""
        bundle = Bundle(path)
        if backend is None:
            backend = next(filter(installed_library, bundle.formats), None)
            if backend is None:
                raise missing_runtime(*bundle.formats)
        elif backend not in bundle.formats:
            raise EdgeclfError(f"{path} has no {backend!r} model. It has: {', '.join(bundle.formats)}.")
        if threads < 1:
            raise EdgeclfError(f"threads must be at least 1, not {threads}.")
        return cls(bundle, open_backend(backend, bundle.read(model_file(backend)), threads))

    def encode(self, text: str) -> Array:
        """The ids that the model sees: int32, of its fixed length."""
        ids: Array = self._tokenizer.row(text)[0].copy()
        return ids

    def predict(self, text: str) -> Result:
        return self._result(self._backend.run(self._tokenizer.row(text)))

    def predict_batch(self, texts: Iterable[str]) -> list[Result]:
        """One result a text, in order."""
        if isinstance(texts, str):
            raise EdgeclfError("predict_batch takes a list of texts. For one text, call predict.")
        results: list[Result] = []
        remaining = iter(texts)
        while batch := list(islice(remaining, _TEXTS_AT_ONCE)):
            results += map(self._result, self._backend.run_batch(self._tokenizer.rows(batch)))
        return results

    def predict_ids(self, ids: "Sequence[int] | Array") -> Result:
        """Classify one text's ids, cut or padded to the fixed length as the bundle says."""
        try:
            array = np.asarray(ids)
        except ValueError:
            raise EdgeclfError("predict_ids takes one row of integers, not several rows.") from None
        if array.ndim == 2 and len(array) == 1:
            array = array[0]
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise EdgeclfError(
                f"predict_ids takes one row of integers, not {array.dtype} {list(array.shape)}."
            )
        if array.size and (array.min() < 0 or array.max() >= self._id_count):
            raise EdgeclfError(
                f"This model takes ids from 0 to {self._id_count - 1}; got {array.min()} to {array.max()}."
            )
        return self._result(self._backend.run(self._tokenizer.fit(array)))

    def _result(self, row: Array) -> Result:
        """From one text's scores, with or without a batch axis."""
        scores = self._no_scores.copy()  # quicker than growing a new dictionary
        scores.update(zip(self.labels, row.ravel().tolist()))  # noqa: B905
        label = self.labels[row.argmax()]
        return Result(label, scores[label], scores)

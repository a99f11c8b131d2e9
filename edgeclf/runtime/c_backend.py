"""Calls the compiled C through ctypes, with token ids or with a text."""

import ctypes
from ctypes import CDLL, byref, c_size_t
from typing import Any

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import FileBackend
from edgeclf.runtime.c_compiler import load_library
from edgeclf.runtime.c_source import C_FORMAT, CSource
from edgeclf.runtime.errors import EdgeclfError

_SCORES_OFFSET = 8  # in model_result, the label and its score come first, and two flags follow the scores


class CBackend(FileBackend):
    """A call takes about a microsecond here, so it converts no arguments that it can prepare."""

    format = C_FORMAT

    def __init__(self, model: bytes, library: CDLL | None = None) -> None:
        self._model, files = model, CSource.split(model)
        self.shape = (files.macro("LENGTH"), files.macro("LABEL_COUNT"))
        self._workspace_bytes = files.macro("WORKSPACE_BYTES")
        self._length, self._row_bytes = c_size_t.from_param(self.shape[0]), 4 * self.shape[0]
        self._name, self._library = files.name, library or load_library(model)
        self._predict, self._predict_ids, self._self_check = (
            self._library[f"{files.name}_{each}"] for each in ("predict", "predict_ids", "self_check")
        )
        # Each concurrent call takes its own memory from this list. No lock is needed, so a fork is safe.
        self._idle: list[tuple[Any, ...]] = []

    def _new_memory(self) -> tuple[Any, ...]:
        """Return pointers to a workspace and a result, and views of the scores, the flags and the ids."""
        length, labels = self.shape
        flags_offset = _SCORES_OFFSET + 4 * labels
        workspace, result = (bytearray(size) for size in (self._workspace_bytes, flags_offset + 4))
        pointers = (byref(ctypes.c_char.from_buffer(each)) for each in (workspace, result))
        scores = np.ndarray((1, labels), np.float32, result, _SCORES_OFFSET)
        return *pointers, scores, memoryview(result)[flags_offset:], np.ndarray(length, np.int32, workspace)

    def run(self, row: Array) -> Array:
        try:
            memory = self._idle.pop()
        except IndexError:
            memory = self._new_memory()
        ids = row.tobytes()
        if len(ids) != self._row_bytes or self._predict_ids(memory[0], ids, self._length, memory[1]):
            raise EdgeclfError(f"The model needs {self.shape[0]} int32 token ids within its vocabulary.")
        scores: Array = memory[2].copy()
        self._idle.append(memory)
        return scores

    def classify(self, utf8: bytes) -> tuple[Array, bool, bool]:
        """Return a text's scores, whether it was truncated, and whether none of its words is known."""
        try:
            memory = self._idle.pop()
        except IndexError:
            memory = self._new_memory()
        self._predict(memory[0], utf8, c_size_t(len(utf8)), memory[1])
        answer = memory[2].copy(), memory[3][0] == 1, memory[3][1] == 1
        self._idle.append(memory)
        return answer

    def encode(self, utf8: bytes) -> Array:
        """Return the padded token ids that the C tokenizer gives for a text."""
        workspace, result, _, _, ids = self._new_memory()
        self._predict(workspace, utf8, c_size_t(len(utf8)), result)
        return np.array(ids)

    def answer(self, utf8: bytes) -> tuple[int, list[int]]:
        """Return the C's own decision for a text: its best label or -1, and all the labels that apply."""
        workspace, result, *_ = self._new_memory()
        self._predict(workspace, utf8, c_size_t(len(utf8)), result)
        has_label = self._library[f"{self._name}_has_label"]
        has_label.restype = ctypes.c_bool
        applying = [label for label in range(self.shape[1]) if has_label(result, label)]
        return ctypes.cast(result, ctypes.POINTER(ctypes.c_int))[0], applying

    def passes_self_check(self) -> bool:
        """Run the examples that are built into the C."""
        return not self._self_check(self._new_memory()[0])

"""Runs a stock file through its runtime's C API, from a C loop, so that its time includes no Python call.

The wheels of LiteRT and onnxruntime ship their C libraries but no headers, so ctypes sets up each call.
"""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable
from ctypes import CDLL, addressof, byref, c_char_p, c_size_t, c_void_p
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import OnnxBackend, open_backend

_LOOP = b"""
#include <string.h>
int run_rows(int (*run)(size_t, ...), size_t *a, char *input, const char *rows, size_t bytes, int count) {
    int status = 0;
    for (int row = 0; row < count; row++) {
        memcpy(input, rows + row * bytes, bytes);
        status |= run(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
    }
    return status;
}
"""
# Positions in onnxruntime's table of functions, which only grows from version to version.
_ORT_API = {
    "CreateEnv": 3,
    "CreateSessionFromArray": 8,
    "Run": 9,
    "CreateSessionOptions": 10,
    "SetIntraOpNumThreads": 24,
    "CreateTensorWithDataAsOrtValue": 49,
    "CreateCpuMemoryInfo": 69,
}
_ORT_API_VERSION, _ORT_LOG_ERRORS, _LITERT_CPU = 17, 3, 1
_ORT_TYPES, _LITERT_TYPES = {"int32": 6, "float32": 1}, {"int32": 2, "float32": 1}
_ALIGNMENT = 64

# A function, and its arguments. An argument that is a ctypes object is passed by its address.
Call = tuple[Any, list[Any]]


class RefusedError(Exception):
    """A runtime's C API does not take a file. LiteRT's refuses the fused LSTM, which has variables."""


@cache
def _run_rows() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        command = ["cc", "-O2", "-shared", "-fPIC", "-x", "c", "-", "-o", f"{folder}/loop.so"]
        subprocess.run(command, input=_LOOP, check=True)
        return CDLL(f"{folder}/loop.so").run_rows


def _created(function: Any, *arguments: Any) -> c_void_p:
    """Call a function that returns a status, and the new object in its last argument."""
    result = c_void_p()
    if function(*arguments, byref(result)):
        raise RefusedError
    return result


def _aligned_like(array: Array) -> Array:
    """Return an array that starts at a cache line and has room after its end, as XNNPACK needs."""
    memory = np.zeros(array.nbytes + 2 * _ALIGNMENT, np.uint8)
    return np.ndarray(array.shape, array.dtype, memory, -memory.ctypes.data % _ALIGNMENT)


def _memory(array: Array) -> tuple[c_void_p, c_size_t]:
    return c_void_p(array.ctypes.data), c_size_t(array.nbytes)


def _onnxruntime(model: bytes, ids: Array, scores: Array) -> Call:
    library = CDLL(str(next(Path(str(files("onnxruntime"))).glob("capi/libonnxruntime.so*"))))
    library.OrtGetApiBase.restype = table_type = ctypes.POINTER(c_void_p)
    table = ctypes.CFUNCTYPE(table_type)(library.OrtGetApiBase()[0])(_ORT_API_VERSION)
    api = {name: ctypes.CFUNCTYPE(c_void_p)(table[index]) for name, index in _ORT_API.items()}
    environment, options = (
        _created(api["CreateEnv"], _ORT_LOG_ERRORS, b""),
        _created(api["CreateSessionOptions"]),
    )
    api["SetIntraOpNumThreads"](options, 1)
    session = _created(api["CreateSessionFromArray"], environment, model, c_size_t(len(model)), options)
    on_cpu = _created(api["CreateCpuMemoryInfo"], 0, 0)

    def tensor(array: Array) -> c_void_p:
        description = (ctypes.c_int64 * 2)(*array.shape), c_size_t(2), _ORT_TYPES[array.dtype.name]
        return _created(api["CreateTensorWithDataAsOrtValue"], on_cpu, *_memory(array), *description)

    names = OnnxBackend(model)
    input_name, output_name = c_char_p(names._input.encode()), c_char_p(names._outputs[0].encode())
    return api["Run"], [session.value, 0, input_name, tensor(ids), 1, output_name, 1, tensor(scores)]


def _litert(model: bytes, ids: Array, scores: Array) -> Call:
    api = CDLL(str(files("ai_edge_litert") / "libLiteRt.so"))
    environment, options = _created(api.LiteRtCreateEnvironment, 0, None), _created(api.LiteRtCreateOptions)
    api.LiteRtSetOptionsHardwareAccelerators(options, _LITERT_CPU)
    loaded = _created(api.LiteRtCreateModelFromBuffer, environment, model, c_size_t(len(model)))
    compiled = _created(api.LiteRtCreateCompiledModel, environment, loaded, options)

    def tensor(array: Array) -> c_void_p:
        # A LiteRtRankedTensorType has the element type, the rank, eight dimensions and eight strides.
        description = (ctypes.c_int32 * 18)(_LITERT_TYPES[array.dtype.name], 2, *array.shape)
        return _created(api.LiteRtCreateTensorBufferFromHostMemory, description, *_memory(array), None)

    return api.LiteRtRunCompiledModel, [compiled.value, 0, 1, tensor(ids), 1, tensor(scores)]


def loop_in_c(file: Path, ids: Array) -> Callable[[Array], None]:
    """Return a function that runs a stock file on rows of ids. Its scores must be those from Python."""
    model, format = file.read_bytes(), file.suffix[1:]
    expected = open_backend(format, model).run(ids[:1])
    row, scores = _aligned_like(ids[:1]), _aligned_like(expected)
    run, arguments = {"onnx": _onnxruntime, "tflite": _litert}[format](model, row, scores)

    def loop(rows: Array, kept_alive: object = (model, scores)) -> None:
        words = (c_size_t * 8)(*(each if isinstance(each, int) else addressof(each) for each in arguments))
        if _run_rows()(run, words, _memory(row)[0], _memory(rows)[0], _memory(row)[1], len(rows)):
            raise RefusedError

    loop(ids[:1])
    np.testing.assert_allclose(scores, expected, atol=0.02)  # the two APIs may choose other int8 kernels
    return loop

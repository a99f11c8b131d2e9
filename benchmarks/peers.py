"""Runs the stock float32 ONNX file through two other compilers, OpenVINO and emx-onnx-cgen."""

import ctypes
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.models import BenchmarkModel
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import open_backend

Call = Callable[[Array], Array]

_SECONDS, _TOLERANCE = 120, 1e-3


def _openvino(file: Path, outputs: int) -> Call:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(file, "CPU", settings).create_infer_request()
    return lambda row: request.infer([row], share_outputs=True)[0]


def _emx(file: Path, outputs: int) -> Call:
    folder = file.with_name("emx")
    if not (library := folder / "net.so").exists():
        folder.mkdir(exist_ok=True)
        generate = [
            str(Path(sys.executable).with_name("emx-onnx-cgen")),
            "compile",
            str(file),
            "net.c",
            "--model-name",
            "net",
        ]
        build = ["cc", "-O3", "-march=native", "-ffast-math", "-fPIC", "-c", "net.c"]
        for command in (generate, build, ["cc", "-shared", "net.o", "-o", library.name, "-lm"]):
            subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=_SECONDS)
    compiled, scores = ctypes.CDLL(str(library)), np.zeros((1, outputs), np.float32)
    compiled.net_load(bytes(folder / "net.bin"))
    net, pointer = compiled.net, ctypes.byref(ctypes.c_char.from_buffer(scores.data))
    return lambda row: (net(row.tobytes(), pointer), scores.copy())[1]


PEERS = {"OpenVINO": _openvino, "emx-onnx-cgen": _emx}


def peer_calls(model: BenchmarkModel, ids: Array) -> dict[str, Call]:
    """Return a scoring function for each peer that takes the file and gives onnxruntime's scores."""
    files = [model.work / "stock" / f"{layers}-float.onnx" for layers in ("tfkeras", "keras")]
    file, rows, calls = next(filter(Path.exists, files)), ids[:5, None], {}
    expected = np.concatenate(list(map(open_backend("onnx", file.read_bytes()).run, rows)))
    for name, load in PEERS.items():
        with suppress(RuntimeError, subprocess.SubprocessError):  # it cannot convert or compile this model
            call = load(file, expected.shape[1])
            if np.allclose([call(row)[0].copy() for row in rows], expected, rtol=0, atol=_TOLERANCE):
                calls[name] = call
    return calls

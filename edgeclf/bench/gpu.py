"""Finds what can use a GPU, and runs ONNX files on onnxruntime's CUDA provider.

Each call returns host arrays, so its time includes waiting for the GPU.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import Backend
from edgeclf.runtime.errors import EdgeclfError, install_line, root_cause

GPU_FORMAT = "onnx"
CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_SEES_GPU = {
    "tensorflow": "tensorflow.config.list_physical_devices('GPU')",
    "jax": "jax.default_backend() == 'gpu'",
    "torch": "torch.cuda.is_available()",
}
_STARTS_CUDA = f"""
import onnxruntime, onnxruntime.datasets
getattr(onnxruntime, "preload_dlls", lambda: None)()
session = onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"), providers=["{CUDA}"])
assert "{CUDA}" in session.get_providers()
"""


def gpu_name() -> str | None:
    """Return the name of the first NVIDIA GPU, or None if nvidia-smi finds none."""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        result = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30)
        return result.stdout.partition("\n")[0]
    return None


def backend_with_gpu() -> str | None:
    """Return the name of the first Keras backend that sees a GPU, or None.

    Each is tried in a child process, because a framework that finds a GPU reserves most of its memory.
    """
    for name, condition in _SEES_GPU.items():
        if find_spec(name) and _succeeds(f"import {name}; assert {condition}"):
            return name
    return None


def cuda_provider_starts() -> bool:
    """Return whether onnxruntime can use a GPU. It lists the provider even without CUDA's libraries."""
    return _succeeds(_STARTS_CUDA)


def _succeeds(script: str) -> bool:
    return not subprocess.run([sys.executable, "-P", "-c", script], capture_output=True).returncode


def nodes_by_provider(model: bytes, providers: list[Any], row: Array) -> Counter[str]:
    """Profile one call, and count the nodes of the optimized graph that each provider runs."""
    import onnxruntime

    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(model, options, providers=providers)
        session.run(None, {"ids": row})
        events = json.loads(Path(session.end_profiling()).read_text())
    nodes = {
        (each["name"], each["args"]["provider"])
        for each in events
        if "provider" in each.get("args", ()) and not each["args"].get("op_name", "").startswith("Memcpy")
    }
    return Counter(provider for _, provider in nodes)


class CudaBackend(Backend):
    """An ONNX session on the GPU. It raises rather than silently falling back to the CPU."""

    def __init__(self, model: bytes, length: int) -> None:
        import onnxruntime

        if CUDA not in onnxruntime.get_available_providers():
            raise EdgeclfError(
                f"This onnxruntime has no CUDA provider. In a new environment, run: {install_line('gpu')}"
            )
        getattr(onnxruntime, "preload_dlls", lambda: None)()  # finds the CUDA libraries that pip installed
        providers: list[Any] = [(CUDA, {"use_tf32": 0}), CPU]  # TF32 is less precise than float32
        try:
            self._session = onnxruntime.InferenceSession(model, providers=providers)
            self._session.disable_fallback()
            started = CUDA in self._session.get_providers()
            row = np.ones((1, length), np.int32)
            nodes = nodes_by_provider(model, providers, row) if started else Counter()
        except Exception as error:  # onnxruntime's errors share no base class
            raise EdgeclfError(f"onnxruntime cannot run the model with CUDA: {root_cause(error)}") from None
        if not started:
            raise EdgeclfError("onnxruntime's CUDA provider did not start. It needs a GPU, CUDA and cuDNN.")
        if not nodes[CUDA]:
            raise EdgeclfError("All the nodes of the model fall back to the CPU.")
        self.cpu_node_percent = 100 * nodes[CPU] / nodes.total()

    def run(self, row: Array) -> Array:
        scores: Array = self._session.run(None, {"ids": row})[0]
        return scores

    def run_batch(self, rows: Array) -> Array:
        return super().run_batch(rows) if self._session.get_inputs()[0].shape[0] == 1 else self.run(rows)

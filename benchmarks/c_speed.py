"""Times the generated C against the fastest stock file of any format, and against two other compilers."""

import ctypes
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.measurements import Figures
from benchmarks.models import BenchmarkModel
from benchmarks.peers import peer_calls
from benchmarks.speed import fastest_stock_calls, interleaved, with_keras_tokenizer
from edgeclf import Classifier
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.c_backend import CBackend
from edgeclf.runtime.c_compiler import build

_TEXTS, _PEER_TEXTS, _RUNS = 300, 30, 3
_LOOP = b"""
void classify_rows(const int32_t *ids, int rows) {
    static model_workspace workspace;
    static model_result result;
    for (int row = 0; row < rows; row++)
        model_predict_ids(&workspace, ids + row * MODEL_LENGTH, MODEL_LENGTH, &result);
}
"""


def _library(content: bytes, cpu: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        return ctypes.CDLL(str(build(content + _LOOP, Path(folder), ["cc", f"-march={cpu}"])[1]))


def _in_a_c_loop(library: ctypes.CDLL, ids: Array) -> float:
    """Return the µs per text when C calls the model, so that no Python call is included."""
    loop: Callable[[bytes], None] = lambda rows: library.classify_rows(rows, len(ids))  # noqa: E731
    return interleaved({"loop": (loop, [ids.tobytes()] * 3)}, _RUNS)["loop"] / len(ids)


def measure_c_speed(model: BenchmarkModel, export: str, with_peers: bool = True) -> Figures:
    """Return latencies in µs."""
    bundle, texts, all_ids = model.bundle(export), model.sample_texts[:_TEXTS], model.sample_ids(export)
    content, ids, stock = (
        bundle.read_model("c/model.c"),
        all_ids[:_TEXTS],
        fastest_stock_calls(model, all_ids),
    )
    libraries = {"c": _library(content, "native"), "c_avx2": _library(content, "haswell")}
    calls = stock | {name: CBackend(content, library).run for name, library in libraries.items()}
    times = interleaved({name: (call, list(ids[:, None])) for name, call in calls.items()}, _RUNS)
    route = min(stock, key=times.__getitem__)
    text_in = {
        "stock_text_in": (with_keras_tokenizer(model, export, stock[route]), texts),
        "c_text_in": (Classifier.load(bundle.folder, "c").predict, texts),
    }
    figures = {"route": route, "stock": times[route], "c": times["c"], "c_avx2": times["c_avx2"]}
    figures["has_vnni"] = "vnni" in Path("/proc/cpuinfo").read_text()
    figures |= interleaved(text_in, _RUNS) | {
        f"{name}_from_c": _in_a_c_loop(each, ids) for name, each in libraries.items()
    }
    if with_peers:  # some are very slow, so they get fewer texts, and the C is timed again on those
        peers = peer_calls(model, ids) | {"c": calls["c"]}
        few = list(np.ascontiguousarray(ids[:_PEER_TEXTS, None]))
        figures["peers"] = interleaved({name: (call, few) for name, call in peers.items()}, _RUNS)
    return figures

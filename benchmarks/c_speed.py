"""Times the generated C against the fastest stock file of any format, and against two other compilers."""

import ctypes
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.c_apis import RefusedError, loop_in_c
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


def _own_loop(library: ctypes.CDLL) -> Callable[[Array], None]:
    return lambda rows: library.classify_rows(ctypes.c_void_p(rows.ctypes.data), len(rows))


def _times_from_c(libraries: dict[str, ctypes.CDLL], stock_files: list[Path], ids: Array) -> dict[str, float]:
    """Return the µs per text when a C loop makes the calls, for each library and stock file."""
    loops = {name: _own_loop(library) for name, library in libraries.items()}
    for file in stock_files:
        with suppress(RefusedError):
            loops[file.name] = loop_in_c(file, ids)
    turns = np.array_split(np.ascontiguousarray(ids), _RUNS)
    times = interleaved({name: (loop, turns) for name, loop in loops.items()}, _RUNS, turn=1)
    return {name: time * len(turns) / len(ids) for name, time in times.items()}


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
    figures |= interleaved(text_in, _RUNS)
    figures["from_c"] = _times_from_c(libraries, [model.work / "stock" / each for each in stock], ids)
    if with_peers:  # some are very slow, so they get fewer texts, and the C is timed again on those
        peers = peer_calls(model, ids) | {"c": calls["c"]}
        few = list(np.ascontiguousarray(ids[:_PEER_TEXTS, None]))
        figures["peers"] = interleaved({name: (call, few) for name, call in peers.items()}, _RUNS)
    return figures

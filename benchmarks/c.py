"""Measures the generated C: its speed, accuracy, memory and instructions, and its embedded builds."""

import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np

from benchmarks import command
from benchmarks.accuracy import ids_and_keras_scores
from benchmarks.c_speed import measure_c_speed
from benchmarks.held_out import HELD_OUT, TUNING, trained_models
from benchmarks.instructions import TEXTS
from benchmarks.measurements import FOLDER, Figures, Measurements
from benchmarks.models import C_SLIM, BenchmarkModel, C
from benchmarks.pages.c import BOARDS, EMBEDDED
from benchmarks.pages.instructions import RECURRENT_IMDB
from edgeclf.bench.places.emulated import emulated_place
from edgeclf.data.labels import output_indices
from edgeclf.optimize.slim.cost import typical_rows
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.bundle import VOCABULARY
from edgeclf.runtime.c_backend import CBackend
from edgeclf.runtime.c_compiler import build
from edgeclf.runtime.c_source import CSource
from edgeclf.runtime.tokenizer import to_utf8
from edgeclf.support.profiles import find_profile
from edgeclf.tasks import SingleLabel

_DEVICES = Path(__file__).parents[1] / "devices"
_FLOAT_TEXTS = 1000


def _scores_from_text(content: bytes, texts: list[str]) -> Array:
    backend = CBackend(content)
    return np.concatenate([backend.classify(to_utf8(text))[0] for text in texts])


def _check(model: BenchmarkModel, export: str) -> Figures:
    """Compare the C with Keras on the test texts, and measure its memory and the time to compile it."""
    bundle, texts, expected = (
        model.bundle(export),
        model.test_data.texts,
        ids_and_keras_scores(model, export)[1],
    )
    content, in_float = (bundle.read_model(name) for name in ("c/model.c", "baseline/c/model.c"))
    on_test = SingleLabel().compare(
        expected, _scores_from_text(content, texts), output_indices(model.test_data, bundle.labels)
    )
    in_float32 = SingleLabel().compare(
        expected[:_FLOAT_TEXTS], _scores_from_text(in_float, texts[:_FLOAT_TEXTS]), None
    )
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        flash = build(content, Path(folder), ["gcc", "-march=native", "-fstack-usage"])[0].stat().st_size
        seconds = time.perf_counter() - start
        frames = Path(folder, "model.su").read_text().splitlines()
    return {
        "on_test": asdict(on_test),
        "allowed_agreement": ExportRecord.of(bundle).check.limits.min_agreement,
        "float_difference": in_float32.max_difference,
        "workspace": CSource.split(content).macro("WORKSPACE_BYTES"),
        "stack": sum(int(line.split("\t")[1]) for line in frames),  # an upper bound, as nothing recurses
        "flash": flash,
        "tflite_and_vocabulary": len(bundle.read("model.tflite")) + len(bundle.read(VOCABULARY)),
        "compile_seconds": seconds,
    }


def _instructions(model: BenchmarkModel, export: str, board: str) -> Figures:
    """Count the C's instructions. The other files' counts, on the same texts, are those already saved."""
    bundle, rows = model.bundle(export), typical_rows(model.sample_ids(export), TEXTS).tolist()
    with emulated_place(find_profile(board), print) as place, place.worker() as ask:
        assert place.cross_compile
        library = str(place.cross_compile(bundle.read_model("c/model.c")))
        counts = ask("count_file", file=str(bundle.path("c/model.c")), rows=rows, library=library)[
            "instructions"
        ]
    others = Measurements(FOLDER / "instructions.json").figures(board)[model.name].values()
    own, stock = (min(each[kind] for each in others) for kind in ("tuned", "stock"))
    return {"c": float(np.mean(counts)), "own": own, "stock": stock}


def _embedded(model: BenchmarkModel, export: str) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        settings = [f"MODEL={model.bundle(export).folder / 'c'}", f"OUT={folder}", f"PYTHON={sys.executable}"]
        subprocess.run(["make", "-sf", _DEVICES / "web/Makefile", *settings], check=True)
        board = subprocess.run(
            ["make", "-sf", _DEVICES / "cortex-m4/Makefile", "run", *settings], capture_output=True
        )
        passed = not board.returncode and b"self-check: passed" in board.stderr
        return {"passed_on_m4": passed, "wasm_bytes": Path(folder, "model.wasm").stat().st_size}


def main() -> None:
    arguments = command.argument_parser(__doc__).parse_args()
    run, models = command.start("c", arguments), command.models_of(arguments)
    exports = [(model, C, model.name) for model in models]
    exports += [(model, C_SLIM, f"{model.name} --slim") for model in models if model.name in RECURRENT_IMDB]
    for kind, recipes in (("held_out", HELD_OUT), ("tuning", TUNING)):
        for model in trained_models(recipes, arguments.data, arguments.work):
            run.measure(f"{kind}/{model.name}", measure_c_speed, model, C, False)
    for model, export, name in exports:
        run.measure(f"speed/{name}", measure_c_speed, model, export, export == C)
        run.measure(f"check/{name}", _check, model, export)
        for board in BOARDS if model.name.startswith("imdb") else ():
            run.measure(f"{board}/{name}", _instructions, model, export, board)
        if name in EMBEDDED:
            run.measure(f"embedded/{name}", _embedded, model, export)
    command.finish(run)


if __name__ == "__main__":
    main()

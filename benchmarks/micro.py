"""Exports models with --quantize int8-full, and runs their test texts on tflite-micro.

It prints Markdown, with a missed target in bold, and exits with 1 if there is one.
"""

import multiprocessing
import os
import re
import subprocess
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from tflite_micro.python.tflite_micro.runtime import Interpreter

from benchmarks.accuracy import ids_and_keras_scores
from benchmarks.command import held, publish, subjects_from_arguments, table
from benchmarks.subjects import FULL
from edgeclf.bench.statistics import compare
from edgeclf.labels import output_indices
from edgeclf.runtime.arrays import Array
from edgeclf.units import size

_ROOM, _TEXTS = 2**25, 10_000
_ALLOCATIONS = f"""
import sys
from tflite_micro.python.tflite_micro.runtime import Interpreter
Interpreter.from_file(sys.argv[1], arena_size={_ROOM}).print_allocations()
"""


def run_on_micro(content: bytes, ids: Array) -> Array:
    interpreter, scores = Interpreter.from_bytes(content, arena_size=_ROOM), []
    for row in ids[:, None]:
        interpreter.set_input(np.ascontiguousarray(row), 0)
        interpreter.invoke()
        scores.append(interpreter.get_output(0)[0].copy())
    return np.array(scores)


def arena_bytes(file: Path) -> int:
    """In a child, since the interpreter only prints it."""
    printed = subprocess.check_output(
        [sys.executable, "-c", _ALLOCATIONS, file], stderr=subprocess.STDOUT, text=True
    )
    return int(re.findall(r"allocation total (\d+) bytes", printed)[0])


def main() -> None:
    rows = []
    for subject in subjects_from_arguments(__doc__):
        subject.export(FULL)
        bundle, (ids, expected) = subject.bundle(FULL), ids_and_keras_scores(subject, FULL)
        chosen = np.random.default_rng(0).permutation(len(ids))[:_TEXTS]
        truth = np.asarray(output_indices(subject.test_data, bundle.labels))[chosen]
        content = bundle.read("model.tflite")
        with multiprocessing.get_context("spawn").Pool() as pool:
            shares = pool.map(
                partial(run_on_micro, content), np.array_split(ids[chosen], os.cpu_count() or 1)
            )
        result = compare(expected[chosen], np.concatenate(shares), truth)
        assert result.drop
        rows.append(
            [
                subject.name,
                f"{result.rows:,}",
                f"{result.accuracy:.2f}%",
                held(f"{result.drop.points:+.2f}", result.drop.points <= 1),
                f"{result.agreement:.2f}%",
                size(len(content)),
                size(arena_bytes(bundle.folder / "model.tflite")),
                " ".join(bundle.manifest["check"]["files"]["model.tflite"]["raised_layers"]) or "-",
            ]
        )
    header = [
        "model",
        "test texts",
        "accuracy",
        "drop (target 1)",
        "agreement",
        "file",
        "arena",
        "widened for the limits",
    ]
    setting = f"Run on tflite-micro {version('tflite-micro')} for x86-64, not on a microcontroller."
    publish(
        "Results of int8-full", setting, [table("On the test file, or a fixed sample of it", header, rows)]
    )


if __name__ == "__main__":
    main()

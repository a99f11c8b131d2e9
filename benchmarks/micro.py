"""Exports models with --quantize int8-full, and runs their test texts on tflite-micro."""

import multiprocessing
import os
from dataclasses import asdict
from functools import partial

import numpy as np
from tflite_micro.python.tflite_micro.runtime import Interpreter

from benchmarks import command
from benchmarks.accuracy import ids_and_keras_scores
from benchmarks.measurements import Figures
from benchmarks.models import FULL, BenchmarkModel
from edgeclf.data.labels import output_indices
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.arrays import Array
from edgeclf.tasks import SingleLabel
from edgeclf.writers.tflite.micro import LARGEST_ARENA, arena_bytes

_MODELS = ("imdb_cnn", "imdb_lstm", "titles_cnn", "titles_gru")
_TEXTS = 10_000


def run_on_micro(content: bytes, ids: Array) -> Array:
    """Return the scores of a TFLite file on tflite-micro for each row of token ids."""
    interpreter, scores = Interpreter.from_bytes(content, arena_size=LARGEST_ARENA), []
    for row in ids[:, None]:
        interpreter.set_input(np.ascontiguousarray(row), 0)
        interpreter.invoke()
        scores.append(interpreter.get_output(0)[0].copy())
    return np.array(scores)


def _measure(model: BenchmarkModel) -> Figures:
    bundle, (ids, expected) = model.bundle(FULL), ids_and_keras_scores(model, FULL)
    chosen = np.random.default_rng(0).permutation(len(ids))[:_TEXTS]
    truth = np.asarray(output_indices(model.test_data, bundle.labels))[chosen]
    content = bundle.read("model.tflite")
    with multiprocessing.get_context("spawn").Pool() as pool:
        shares = pool.map(partial(run_on_micro, content), np.array_split(ids[chosen], os.cpu_count() or 1))
    return {
        "on_test": asdict(SingleLabel().compare(expected[chosen], np.concatenate(shares), truth)),
        "file_bytes": len(content),
        "arena_bytes": arena_bytes(content),
        "raised_layers": ExportRecord.of(bundle).check.files["model.tflite"].raised_layers,
    }


def main() -> None:
    arguments = command.argument_parser(__doc__).parse_args()
    run = command.start("micro", arguments)
    for model in command.models_of(arguments):
        if model.name in _MODELS:
            run.measure(f"micro/{model.name}", _measure, model)
    command.finish(run)


if __name__ == "__main__":
    main()

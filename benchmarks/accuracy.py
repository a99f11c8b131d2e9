"""Compares the exported files, on the bare runtimes, with Keras on the whole test file."""

import json
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.models import BenchmarkModel
from edgeclf.data.labels import output_indices
from edgeclf.importers.bag import Bag
from edgeclf.metrics.comparison import Comparison
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.bundle import BAG, model_file
from edgeclf.tasks import SingleLabel
from edgeclf.writers import load_format


@dataclass(frozen=True)
class Accuracy:
    """The accuracy and size of one exported file."""

    on_test: Comparison
    float_difference: float  # the largest score difference between the float32 file and Keras
    int8_weights: float  # percent
    size: float  # in percent of the float32 weights
    allowed_agreement: float


def ids_and_keras_scores(model: BenchmarkModel, device: str) -> tuple[Array, Array]:
    """Return the token ids of the test texts, and Keras's scores for them, which are cached on disk."""
    bundle, cache = model.bundle(device), model.work / "keras-scores.npy"
    ids = bundle.tokenizer().rows(model.test_data.texts)
    if not cache.exists():
        bag = Bag(**json.loads(bundle.read(BAG))) if model.keras.bag else None
        np.save(cache, replace(model.keras, bag=bag).scores(ids))
    return ids, np.load(cache)


def on_test_file(model: BenchmarkModel, device: str, format: str) -> Comparison:
    """Compare one exported file with Keras on the whole test file."""
    bundle, (ids, expected) = model.bundle(device), ids_and_keras_scores(model, device)
    scores = load_format(format).run(bundle.read(model_file(format)), ids)
    return SingleLabel().compare(expected, scores, output_indices(model.test_data, bundle.labels))


def measure_accuracy(model: BenchmarkModel, device: str, format: str) -> Accuracy:
    bundle, (ids, expected) = model.bundle(device), ids_and_keras_scores(model, device)
    name = model_file(format)
    content = bundle.read(name)
    in_float = load_format(format).run(bundle.read(model_file(format, baseline=True)), ids[:1000])
    check = ExportRecord.of(bundle).check
    return Accuracy(
        on_test=on_test_file(model, device, format),
        float_difference=SingleLabel().compare(expected[:1000], in_float, None).max_difference,
        int8_weights=check.files[name].int8_weights,
        size=100 * len(content) / (4 * model.keras.model.count_params()),
        allowed_agreement=check.limits.min_agreement,
    )

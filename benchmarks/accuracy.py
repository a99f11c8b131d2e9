"""Exported files on bare runtimes beside Keras, on the whole test file."""

import json
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.subjects import Subject
from edgeclf.data.labels import output_indices
from edgeclf.importers.bag import Bag
from edgeclf.metrics.classification import Comparison, compare
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.bundle import BAG, model_file
from edgeclf.writers import load_format


@dataclass(frozen=True)
class Accuracy:
    on_test: Comparison
    float_difference: float
    int8_weights: float  # percent
    size: float  # in percent of the float32 weights
    allowed_agreement: float


def ids_and_keras_scores(subject: Subject, device: str) -> tuple[Array, Array]:
    bundle, kept = subject.bundle(device), subject.work / "keras-scores.npy"
    ids = bundle.tokenizer().rows(subject.test_data.texts)
    if not kept.exists():
        bag = Bag(**json.loads(bundle.read(BAG))) if subject.model.bag else None
        np.save(kept, replace(subject.model, bag=bag).scores(ids))
    return ids, np.load(kept)


def on_test_file(subject: Subject, device: str, format: str) -> Comparison:
    bundle, (ids, expected) = subject.bundle(device), ids_and_keras_scores(subject, device)
    scores = load_format(format).run(bundle.read(model_file(format)), ids)
    return compare(expected, scores, output_indices(subject.test_data, bundle.labels))


def measure_accuracy(subject: Subject, device: str, format: str) -> Accuracy:
    bundle, (ids, expected) = subject.bundle(device), ids_and_keras_scores(subject, device)
    name = model_file(format)
    content = bundle.read(name)
    in_float = load_format(format).run(bundle.read(model_file(format, baseline=True)), ids[:1000])
    check = ExportRecord.of(bundle).check
    return Accuracy(
        on_test=on_test_file(subject, device, format),
        float_difference=compare(expected[:1000], in_float, None).max_difference,
        int8_weights=check.files[name].int8_weights,
        size=100 * len(content) / (4 * subject.model.model.count_params()),
        allowed_agreement=check.limits.min_agreement,
    )

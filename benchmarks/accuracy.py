"""Exported files on bare runtimes beside Keras, on the whole test file."""

from dataclasses import dataclass

import numpy as np

from benchmarks.subjects import Subject
from edgeclf.bench.statistics import Comparison, compare
from edgeclf.export.check import run_file
from edgeclf.labels import output_indices
from edgeclf.runtime.bundle import model_file


@dataclass(frozen=True)
class Accuracy:
    on_test: Comparison
    float_difference: float
    int8_weights: float  # percent
    size: float  # in percent of the float32 weights
    allowed_agreement: float


def measure_accuracy(subject: Subject, device: str, format: str) -> Accuracy:
    bundle, data = subject.bundle(device), subject.test_data
    ids = bundle.tokenizer().rows(data.texts)
    kept = subject.work / "keras-scores.npy"
    if not kept.exists():
        np.save(kept, subject.model.scores(ids))
    expected, name = np.load(kept), model_file(format)
    content = bundle.read(name)
    in_float = run_file(format, bundle.read(model_file(format, baseline=True)), ids[:1000])
    check = bundle.manifest["check"]
    return Accuracy(
        on_test=compare(expected, run_file(format, content, ids), output_indices(data, bundle.labels)),
        float_difference=compare(expected[:1000], in_float, None).max_difference,
        int8_weights=check["files"][name]["int8_weights"],
        size=100 * len(content) / (4 * subject.model.model.count_params()),
        allowed_agreement=check["limits"]["min_agreement"],
    )

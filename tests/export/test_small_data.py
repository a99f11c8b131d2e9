"""Small data sets: ties, agreement measured on variations, and the fallback to a higher precision."""

from dataclasses import replace

import numpy as np
import pytest

from edgeclf import Classifier, LimitError
from edgeclf.bench import BenchOptions, bench
from edgeclf.export import ExportOptions, export
from edgeclf.metrics.comparison import Comparison, Limits
from edgeclf.support.settings import read_settings
from edgeclf.tasks import SingleLabel
from edgeclf.tasks.reference import Reference
from edgeclf.training import TrainOptions, train
from tests.helpers import models
from tests.helpers.models import layers
from tests.helpers.texts import TOPICS, WORDS, write_csv


def test_a_tie_that_is_broken_the_other_way_is_no_disagreement_and_no_loss():
    reference = np.float32([[0.400001, 0.4, 0.2], [0.41, 0.4, 0.19]])
    result = SingleLabel().compare(reference, np.float32([[0.3, 0.5, 0.2]] * 2), np.array([0, 0]))
    assert (result.agreement, result.drop.points, result.accuracy) == (50, 50, 0)


@pytest.mark.parametrize(
    ("changed", "on_more", "passes"), [(2, 99.5, True), (0, 98, False), (6, 99.5, False)]
)
def test_few_texts_overrule_their_variations_only_beyond_noise(changed, on_more, passes):
    reference = Reference(np.ones((77, 1)), np.eye(2)[[0] * 77], None, ["a", "b"], real_text=True)
    scores = np.eye(2)[[1] * changed + [0] * (77 - changed)]
    assert (not reference.misses(scores, Limits(0.5, 2, 99), Comparison(2000, on_more, 0))) == passes


@pytest.mark.slow
def test_ten_short_texts_for_each_of_77_labels_end_in_a_right_bundle(tmp_path):
    random = np.random.default_rng(0)
    rows = [
        (
            " ".join(
                [f"w{random.integers(2 * label, 2 * label + 6)}", *(f"x{at}" for at in random.zipf(1.5, 5))]
            ),
            f"l{label}",
        )
        for label in range(77)
        for _ in range(10)
    ]
    folder = train(TrainOptions(data=write_csv(tmp_path / "data.csv", rows), out=tmp_path / "out")).folder
    report = export(ExportOptions(**read_settings(folder / "edgeclf.toml", "export")))
    for file in (report.files["model.tflite"], report.files["model.onnx"]):
        assert (file.check.rows, file.with_variations.rows) == (77, 2000)
        assert file.agreement >= 99
    (run,) = bench(BenchOptions(**read_settings(folder / "edgeclf.toml", "bench"))).bundles
    assert min(each.scores.agreement for each in run.variants) > 97


def test_a_model_that_int8_cannot_hold_gets_more_bits_unless_a_limit_was_narrowed(topics, tmp_path):
    model = models.classifier(layers.GlobalMaxPooling1D(), length=12, columns=4)
    # The last column sets the scales of both matrices, so the other columns round to zero.
    table = np.hstack([np.eye(3)[np.arange(WORDS) % 3], np.full((WORDS, 1), 512)])
    table[0] = 0
    model.set_weights([table, np.vstack([np.eye(3) / 512, [1, 1, 1]]), np.array([0, 1, 2]) / 4096 - 512])
    options = replace(topics, model=model, labels=TOPICS, out=tmp_path / "bundle")
    with pytest.raises(LimitError, match="--quantize fp16"):
        export(replace(options, min_agreement=99.5))
    report = export(options)
    assert {report.files[name].quantize for name in ("model.tflite", "model.onnx")} == {"fp16"}
    assert any("misses the limits" in note and "used --quantize fp16" in note for note in report.notes)
    results = Classifier.load(options.out).predict_batch(["w3", "w4", "w5"])
    assert tuple(each.label for each in results) == TOPICS

import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.export import ExportOptions, export
from edgeclf.export.check.synthetic import edge_ids
from edgeclf.importers.frameworks import keras, tf
from edgeclf.runtime.backends import FORMATS, open_backend
from edgeclf.writers.stock import converter as general
from tests.helpers import models
from tests.helpers.models import layers
from tests.helpers.texts import TOPICS, WORDS, write_word_index

pytestmark = pytest.mark.slow

IDS = edge_ids(12, WORDS)


class Positions(keras.Layer):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.table = layers.Embedding(12, 32)

    def build(self, shape):
        self.table.build(shape[:2])

    def call(self, x):
        return x + self.table(keras.ops.arange(keras.ops.shape(x)[1]))


def block(x):
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 16, name="attention")(x, x))
    x = layers.LayerNormalization()(x + layers.Dense(32)(layers.Dense(64, "gelu")(x)))
    return layers.GlobalAveragePooling1D()(x)


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.steps = [layers.Embedding(WORDS, 8), layers.GRU(16), layers.Dense(1)]

    def call(self, x):
        for step in self.steps:
            x = step(x)
        return x


@pytest.fixture
def options(tmp_path):
    words = write_word_index(tmp_path)
    return ExportOptions(model="", tokenizer=words, padding="post", out=tmp_path / "bundle")


def assert_files_give(folder, expected, tolerance, old_runtime):
    for format in FORMATS:
        backend = open_backend(format, (folder / f"model.{format}").read_bytes())
        np.testing.assert_allclose(backend.run_batch(IDS), expected, atol=tolerance)
        np.testing.assert_allclose(backend.run(IDS[-1:]), backend.run_batch(IDS)[-1:], atol=1e-5)
    np.testing.assert_allclose(
        old_runtime((folder / "model.tflite").read_bytes(), IDS), [expected] * 2, atol=tolerance
    )


def test_a_transformer_with_a_custom_layer(options, tmp_path, old_runtime):
    model = models.classifier(Positions(name="positions"), block, length=12, columns=32)
    for weight in model.weights[2:]:
        weight.assign(weight * 0.5)
    options = replace(options, model=models.save(model, tmp_path))
    with pytest.raises(EdgeclfError, match=r"'positions'.*--custom-objects MODULE:Positions"):
        export(options)
    report = export(replace(options, custom_objects={"Positions": Positions}))
    assert any("'positions' (Positions)" in note and "general route" in note for note in report.notes)
    for format in FORMATS:
        assert report.files[f"model.{format}"].int8_weights > 80
    assert np.std(model(IDS), axis=0).max() > 0.01
    assert_files_give(options.out / "baseline", model(IDS), 1e-4, old_runtime)
    assert_files_give(options.out, model(IDS), 0.01, old_runtime)
    assert json.loads((options.out / "manifest.json").read_text())["route"] == "general"


def test_a_live_subclassed_model_with_a_loop_in_float16(options, old_runtime):
    model = Subclassed()
    model(IDS)
    positive = keras.ops.sigmoid(models.randomize(model)(IDS))
    export(replace(options, model=model, quantize="fp16", labels=["no", "yes"]))
    assert_files_give(options.out, np.hstack([1 - positive, positive]), 0.005, old_runtime)


def test_an_empty_text_gets_an_answer_where_keras_has_none(options):
    model = models.classifier(layers.PReLU(shared_axes=1), layers.GlobalAveragePooling1D(), mask=True)
    assert np.isnan(model(np.zeros((1, 40)))).all()
    export(replace(options, model=model, format=["onnx"], quantize="none"))
    assert Classifier.load(options.out).predict("").score == pytest.approx(1 / 3)


def test_a_bag_keeps_its_counts(options):
    model = models.randomize(
        keras.Sequential([keras.Input((WORDS,)), layers.UnitNormalization(), layers.Dense(3)])
    )
    export(replace(options, model=model, labels=TOPICS, bag="count", format=["onnx"], quantize="none"))
    expected = keras.ops.softmax(model(np.bincount([4, 4, 4, 9], minlength=WORDS)[None]))[0]
    np.testing.assert_allclose(
        list(Classifier.load(options.out).predict("w4 w9 w4 w4").scores.values()), expected, 1e-4
    )


@pytest.mark.parametrize("format", FORMATS)
def test_an_operator_that_a_format_lacks_is_named(options, format):
    odd = layers.Lambda(lambda x: tf.math.digamma(x * x + 1), output_shape=lambda shape: shape)
    with pytest.raises(EdgeclfError, match=r"cannot convert .* operator for Digamma"):
        export(replace(options, model=models.classifier(odd, layers.Flatten()), format=[format]))
    assert not options.out.exists()


def test_a_converter_that_crashes_gives_an_ordinary_error(options, monkeypatch):
    monkeypatch.setattr(general, "module_command", lambda _: [sys.executable, "-c", "import os; os.abort()"])
    with pytest.raises(EdgeclfError, match=r"TFLiteConverter cannot convert .* crashed"):
        export(replace(options, model=models.classifier(layers.PReLU(), layers.Flatten())))
    assert not options.out.exists()

"""`--quantize int8-full` as a whole."""

import re
from dataclasses import replace

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.export import export
from edgeclf.runtime.bundle import Bundle
from tests.helpers import models
from tests.helpers.models import classifier, layers
from tests.helpers.runtimes import on_micro
from tests.helpers.texts import TOPICS, topic_texts


def test_an_export_keeps_the_limits_on_tflite_micro_and_takes_batches(topics, tmp_path):
    export(replace(topics, quantize="int8-full", out=tmp_path / "bundle"))
    bundle, texts = Bundle(tmp_path / "bundle"), [text for text, _ in topic_texts(500, seed=3)]
    ids = bundle.tokenizer().rows(texts)
    expected = np.argmax(models.topic_model()(ids), axis=1)
    assert np.mean(on_micro(bundle.read("model.tflite"), ids).argmax(axis=1) == expected) >= 0.99
    labels = [each.label for each in Classifier.load(bundle.folder, "onnx").predict_batch(texts)]
    assert np.mean(labels == np.array(TOPICS)[expected]) >= 0.99
    assert bundle.manifest.format_version == 3


def test_activations_widen_only_where_the_limits_need_it(topics, tmp_path):
    model = classifier(layers.Conv1D(9, 3, activation="relu"), layers.GlobalMaxPooling1D(), length=12)
    model.layers[-1].bias.assign([40, 40, -400])  # two close logits in a wide range
    options = replace(topics, model=model, label_column="", quantize="int8-full", out=tmp_path / "bundle")
    loose, strict = (export(replace(options, min_agreement=each)).files["model.tflite"] for each in (0, 97))
    assert loose.raised_layers == ()
    assert "16-bit" in strict.raised_layers[0]


@pytest.mark.parametrize(
    ("body", "settings", "message"),
    [
        (lambda: layers.GRU(3, "gelu", name="mine"), {}, "'mine' has the activation gelu"),
        (lambda: layers.GRU(3, name="mine"), {"length": 2401}, "'mine' brings the unrolled steps to 2,401"),
        (lambda: layers.RNN(layers.GRUCell(3), name="mine"), {}, "'mine'"),
        (lambda: layers.GRU(3), {"data": None}, "Pass --data"),
    ],
)
def test_what_cannot_be_done_is_named(topics, tmp_path, body, settings, message):
    options = replace(
        topics, model=classifier(body(), length=None), length=12, label_column="", quantize="int8-full"
    )
    with pytest.raises(EdgeclfError, match=message):
        export(replace(options, out=tmp_path / "bundle", **settings))


def test_it_says_what_tflite_micro_needs(topics, tmp_path):
    pytest.importorskip("tflite_micro")
    report = export(replace(topics, quantize="int8-full", format=["tflite"], out=tmp_path))
    (note,) = (each for each in report.notes if "tflite-micro" in each)
    assert re.search(r"arena of [\d,]{5,6} bytes.*FULLY_CONNECTED, GATHER", note)

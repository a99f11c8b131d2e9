"""Full-integer files of every pattern: on tflite-micro, LiteRT, tflite-runtime 2.14 and onnxruntime."""

import subprocess
from dataclasses import replace

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema

from edgeclf import Classifier, EdgeclfError
from edgeclf.export import export
from edgeclf.integer.network import obstacle, trace
from edgeclf.network.fold import fold
from edgeclf.network.layers import Recurrent
from edgeclf.network.quantize import quantize
from edgeclf.runtime.backends import FORMATS, open_backend
from edgeclf.runtime.bundle import Bundle
from edgeclf.writers.arithmetic import full_integer_plan
from edgeclf.writers.formats import write_integer
from edgeclf.writers.tflite_integer import has_wide_activations
from tests import models
from tests.models import classifier, layers
from tests.writers.test_parity import RUN_FILES, case  # noqa: F401

REFUSED = (
    "binary",
    "tfidf",
    "freq",
    "lstm, activations that ONNX lacks",
    "masked, activations that ONNX lacks",
    "binary, as rows",
    "tfidf, as rows",
    "layer normalization",
    "lstm, other activations",
    "rnn",
    "activations",
)


def on_micro(content, ids):
    return pytest.importorskip("benchmarks.micro", reason="tflite-micro is for x86-64 only").run_on_micro(
        content, ids
    )


def assert_near(scores, case, name):  # noqa: F811
    """Far closer to Keras than any constant is."""
    known = np.isfinite(case.keras_scores).all(axis=1)
    expected = case.keras_scores[known]
    error, spread = (np.abs(expected - each).mean() for each in (scores[known], expected.mean(axis=0)))
    assert error < min(0.25 * spread + 0.002, 0.02), name


def test_every_pattern_runs_everywhere_or_is_refused(case, request, old_python, tmp_path):  # noqa: F811
    network, name = fold(case.network, every_bag=True), request.node.callspec.params["case"]
    cause = obstacle(network)
    assert bool(cause) == (name in REFUSED), cause
    if cause:
        assert cause.startswith("Layer '")
        return
    ids = case.ids
    plans = {format: quantize(network, full_integer_plan(network, format), {}) for format in FORMATS}
    for width, wide in {"narrow": [], "wide": [each.name for each in network.layers]}.items():
        if wide and any(isinstance(each, Recurrent) for each in network.layers):
            continue  # the recurrence has widened them already
        files = {format: write_integer(trace(plans[format], ids, wide), format) for format in FORMATS}
        if not has_wide_activations(files["tflite"]):
            (tmp_path / f"{width}.tflite").write_bytes(files["tflite"])
        (graph,) = schema.ModelT.InitFromPackedBuf(files["tflite"], 0).subgraphs
        assert [each.name for each in graph.tensors if each.type == schema.TensorType.FLOAT32] == [b"scores"]
        assert_near(open_backend("tflite", files["tflite"]).run_batch(ids), case, f"LiteRT, {width}")
        assert_near(on_micro(files["tflite"], ids), case, f"micro, {width}")
        if name != "lstm, long":
            onnx.checker.check_model(files["onnx"], full_check=True)
            assert_near(open_backend("onnx", files["onnx"]).run_batch(ids), case, f"onnxruntime, {width}")
    np.save(tmp_path / "ids.npy", ids)
    subprocess.run([old_python, "-c", RUN_FILES, tmp_path], check=True)
    for file in tmp_path.glob("*.tflite.npy"):
        for scores in np.load(file):
            assert_near(scores, case, f"2.14, {file.name}")


def test_an_export_keeps_the_limits_on_tflite_micro_and_takes_batches(topics, tmp_path):
    export(replace(topics, quantize="int8-full", out=tmp_path / "bundle"))
    bundle, texts = Bundle(tmp_path / "bundle"), [text for text, _ in models.topic_texts(500, seed=3)]
    ids = bundle.tokenizer().rows(texts)
    expected = np.argmax(models.topic_model()(ids), axis=1)
    assert np.mean(on_micro(bundle.read("model.tflite"), ids).argmax(axis=1) == expected) >= 0.99
    labels = [each.label for each in Classifier.load(bundle.folder, "onnx").predict_batch(texts)]
    assert np.mean(labels == np.array(models.TOPICS)[expected]) >= 0.99
    assert bundle.manifest["format_version"] == 3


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

"""The GPU tests that need no GPU: the errors, and the code that works on any provider."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edgeclf import EdgeclfError
from edgeclf.bench import BenchOptions, bench, gpu, keras_backend, readiness
from edgeclf.bench.keras_gpu import feed_ids_directly
from edgeclf.export import export
from edgeclf.importers.frameworks import tf
from edgeclf.importers.models.building import build
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.importers.models.model_files import read_model
from edgeclf.runtime.bundle import Bundle
from tests.helpers import models
from tests.helpers.environment import lacking
from tests.helpers.models import keras, layers

pytestmark = pytest.mark.slow

without_gpu = pytest.mark.skipif(gpu.gpu_name() is not None, reason="this machine has a GPU")


@without_gpu
def test_without_a_gpu_there_are_no_figures_under_its_name(topics, shipped):
    with pytest.raises(EdgeclfError, match=r"Nothing can run on a GPU.*sees a GPU.*CUDA"):
        bench(BenchOptions(bundles=[topics.out], device=["gpu"]))
    result = bench(replace(shipped, device=["gpu", "cpu"], limit=5))
    assert (result.device, len(result.failures)) == ("cpu", 1)


@without_gpu
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_cuda_provider_that_falls_back_is_not_taken_for_a_gpu(topics, monkeypatch):
    import onnxruntime

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [gpu.CUDA, gpu.CPU])
    with pytest.raises(EdgeclfError, match="did not start"):
        gpu.CudaBackend(Bundle(topics.out).read("model.onnx"), 12)


@pytest.mark.parametrize("sequential", [True, False])
def test_a_model_that_holds_its_tokenizer_is_rebuilt_to_take_ids(tmp_path, sequential):
    vectorizer = layers.TextVectorization(vocabulary=["a", "b"], output_sequence_length=12)
    text, body = keras.Input((), dtype="string"), models.topic_model()
    model = (
        keras.Sequential([text, vectorizer, body])
        if sequential
        else keras.Model(text, body(vectorizer(text)))
    )
    feed_ids_directly(saved := read_model(models.save(model, tmp_path)))
    ids = np.arange(12)[None] % 4
    np.testing.assert_allclose(build(saved, False, ()).model(ids), body(ids), rtol=1e-5)


@without_gpu
def test_nvidia_smi_alone_does_not_make_a_gpu_ready(monkeypatch):
    monkeypatch.setattr(readiness, "gpu_name", lambda: "a GPU")
    device = next(each for each in readiness.list_devices() if each.name == "gpu")
    assert device.state == "missing the CUDA libraries" and "edgeclf[gpu]" in device.advice


def exported(topics, model, folder):
    changes = {
        "data": None,
        "padding": "post",
        "quantize": "none",
        "format": ["onnx"],
        "out": folder / "bundle",
    }
    export(replace(topics, model=models.save(model, folder), **changes))
    return Bundle(folder / "bundle")


def test_texts_that_cudnn_refuses_go_to_the_plain_kernel(topics, tmp_path, monkeypatch):
    from keras.src.backend.tensorflow import rnn

    model, seen = models.classifier(layers.GRU(4), length=6, mask=True), []
    bundle = exported(topics, model, tmp_path)

    def kernel(inputs, state, kernel, recurrent_kernel, bias, mask, *_):
        """Stand in for cuDNN's, with Keras's own check of the mask and a state of zeros."""
        rnn._assert_valid_mask(mask)
        seen.append(True)
        zeros = tf.zeros([tf.shape(inputs)[0], 4])
        return zeros, zeros[:, None], [zeros]

    monkeypatch.setattr(rnn, "_is_gpu_available", lambda: True)
    monkeypatch.setattr(rnn, "_cudnn_gru", kernel)
    monkeypatch.setattr(keras_backend, "load_keras_model", lambda path, *_: load_keras_model(path))
    for setting in ("set_intra_op_parallelism_threads", "set_inter_op_parallelism_threads"):
        monkeypatch.setattr(tf.config.threading, setting, lambda count: None)  # too late in this process
    rows = np.array([[0] * 6, [5, 9, 0, 0, 0, 0], [5, 0, 9, 0, 0, 0]], np.int32)
    backend = keras_backend.KerasBackend(bundle, False, [], "GPU")
    scores = backend.run_batch(rows)
    monkeypatch.undo()
    assert seen
    np.testing.assert_allclose(scores, model(rows * [[1], [0], [1]]), atol=1e-6)
    np.testing.assert_allclose(backend.run(rows[:1]), scores[:1], atol=1e-6)


ON_ANOTHER_BACKEND = """
import sys, numpy as np
from edgeclf import Classifier
from edgeclf.bench.keras_gpu import JaxOrTorchBackend
from edgeclf.runtime.bundle import Bundle

name, folder = sys.argv[1:]
bundle, texts = Bundle(folder), ["w4 w7 w9", "", "w5 " * 30]
scores = JaxOrTorchBackend(name, bundle, False, []).run_batch(bundle.tokenizer().rows(texts))
expected = [list(each.scores.values()) for each in Classifier.load(folder).predict_batch(texts)]
np.testing.assert_allclose(scores, expected, atol=1e-5)
assert sys.modules["keras"].backend.backend() == name and "tensorflow" not in sys.modules
"""


@pytest.mark.parametrize("name", ["jax", "torch"])
def test_keras_gives_the_bundles_scores_without_tensorflow(topics, tmp_path, name):
    if not (python := Path(sys.prefix, name, "bin/python")).exists():
        # PyTorch is too large for CI. To test it, make an environment like that for JAX.
        lacking("make test-environments") if name == "jax" else pytest.skip("there is no .venv/torch")
    model = models.classifier(layers.Bidirectional(layers.LSTM(4)), length=12, mask=True, head=(1, "sigmoid"))
    command = [python, "-c", ON_ANOTHER_BACKEND, name, exported(topics, model, tmp_path).folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


def test_the_profile_shows_where_nodes_run(topics):
    nodes = gpu.nodes_by_provider(
        Bundle(topics.out).read("model.onnx"), [gpu.CPU], np.ones((1, 12), np.int32)
    )
    assert list(nodes) == [gpu.CPU]
    assert 3 < nodes[gpu.CPU] < 40

"""The GPU tests that need no GPU: the errors, and the code that works on any provider."""

from dataclasses import replace

import numpy as np
import pytest

from edgeclf import EdgeclfError
from edgeclf.bench import BenchOptions, bench, gpu
from edgeclf.bench.keras_gpu import feed_ids_directly
from edgeclf.importers.models.building import build
from edgeclf.importers.models.model_files import read_model
from edgeclf.runtime.bundle import Bundle
from tests.helpers import models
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


def test_the_profile_shows_where_nodes_run(topics):
    nodes = gpu.nodes_by_provider(
        Bundle(topics.out).read("model.onnx"), [gpu.CPU], np.ones((1, 12), np.int32)
    )
    assert list(nodes) == [gpu.CPU]
    assert 3 < nodes[gpu.CPU] < 40

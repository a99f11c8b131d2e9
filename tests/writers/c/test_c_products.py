"""Matrices of real sizes, which take the panels and the large tiles that the small patterns do not reach."""

import numpy as np
import pytest

from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.network import Network
from edgeclf.network.evaluate import evaluate
from edgeclf.optimize.fold import fold
from edgeclf.optimize.quantize.plans import quantize
from edgeclf.support.profiles import find_target
from edgeclf.writers.c import products
from edgeclf.writers.c.int8_plan import int8_plan
from tests.helpers.c_builds import build_app, format_for_ids, scores_of, write_files
from tests.helpers.models import classifier, layers
from tests.helpers.texts import WORDS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def network():
    body = [
        layers.Conv1D(100, 3, activation="tanh"),
        layers.Conv1D(170, 3, activation="tanh"),
        layers.GRU(150),
    ]
    model = load_keras_model(classifier(*body, length=21))
    in_float = fold(Network(model.layers, model.length))
    return quantize(in_float, int8_plan(in_float, find_target("cpu")), {})


@pytest.mark.parametrize("build", ["native", "a76"])
def test_panels_change_no_score(network, build, tmp_path, monkeypatch):
    ids, contents, scores = np.random.default_rng(0).integers(0, WORDS, (20, network.length)), set(), []
    expected = evaluate(network, ids)
    for cached_weights in (products._CACHED_WEIGHTS, 2**30):
        monkeypatch.setattr(products, "_CACHED_WEIGHTS", cached_weights)
        contents.add(content := format_for_ids(network.length, WORDS, expected.shape[1]).write(network))
        write_files(content, tmp_path)
        scores.append(scores_of(build_app(tmp_path, tmp_path, build), ids))
    assert len(contents) == 2
    np.testing.assert_array_equal(*scores)
    assert np.abs(scores[0] - expected).mean() < 0.2 * expected.std(axis=0).mean()

"""Builds each layer pattern as a Network, with Keras's scores. A pattern is built once for all its tests."""

import re
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from edgeclf.export.check.synthetic import edge_ids
from edgeclf.importers.bag import Bag
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.network import Network
from edgeclf.network.layers import Embedding
from edgeclf.optimize import fold
from tests.helpers import models
from tests.helpers.patterns import PATTERNS
from tests.helpers.texts import WORDS


@dataclass(frozen=True)
class Case:
    name: str
    network: Network
    ids: np.ndarray
    keras_scores: np.ndarray


@cache
def build_case(name):
    with tempfile.TemporaryDirectory() as folder:
        model = load_keras_model(models.save(PATTERNS[name](), Path(folder)))
    length, random = model.length or 40, np.random.default_rng(0)
    if model.bag:
        idf = random.random(model.width).tolist()
        bag = Bag(name.split(",")[0], idf=idf, normalized="unit norm" in name)
        model = replace(model, bag=replace(bag, norm="l1") if "L1" in name else bag)
    rows = [np.pad(random.integers(1, WORDS, size), (0, length - size)) for size in range(length + 1)]
    rows = rows[:: length // 50 + 1]
    ids = np.array([*edge_ids(length, WORDS), *rows, *(row[::-1] for row in rows)], np.int32)
    with pytest.MonkeyPatch.context() as patch:
        if "as rows" in name:
            patch.setattr(fold, "_VOCABULARY_PER_POSITION", 0)
            patch.setattr(fold, "_LARGE_BAG", 0)
        network = fold.fold(Network(model.layers, length))
    assert isinstance(network.layers[0], Embedding) == ("as rows" in name or not model.bag)
    return Case(name, network, ids, model.scores(ids))


def each_pattern(*, without=()):
    """Run a test with each pattern as its `case`. All the tests of one pattern go to the same worker."""
    names = [name for name in PATTERNS if name not in without]
    cases = [pytest.param(name, marks=pytest.mark.xdist_group(re.sub(r"\W+", "-", name))) for name in names]
    return pytest.mark.parametrize("case", cases, indirect=True)


def assert_close(scores, expected, tolerance, message):
    assert np.isfinite(scores).all(), message
    known = np.isfinite(expected)  # Keras gives NaN for the masked mean of an empty text
    np.testing.assert_allclose(scores[known], expected[known], rtol=0, atol=tolerance, err_msg=message)

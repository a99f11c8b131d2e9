"""Tests that every pass rejects a layer type that it does not know, instead of guessing what it does."""

import numpy as np
import pytest

from edgeclf.network import Network, layers
from edgeclf.network.weight import Weight
from edgeclf.optimize.fold import fold
from edgeclf.optimize.quantize.full_integer.conversion import unsupported_reason
from edgeclf.optimize.quantize.plans import int8_percentages
from edgeclf.optimize.skip_padding import skip_padding
from edgeclf.optimize.slim.channels import find_channels

TABLE = layers.Embedding(name="table", inputs=(layers.IDS,), table=Weight(np.ones((5, 2), np.float32)))
MATRIX = {"kernel": Weight(np.ones((2, 2), np.float32)), "bias": np.zeros(2, np.float32)}


@pytest.mark.parametrize("apply", [fold, skip_padding, find_channels, unsupported_reason])
@pytest.mark.parametrize(
    ("base", "settings"), [(layers.Layer, {}), (layers.Linear, MATRIX), (layers.Window, {"size": 1})]
)
def test_a_pass_fails_on_a_layer_that_it_does_not_know(apply, base, settings):
    class RunningSum(base):
        def output_shape(self, x):
            return x

    with pytest.raises(NotImplementedError, match="does not know RunningSum"):
        apply(Network((TABLE, RunningSum(name="new", inputs=("table",), **settings)), 4))


def test_the_products_of_an_unknown_layer_are_not_counted():
    with pytest.raises(NotImplementedError, match="Linear layers"):
        int8_percentages(Network((TABLE, layers.Linear(name="new", inputs=("table",), **MATRIX)), 4))

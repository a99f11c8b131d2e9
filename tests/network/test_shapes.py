from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.network.evaluate import NumpyOps
from edgeclf.network.layers import shortest_length
from edgeclf.network.lowering import Lowering
from tests.helpers.cases import each_pattern
from tests.helpers.models import classifier, layers


@each_pattern()
def test_the_stated_shapes_are_those_that_the_layers_compute(case):
    computed = Lowering(case.network, NumpyOps(), case.ids[:2])
    for layer in case.network.layers:
        steps, channels = case.network.shapes[layer.name]
        assert computed.tensor(layer.name).shape == ((2, channels) if steps is None else (2, steps, channels))


def test_the_shortest_length_leaves_one_step():
    body = layers.Conv1D(2, 5), layers.MaxPooling1D(4), layers.Conv1D(2, 2), layers.Flatten()
    assert shortest_length(load_keras_model(classifier(*body)).layers) == 12

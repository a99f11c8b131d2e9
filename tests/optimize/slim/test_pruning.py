"""Tests of the gradients, pruning and refitting behind --slim, on every layer pattern."""

from dataclasses import replace

import numpy as np
import pytest

from edgeclf.export.check.synthetic import random_ids
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.network import Network
from edgeclf.network.evaluate import evaluate
from edgeclf.network.layers import IDS
from edgeclf.network.weight import Weight
from edgeclf.optimize.fold import fold
from edgeclf.optimize.slim import factoring
from edgeclf.optimize.slim.examples import Examples, shuffle_rare_words
from edgeclf.optimize.slim.factoring import FACTOR, refold, unfold
from edgeclf.optimize.slim.gradients import margin_gradients
from edgeclf.optimize.slim.pruning import Pruner
from edgeclf.optimize.slim.refit import refit
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.writers import load_format
from tests.helpers.cases import each_pattern
from tests.helpers.models import classifier, layers
from tests.helpers.texts import WORDS


def network_of(keras_model):
    model = load_keras_model(keras_model)
    return fold(Network(model.layers, model.length))


def scores_in(format, network, ids):
    writer = load_format(format)
    return writer.run(writer.write(network), ids)


def examples_for(network, count):
    ids = random_ids(TextSpec(length=network.length), WORDS, count)
    return Examples(ids, evaluate(network, ids))


def error(network, examples):
    return float(np.abs(evaluate(network, examples.ids) - examples.scores).mean())


@each_pattern(without=["lstm, long"])
def test_gradients_equal_finite_differences(case):
    network, random = unfold(case.network), np.random.default_rng(0)
    examples = examples_for(network, 20)
    products = list(margin_gradients(network, examples)[1])
    assert {each.matrix for each in products} == {
        (layer.name, field) for layer, field, _ in network.weights() if field != "table"
    }
    for product in products:
        layer, field = network[product.matrix[0]], product.matrix[1]
        values = getattr(layer, field).values
        step = np.zeros_like(values)
        step[:, product.columns] = random.normal(0, 1e-3, step[:, product.columns].shape)
        up, down = (
            -examples.task.margins(
                examples.scores,
                evaluate(network.swap(layer, replace(layer, **{field: Weight(each)})), examples.ids),
            )[0]
            for each in (values + step, values - step)
        )
        predicted = ((product.inputs @ step[:, product.columns]) * product.gradients).sum(axis=(1, 2))
        # Use the median, since a finite step can cross a point where the function is not differentiable.
        assert np.median(np.abs((up - down) / 2 - predicted)) < 0.05 * np.median(np.abs(predicted)) + 2e-6


@pytest.mark.slow
@each_pattern(without=["lstm, long"])
def test_a_pruned_network_is_smaller_and_runs_the_same_in_both_formats(case):
    network = case.network
    examples = examples_for(network, 60)
    pruner = Pruner(unfold(network), examples)
    assert error(refold(pruner.prune(pruner.widths)), examples) < 1e-5
    widths = {group: max(width // 2, 1) for group, width in pruner.widths.items()}
    pruned = pruner.prune(widths | {IDS: network.length})
    sizes = [sum(weight.stored.size for *_, weight in each.weights()) for each in (pruned, unfold(network))]
    assert sizes[0] < sizes[1] or not set(widths) - {IDS}
    expected = evaluate(pruned, examples.ids)
    for format in FORMATS:
        np.testing.assert_allclose(scores_in(format, refold(pruned), examples.ids), expected, atol=2e-4)


REDUNDANT = {
    "lstm": lambda: [layers.LSTM(8)],
    "gru": lambda: [layers.GRU(8)],
    "gru, reset before": lambda: [layers.GRU(8, reset_after=False)],
    "rnn in a stack": lambda: [layers.SimpleRNN(8, return_sequences=True), layers.GRU(5)],
    "conv": lambda: [layers.Conv1D(8, 3, activation="relu"), layers.MaxPooling1D(2), layers.Flatten()],
    "dense": lambda: [layers.Dense(8, "tanh"), layers.GlobalMaxPooling1D()],
}


@pytest.mark.parametrize("kind", REDUNDANT)
def test_duplicate_units_are_pruned_without_loss(kind):
    model = classifier(*REDUNDANT[kind](), length=12)
    layer = model.layers[1]
    # The units come in equal pairs (0 and 1, 2 and 3, ...), so keeping the first four would lose accuracy.
    layer.set_weights([np.repeat(each[..., ::2], 2, axis=-1) for each in layer.get_weights()])
    network = network_of(model)
    examples = examples_for(network, 300)
    pruner = Pruner(unfold(network), examples)
    exact, too_narrow = (error(pruner.prune({layer.name: width}), examples) for width in (4, 3))
    assert exact < 2e-4
    assert too_narrow > 10 * exact


def test_a_table_and_a_dense_layer_shrink_to_their_rank(monkeypatch):
    monkeypatch.setattr(factoring, "_LARGE", 0)
    model = classifier(layers.Flatten(), layers.Dense(30, "relu"), length=12)
    random = np.random.default_rng(0)
    table, dense = model.layers[0], model.layers[2]
    for variable in (table.embeddings, dense.kernel):
        variable.assign(
            random.normal(0, 0.4, (variable.shape[0], 2)) @ random.normal(0, 0.6, (2, variable.shape[1]))
        )
    network = network_of(model)
    examples = examples_for(network, 300)
    pruned = refold(Pruner(unfold(network), examples).prune({table.name: 2, dense.name + FACTOR: 2}))
    assert [weight.shape for *_, weight in pruned.weights()] == [(WORDS, 2), (24, 2), (2, 30), (30, 3)]
    assert error(pruned, examples) < 2e-4


def test_a_refit_lowers_the_error_of_a_pruned_lstm_on_unseen_texts():
    model = classifier(layers.LSTM(12), length=12)
    network = network_of(model)
    examples = examples_for(network, 1500)
    fitted, watched, unseen = examples[:900], examples[900:1200], examples[1200:]
    pruned = Pruner(unfold(network), fitted).prune({model.layers[1].name: 4})
    refitted = refit(pruned, fitted, lambda each: error(each, watched), 0)
    assert error(refitted, unseen) < 0.9 * error(pruned, unseen)


@pytest.mark.parametrize("format", FORMATS)
def test_ids_that_are_not_read_count_as_padding(format):
    network = network_of(classifier(layers.GRU(8, "linear"), length=96))
    ids = np.random.default_rng(0).integers(1, WORDS, (20, 96), np.int32)
    scores = scores_in(format, replace(network, ignored_ids=88), ids)
    assert np.abs(scores - evaluate(network, ids)).max() > 1e-3
    np.testing.assert_allclose(scores, evaluate(network, ids * (np.arange(96) >= 88)), atol=1e-5)


def test_shuffling_moves_only_rare_words():
    ids = np.array([[0, 1, 2, 10 + row] for row in range(50)])
    shuffled = shuffle_rare_words(ids)
    np.testing.assert_array_equal(shuffled[:, :3], ids[:, :3])
    assert sorted(shuffled[:, 3]) == list(ids[:, 3]) != list(shuffled[:, 3])

"""Tests that the rewrites are applied. writers/test_parity.py checks that they change no score."""

from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.network import Network
from edgeclf.optimize.fold import fold
from edgeclf.optimize.skip_padding import skip_padding
from tests.helpers.models import classifier, layers, save


def network(tmp_path, *body, padding="pre", **settings):
    model = load_keras_model(save(classifier(*body, **settings), tmp_path))
    return fold(Network(model.layers, model.length, padding))


def test_a_recurrent_layer_starts_at_the_last_stored_state_before_the_text(tmp_path):
    body = layers.Conv1D(8, 3, padding="same"), layers.MaxPooling1D(2), layers.LSTM(4, name="lstm")
    padding_states = skip_padding(network(tmp_path, *body, length=100))["lstm"].padding_states
    # Eight steps cover 16 ids, and the convolution sees one more.
    assert (padding_states.entries[[0, 16, 17, 33, 99]] * padding_states.spacing).tolist() == [
        0,
        0,
        8,
        16,
        48,
    ]


def test_post_padding_without_a_mask_is_not_skipped(tmp_path):
    post_padded = network(tmp_path, layers.LSTM(4, name="lstm"), padding="post")
    assert skip_padding(post_padded)["lstm"].padding_states is None


def test_a_large_flatten_and_dense_skips_blocks_of_padding(tmp_path):
    wide = network(tmp_path, layers.Flatten(), layers.Dense(300, name="wide"), length=200, columns=40)
    assert [block.min_padding for block in skip_padding(wide)["wide"].blocks] == [100, None]


def test_a_bag_of_words_becomes_one_narrow_table(tmp_path):
    folded = network(tmp_path, layers.GlobalAveragePooling1D(), columns=10)
    assert [weight.shape for *_, weight in folded.weights()] == [(60, 3)]

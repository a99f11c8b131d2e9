"""Tests that the rewrites are applied. writers/test_parity.py checks that they change no score."""

from dataclasses import replace

import numpy as np
import pytest

from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.network import Network
from edgeclf.network.weight import Weight
from edgeclf.optimize.fold import fold
from edgeclf.optimize.quantize.plans import int8_storage_plan, quantize
from edgeclf.optimize.skip_padding import skip_padding
from edgeclf.runtime.backends import FORMATS
from edgeclf.support.profiles import find_target
from edgeclf.writers import load_format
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


def pooled_conv(tmp_path, padding_share, columns=64, filters=128):
    body = layers.Conv1D(filters, 5, name="conv"), layers.GlobalMaxPooling1D(name="pool")
    return replace(network(tmp_path, *body, length=100, columns=columns), padding_share=padding_share)


@pytest.mark.parametrize("format", FORMATS)
def test_global_pooling_skips_padding_only_if_typical_texts_have_enough(tmp_path, format):
    prepare = load_format(format).prepare
    assert prepare(pooled_conv(tmp_path, 0.05))["pool"].padding_states is None
    assert prepare(pooled_conv(tmp_path, 0.8, columns=8, filters=8))["pool"].padding_states is None
    stored = prepare(pooled_conv(tmp_path, 0.8))["pool"].padding_states
    # A window has five ids, so 84 ids of padding fill 80 windows.
    assert (stored.entries[[0, 84]] * stored.spacing).tolist() == [0, 80]


def test_a_sequence_of_states_is_computed_in_full_for_global_pooling(tmp_path):
    body = (
        layers.LSTM(64, return_sequences=True, name="lstm"),
        layers.Conv1D(256, 5),
        layers.GlobalMaxPooling1D(name="pool"),
    )
    skipping = skip_padding(network(tmp_path, *body, length=100))
    assert skipping["pool"].padding_states and skipping["lstm"].padding_states is None
    body = layers.LSTM(4, return_sequences=True, name="lstm"), layers.GlobalMaxPooling1D(name="pool")
    adjacent = skip_padding(network(tmp_path, *body, length=100), block_steps=lambda *_: 12)
    assert adjacent["pool"].padding_states and adjacent["lstm"].padding_states is None


@pytest.mark.parametrize(("filters", "columns"), [(16, 80), (17, 64)])
def test_a_table_may_grow_by_a_quarter_to_absorb_a_convolution(tmp_path, filters, columns):
    assert pooled_conv(tmp_path, 0.5, filters=filters).layers[0].table.shape[1] == columns


def test_onnx_is_the_faster_file_where_it_looks_up_a_large_convolution(tmp_path):
    is_fastest, target = load_format("onnx").is_fastest, find_target("any")
    assert is_fastest(pooled_conv(tmp_path, 0.1), target)
    assert not is_fastest(pooled_conv(tmp_path, 0.9), target)


def test_a_lookup_before_a_tflite_loop_stores_a_scale_in_four_bytes(tmp_path):
    small, tflite, sizes = network(tmp_path, layers.GRU(16), length=17, columns=10), load_format("tflite"), []
    for words in (1000, 2000):
        table = Weight(np.random.default_rng(0).normal(size=(words, 10)).astype(np.float32))
        resized = small.swap(small.layers[0], replace(small.layers[0], table=table))
        sizes.append(len(tflite.write(quantize(resized, int8_storage_plan(resized), {}))))
    assert (sizes[1] - sizes[0]) / 1000 == pytest.approx(10 + 4, abs=0.1)

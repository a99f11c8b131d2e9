"""Every kind of model file, against the Keras that wrote it."""

import io
import json
import zipfile

import h5py
import numpy as np
import pytest
from tf_keras.src import layers as every_old_layer

from edgeclf import EdgeclfError
from edgeclf.export.check.synthetic import edge_ids
from edgeclf.importers.frameworks import keras, keras2, tf
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.importers.tokenizers.vectorizers import from_vectorizer
from edgeclf.network import Network
from edgeclf.network.evaluate import evaluate
from edgeclf.optimize.fold import fold
from edgeclf.runtime.backends import FORMATS, open_backend
from edgeclf.writers import load_format
from tests.helpers.model_files import edit, edit_h5, saved_by
from tests.helpers.models import classifier, layers, old_classifier, save
from tests.helpers.texts import WORDS

IDS = edge_ids(12, WORDS)
old = keras2()


def assert_exports_as(path, expected, **options):
    model = load_keras_model(path, **options)
    np.testing.assert_allclose(model.scores(IDS), expected, atol=1e-5)
    for format in FORMATS:
        scores = open_backend(format, load_format(format).write(fold(Network(model.layers, 12)))).run_batch(
            IDS
        )
        np.testing.assert_allclose(scores, expected, atol=1e-5)


def stack():
    inner = old.Sequential([old.Input((12, 8)), old.layers.Dense(5), old.layers.BatchNormalization()])
    return old_classifier(
        lambda kinds: kinds.Bidirectional(
            kinds.GRU(4, "tanh", "hard_sigmoid", reset_after=False, return_sequences=True)
        ),
        lambda kinds: inner,
        lambda kinds: kinds.LSTM(4, recurrent_activation="hard_sigmoid"),
        lambda kinds: kinds.Dense(4, "swish"),
        lambda kinds: kinds.Dense(4, "hard_sigmoid"),
        mask=True,
    )


@pytest.mark.parametrize("name", ["model.h5", "model.hdf5", "model.keras", "folder"])
@pytest.mark.slow
def test_keras_2_files_keep_their_slope_and_their_masks(tmp_path, name):
    model = stack()
    model.save(tmp_path / name)
    assert_exports_as(tmp_path / name, model(IDS))


@pytest.mark.parametrize("weights", ["weights.h5", "model.weights.h5"])
@pytest.mark.parametrize("generation", [2, 3])
def test_an_architecture_takes_its_weights_from_another_file(tmp_path, generation, weights):
    sequences = layers.GRU(4, return_sequences=True)
    model = stack() if generation == 2 else classifier(sequences, layers.LSTM(3), length=12, mask=True)
    (tmp_path / "model.json").write_text(model.to_json())
    (model.save if generation == 3 and weights == "weights.h5" else model.save_weights)(
        str(tmp_path / weights)
    )
    assert_exports_as(tmp_path / "model.json", model(IDS), weights=tmp_path / weights)
    with pytest.raises(EdgeclfError, match=r"model\.json holds only the architecture.*--weights"):
        load_keras_model(tmp_path / "model.json")


def test_keras_3_in_hdf5_under_any_name_and_with_operations(tmp_path):
    model = classifier(lambda x: x + layers.Dense(6, tf.nn.relu)(x), layers.GRU(3), length=12, mask=True)
    model.save(tmp_path / "model.h5")
    assert_exports_as((tmp_path / "model.h5").rename(tmp_path / "best.keras"), model(IDS))


def test_the_layout_of_keras_2_13_on_windows(tmp_path):
    model = old_classifier(lambda kinds: kinds.Flatten(), *[lambda kinds: kinds.Dense(3, "tanh")] * 6)
    model.save(tmp_path / "model.keras")

    def as_in_2_13(content):
        result = io.BytesIO()
        with h5py.File(io.BytesIO(content)) as source, h5py.File(result, "w") as target:
            target.create_group("vars")
            for name, group in source["layers"].items():
                kind, _, number = name.partition("dense_")
                name = kind or f"dense_{2 * int(number)}"
                source.copy(group, target, f"_layer_checkpoint_dependencies\\{name}")
        return result.getvalue()

    assert_exports_as(edit(tmp_path / "model.keras", "weights.h5", as_in_2_13), model(IDS))


def test_keras_2_0_has_a_bare_list_of_layers_and_one_kind_of_gru(tmp_path):
    model = old.Sequential(old_classifier(lambda kinds: kinds.GRU(4, reset_after=False)).layers[1:])
    expected = model(IDS)
    config = json.loads(model.to_json())["config"]["layers"][1:]
    config[0]["config"] |= {"dtype": "int32", "batch_input_shape": [None, 12]}
    del config[1]["config"]["reset_after"]
    (tmp_path / "model.json").write_text(
        json.dumps({"class_name": "Sequential", "config": config, "keras_version": "2.0.6"})
    )
    model.save_weights(tmp_path / "weights.h5")
    assert_exports_as(tmp_path / "model.json", expected, weights=tmp_path / "weights.h5")


def test_theano_stored_its_kernels_reversed(tmp_path):
    model = old_classifier(lambda kinds: kinds.Conv1D(3, 4), lambda kinds: kinds.Flatten())
    expected, kernel = model(IDS), model.layers[2].kernel
    kernel.assign(kernel[::-1])
    model.save(tmp_path / "model.h5")
    assert_exports_as(edit_h5(tmp_path / "model.h5", list, backend="theano"), expected)


@pytest.mark.parametrize("cell", ["LSTM", "GRU"])
def test_cudnn_layers_become_plain_ones(tmp_path, cell):
    plain = old_classifier(lambda kinds: kinds.Bidirectional(getattr(kinds, cell)(4)))
    on_gpu = old_classifier(lambda kinds: kinds.Bidirectional(getattr(every_old_layer, f"CuDNN{cell}")(4)))
    plain.save_weights(tmp_path / "plain.h5")
    on_gpu.load_weights(tmp_path / "plain.h5")  # into cuDNN's layout
    on_gpu.save(tmp_path / "model.h5")
    assert_exports_as(tmp_path / "model.h5", plain(IDS))


@pytest.mark.parametrize("format", FORMATS)
def test_the_same_weights_give_the_same_file_from_either_keras_and_with_cudnn_asked_for(tmp_path, format):
    before = old_classifier(lambda kinds: kinds.Bidirectional(kinds.LSTM(4)))
    today = classifier(layers.Bidirectional(layers.LSTM(4, use_cudnn=True)), length=12)
    today.set_weights(before.get_weights())
    loaded = [load_keras_model(each) for each in (before, today)]
    assert len({load_format(format).write(fold(Network(each.layers, 12))) for each in loaded}) == 1
    np.testing.assert_allclose(loaded[1].scores(IDS), before(IDS), atol=1e-6)


@pytest.mark.parametrize("name", ["model.h5", "model.keras", None])
@pytest.mark.parametrize("framework", [old, keras], ids=["keras 2", "keras 3"])
@pytest.mark.slow
def test_mixed_precision_counts_as_float32(tmp_path, framework, name):
    def build():
        if framework is old:
            return old_classifier(lambda kinds: kinds.Bidirectional(kinds.LSTM(4)))
        return classifier(layers.Bidirectional(layers.LSTM(4)), length=12)

    exact = build()
    framework.mixed_precision.set_global_policy("mixed_float16")
    try:
        mixed = build()
    finally:
        framework.mixed_precision.set_global_policy("float32")
    assert np.abs(np.float32(mixed(IDS)) - exact(IDS)).max() > 1e-4
    if name:
        mixed.save(tmp_path / name)
    assert_exports_as(tmp_path / name if name else mixed, exact(IDS))
    assert mixed.layers[-1].compute_dtype == "float16", "a live model is left as it was"


def test_attention_ignored_masks_before_keras_2_10(tmp_path):
    def attend(kinds):
        return lambda x: kinds.MultiHeadAttention(2, 3)(x, x)

    masked, unmasked = (
        old_classifier(attend, lambda kinds: kinds.Flatten(), mask=mask) for mask in (True, False)
    )
    masked.save(tmp_path / "model.h5")
    assert np.abs(masked(IDS) - unmasked(IDS)).max() > 0.01
    np.testing.assert_allclose(load_keras_model(tmp_path / "model.h5").scores(IDS), masked(IDS), atol=1e-5)
    edit_h5(tmp_path / "model.h5", list, keras_version="2.8.0")
    np.testing.assert_allclose(load_keras_model(tmp_path / "model.h5").scores(IDS), unmasked(IDS), atol=1e-5)


@pytest.mark.parametrize("name", ["folder", "model.keras"])
@pytest.mark.parametrize("mode", ["int", "tf_idf"])
def test_a_keras_2_vectorizer_keeps_its_vocabulary(tmp_path, name, mode):
    vectorizer = old.layers.TextVectorization(ngrams=2, output_mode=mode)
    vectorizer.adapt(["one two two", "été two 猫"])
    body = [old.layers.Embedding(20, 3), old.layers.GlobalMaxPooling1D()] if mode == "int" else []
    model = old.Sequential([old.Input((1,), dtype="string"), vectorizer, *body, old.layers.Dense(2)])
    model.save(tmp_path / name)
    loaded = load_keras_model(tmp_path / name)
    assert from_vectorizer(loaded.vectorizer) == from_vectorizer(vectorizer)
    np.testing.assert_array_equal(loaded.model.layers[-1].kernel, model.layers[-1].kernel)


def test_a_saved_model_without_layers_is_run_as_a_graph(tmp_path):
    model = classifier(layers.GlobalMaxPooling1D(), length=12, head=(1,))
    model.export(tmp_path / "folder", verbose=False)
    loaded = load_keras_model(tmp_path / "folder")
    assert (loaded.id_count, loaded.length, bool(loaded.unsupported_reason)) == (WORDS, 12, True)
    np.testing.assert_allclose(loaded.scores(IDS)[:, 1:], keras.ops.sigmoid(model(IDS)), atol=1e-6)


def test_the_evaluator_reads_keras_2_layers_too():
    model = old_classifier(
        lambda kinds: kinds.LayerNormalization(), lambda kinds: kinds.LeakyReLU(), lambda kinds: kinds.GRU(3)
    )
    np.testing.assert_allclose(
        evaluate(Network(load_keras_model(model).layers, 12), IDS), model(IDS), atol=1e-5
    )


def cut_short(path):
    path.write_bytes(path.read_bytes()[:999])


def huge(content):
    return content.replace(b'"input_dim": 60', b'"input_dim": 60000000')


def unpacks_to_too_much(path):
    with zipfile.ZipFile(path, "a") as file:
        file.writestr("more", "")
        file.getinfo("more").file_size = 3 * 2**30


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "Cannot read"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(b"\x80\x04}."), "a pickle without a Keras model"),
        (lambda path: path.write_bytes(b"some text"), "not a Keras model"),
        (lambda path: path.write_text('{"the": 1}'), "not from a model's to_json"),
        (lambda path: path.write_text("version https://git-lfs.example/spec/v1"), "git lfs pull"),
        (cut_short, "damaged"),
        (lambda path: edit(path, "weights.h5", lambda content: content[:999]), "damaged"),
        (lambda path: edit(path, "metadata.json", saved_by("1.2.2")), "Keras 1.2.2"),
        (lambda path: edit(path, "config.json", huge), "60,000,000 words"),
        (
            lambda path: edit(path, "config.json", lambda content: content.replace(b", 40]", b", 40000]")),
            "32,768",
        ),
        (unpacks_to_too_much, "2 GiB"),
    ],
)
def test_a_bad_file_is_named(tmp_path, damage, message):
    path = save(classifier(layers.GlobalMaxPooling1D()), tmp_path)
    damage(path)
    with pytest.raises(EdgeclfError, match=message) as refusal:
        load_keras_model(path)
    assert str(path) in str(refusal.value)


def test_bad_old_files_are_named(tmp_path):
    model = old_classifier(lambda kinds: kinds.GRU(3))
    model.save_weights(tmp_path / "weights.h5")
    for name in ("cut.h5", "time.h5", "folder"):
        model.save(tmp_path / name)
    cut_short(tmp_path / "cut.h5")
    cut_short(tmp_path / "folder" / "saved_model.pb")
    edit_h5(tmp_path / "time.h5", lambda found: found[2]["config"].update(time_major=True))
    causes = {
        "weights.h5": "only weights",
        "cut.h5": "damaged",
        "folder": "damaged",
        "time.h5": "time_major",
        "": "no saved_model",
    }
    for name, cause in causes.items():
        with pytest.raises(EdgeclfError, match=f"{name} .*{cause}"):
            load_keras_model(tmp_path / name)

"""No file runs code, or reads another file, without consent."""

import json
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from edgeclf import EdgeclfError
from edgeclf.export.check.synthetic import edge_ids
from edgeclf.importers.frameworks import keras, keras2, tf
from edgeclf.importers.models.description import ModelDescription
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.importers.models.vetting import vet
from tests.helpers.model_files import edit, edit_h5
from tests.helpers.models import classifier, layers, old_classifier, save
from tests.helpers.texts import WORDS

IDS = edge_ids(12, WORDS)
old = keras2()


@pytest.fixture
def marking(tmp_path):
    """A Keras 2 model whose Lambda leaves a file behind, and that file."""
    mark = tmp_path / "ran"
    function = eval(f"lambda x: [open({str(mark)!r}, 'w').close(), tf.reduce_sum(x, axis=1)][1]", {"tf": tf})
    return old_classifier(lambda kinds: kinds.Lambda(function, name="total")), mark


@pytest.mark.parametrize("name", ["model.h5", "model.keras"])
@pytest.mark.slow
def test_a_keras_2_lambda_runs_only_with_consent_or_is_replaced(tmp_path, marking, name):
    model, mark = marking
    model.save(tmp_path / name)
    expected = model(IDS)
    mark.unlink()
    with pytest.raises(EdgeclfError, match=r"'total'.*--trust-code"):
        load_keras_model(tmp_path / name)
    replaced = load_keras_model(tmp_path / name, custom_objects={"total": lambda x: tf.reduce_sum(x, 1)})
    np.testing.assert_allclose(replaced.scores(IDS), expected, atol=1e-6)
    assert not mark.exists()
    trusted = load_keras_model(tmp_path / name, trust_code=True)
    assert trusted.unsupported_reason is None
    np.testing.assert_allclose(trusted.scores(IDS), expected, atol=1e-6)


def test_a_lambda_cannot_pass_under_the_name_of_a_registered_class(tmp_path, marking):
    model, mark = marking
    model.save(tmp_path / "model.h5")
    mark.unlink()
    edit_h5(tmp_path / "model.h5", lambda found: found[2].update(registered_name="Mine"))
    with pytest.raises(EdgeclfError):
        load_keras_model(tmp_path / "model.h5", custom_objects={"Mine": old.layers.Flatten})
    assert not mark.exists()


@pytest.mark.slow
def test_bytecode_of_another_python_is_named_with_the_way_out(tmp_path, marking):
    marking[0].save(tmp_path / "model.h5")
    edit_h5(tmp_path / "model.h5", lambda found: found[2]["config"].update(function=["4wEAAAAA", None, None]))
    with pytest.raises(EdgeclfError, match="--custom-objects MODULE:total"):
        load_keras_model(tmp_path / "model.h5", trust_code=True)


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_a_mean_from_another_python_runs_with_consent(tmp_path, version):
    model = old_classifier(lambda kinds: kinds.Lambda(lambda x: tf.reduce_mean(x, axis=1)))
    model.save(tmp_path / "model.h5")
    stored = json.loads(Path(__file__).with_name("lambdas.json").read_text())[version]
    function = [stored["lambda x: tf.reduce_mean(x, axis=1)"], None, None]
    edit_h5(tmp_path / "model.h5", lambda found: found[2]["config"].update(function=function))
    with pytest.raises(EdgeclfError, match="--trust-code"):
        load_keras_model(tmp_path / "model.h5")
    loaded = load_keras_model(tmp_path / "model.h5", trust_code=True)
    assert loaded.unsupported_reason is None
    np.testing.assert_allclose(loaded.scores(IDS), model(IDS), atol=1e-6)


def test_a_saved_model_computes_its_lambda_from_its_graph(tmp_path, marking):
    model, mark = marking
    model.save(tmp_path / "folder")
    expected = model(IDS)
    mark.unlink()
    np.testing.assert_allclose(load_keras_model(tmp_path / "folder").scores(IDS), expected, atol=1e-6)
    assert not mark.exists()


def test_a_graph_that_writes_a_file_is_not_run(tmp_path):
    module = tf.Module()
    module.serve = tf.function(lambda ids: (tf.io.write_file(str(tmp_path / "ran"), ""), ids)[1])
    signature = module.serve.get_concrete_function(tf.TensorSpec([None, 3]))
    tf.saved_model.save(module, str(tmp_path / "folder"), signature)
    with pytest.raises(EdgeclfError, match=r"WriteFile.*--trust-code"):
        load_keras_model(tmp_path / "folder")
    assert not (tmp_path / "ran").exists()


def test_only_pure_tensorflow_calls_pass_as_layers(tmp_path):
    model = old_classifier(lambda kinds: lambda x: tf.reduce_mean(x, axis=1))
    model.save(tmp_path / "model.h5")
    np.testing.assert_allclose(load_keras_model(tmp_path / "model.h5").scores(IDS), model(IDS), atol=1e-6)
    edit_h5(tmp_path / "model.h5", lambda found: found[2]["config"].update(function="io.read_file"))
    with pytest.raises(EdgeclfError, match=r"calls tf\.io\.read_file"):
        load_keras_model(tmp_path / "model.h5")


@pytest.mark.parametrize(
    "entry",
    [b'"module": "tabnanny", "class_name": "Dense"', b'"module": "keras.utils", "class_name": "get_file"'],
)
def test_a_file_cannot_name_what_to_import(tmp_path, entry):
    path = save(classifier(layers.Flatten()), tmp_path)
    edit(
        path,
        "config.json",
        lambda content: content.replace(b'"module": "keras.layers", "class_name": "Dense"', entry),
    )
    with pytest.raises(EdgeclfError, match="--custom-objects"):
        load_keras_model(path)
    assert "tabnanny" not in sys.modules


def test_no_local_file_gets_into_a_vocabulary_or_the_weights(tmp_path):
    (tmp_path / "private.txt").write_text("some\nwords\nof\nmine\n")
    vectorizer = layers.TextVectorization(vocabulary=["placeholder"])
    model = keras.Sequential(
        [keras.Input((), dtype="string"), vectorizer, classifier(layers.GRU(2), length=None)]
    )
    private = json.dumps(str(tmp_path / "private.txt")).encode()
    path = edit(save(model, tmp_path), "config.json", lambda text: text.replace(b'["placeholder"]', private))
    with pytest.raises(EdgeclfError, match=r"private\.txt.*--trust-code"):
        load_keras_model(path)

    old_classifier(lambda kinds: kinds.Flatten()).save(tmp_path / "model.h5")
    with h5py.File(tmp_path / "model.h5", "r+") as file:
        file.create_dataset("extra", (3,), "f4", external=[(str(tmp_path / "private.txt"), 0, 12)])
    with pytest.raises(EdgeclfError, match="refers to other files"):
        load_keras_model(tmp_path / "model.h5")


LAYER = """
import tensorflow as tf
from tensorflow.keras.layers import Layer

class Attention(Layer):
    def build(self, shape):
        self.score = tf.keras.layers.Dense(1)

    def call(self, x):
        return tf.reduce_sum(x * tf.nn.softmax(self.score(x), axis=1), axis=1)
"""


@pytest.mark.parametrize("name", ["model.h5", "model.keras"])
def test_a_custom_layer_of_a_keras_2_model_gets_keras_2(tmp_path, name):
    names = {"__name__": "training_script", "old": old}
    exec(LAYER.replace("tensorflow.keras", "tf_keras").replace("tf.keras", "old"), names)
    model = old_classifier(lambda kinds: names["Attention"]())
    model.save(tmp_path / name)
    (tmp_path / "mine.py").write_text(LAYER)
    loaded = load_keras_model(tmp_path / name, custom_objects=[f"{tmp_path / 'mine.py'}:Attention"])
    assert "(Attention)" in loaded.unsupported_reason
    np.testing.assert_allclose(loaded.scores(IDS), model(IDS), atol=1e-6)
    assert sys.modules["keras"] is keras


def test_a_function_is_vetted_even_with_the_name_of_plain_data(tmp_path):
    old_classifier(lambda kinds: kinds.Flatten()).save(tmp_path / "model.keras")
    entry = json.dumps({"class_name": "function", "config": "TypeSpec", "module": "mine"}).encode()
    edit(tmp_path / "model.keras", "config.json", lambda content: content.replace(b'"softmax"', entry))
    with pytest.raises(EdgeclfError, match="custom object TypeSpec"):
        load_keras_model(tmp_path / "model.keras")


def test_an_oversized_input_is_refused_with_the_limit_that_applies(tmp_path):
    layer = {"class_name": "InputLayer", "config": {"name": "ids", "batch_shape": [None, 5_000_001]}}
    with pytest.raises(EdgeclfError, match="limit of 5,000,000"):
        vet(ModelDescription(tmp_path, layer, "3.16", None), keras, {}, trust_code=False)

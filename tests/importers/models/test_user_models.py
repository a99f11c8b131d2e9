"""Models as people keep them: pickled, as weights alone, with several inputs or outputs, or with old code."""

import pickle
import runpy
from dataclasses import replace

import joblib
import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.bench.variants import find_variants
from edgeclf.export import export
from edgeclf.export.inspection import inspect_model
from edgeclf.importers.frameworks import as_keras, keras, keras2, tf
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.runtime.bundle import Bundle
from tests.helpers import models
from tests.helpers.texts import WORDS

IDS = np.random.default_rng(0).integers(WORDS, size=(20, 12)).astype(np.int32)
both_keras = pytest.mark.parametrize("version", [2, 3])


def framework(version):
    return keras if version == 3 else keras2()


def saved(model, folder, version):
    model.save(path := folder / ("model.keras" if version == 3 else "model.h5"))
    return path


def pooled(k, ids, words=WORDS):
    rows = k.layers.Embedding(words, 4, embeddings_initializer="normal")(ids)
    return k.layers.GlobalMaxPooling1D()(k.layers.Conv1D(4, 2, kernel_initializer="he_normal")(rows))


def assert_same_scores(loaded, expected):
    np.testing.assert_allclose(loaded.scores(IDS), expected, atol=1e-6)


def refusal(*arguments, **options):
    with pytest.raises(EdgeclfError) as caught:
        load_keras_model(*arguments, **options)
    message = str(caught.value)
    assert "\n" not in message and "in user code" not in message and len(message) < 600
    return message


@both_keras
@pytest.mark.parametrize(
    "dump",
    [
        lambda model, path: path.write_bytes(pickle.dumps(model, 2)),
        lambda model, path: joblib.dump({"classes": np.arange(3), "model": model}, path, compress=3),
    ],
    ids=["pickle", "joblib"],
)
def test_a_pickled_model_is_read_from_its_archive(tmp_path, version, dump):
    model = models.topic_model() if version == 3 else models.old_classifier(lambda kinds: kinds.GRU(3))
    dump(model, tmp_path / "model.pkl")
    assert_same_scores(load_keras_model(tmp_path / "model.pkl"), model(IDS))


def test_a_pickled_model_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    model = models.classifier(keras.layers.Lambda(lambda x: x[:, 0]))
    (path := tmp_path / "model.pkl").write_bytes(pickle.dumps([Touch(), model]))
    assert "--trust-code" in refusal(path)
    path.write_bytes(pickle.dumps(Touch()))
    assert "a pickle without a Keras model" in refusal(path)
    path.write_bytes(pickle.dumps([model, models.topic_model()]))
    assert "several Keras models" in refusal(path)
    assert not (tmp_path / "touched").exists()


BUILD = """
from tensorflow import keras
from tensorflow.keras import layers

def build(extra=0, start=True):
    body = [layers.Embedding(60, 4), layers.GRU(3), layers.Dense(3, "softmax")]
    body += [layers.Dense(3, "softmax") for _ in range(extra)]
    return keras.Sequential([keras.Input((12,))] * start + body)

def longer():
    return build(1)

def unbuilt():
    return build(start=False)

def needs(size):
    return size
"""


def with_weights(folder, version, file, function="build"):
    (folder / "build.py").write_text(BUILD)
    with as_keras(framework(version)):
        model = runpy.run_path(str(folder / "build.py"))[function]()
    model.save_weights(str(folder / file))
    return model


@pytest.mark.parametrize(("version", "file"), [(3, "a.weights.h5"), (2, "a.h5"), (2, "checkpoint-1")])
def test_weights_alone_load_into_the_model_of_a_function(tmp_path, version, file):
    model = with_weights(tmp_path, version, file)
    loaded = load_keras_model(tmp_path / "build.py:build", weights=tmp_path / file)
    assert loaded.framework is framework(version) and not loaded.unsupported_reason
    assert_same_scores(loaded, model(IDS))
    assert f"build.py:build --weights {tmp_path / file}" in refusal(tmp_path / file)
    assert "same layers as training" in refusal(tmp_path / "build.py:longer", weights=tmp_path / file)
    with_weights(tmp_path, version, file, "longer")
    assert "same layers as training" in refusal(tmp_path / "build.py:build", weights=tmp_path / file)


@pytest.mark.parametrize(
    ("function", "message"),
    [("needs", "must take no arguments"), ("unbuilt", "keras.Input"), ("other", "does not define 'other'")],
)
def test_a_function_that_gives_no_model_is_explained(tmp_path, function, message):
    with_weights(tmp_path, 3, "a.weights.h5")
    assert message in refusal(tmp_path / f"build.py:{function}", weights=tmp_path / "a.weights.h5")
    assert "--weights FILE" in refusal(tmp_path / f"build.py:{function}")


def test_bench_runs_the_function_that_a_bundle_names_only_if_trusted(topics, tmp_path):
    with_weights(tmp_path, 3, "a.weights.h5")
    model, weights = tmp_path / "build.py:build", tmp_path / "a.weights.h5"
    export(replace(topics, model=model, weights=weights, data=None, format=["onnx"], out=tmp_path / "out"))
    assert "--trust-code" in find_variants(Bundle(tmp_path / "out"), "local", False)[1]["keras float32"]
    assert not find_variants(Bundle(tmp_path / "out"), "local", True)[1]


@both_keras
def test_several_inputs_take_the_same_ids_on_the_fast_route(tmp_path, version):
    k = framework(version)
    inputs = {name: k.Input((12,), name=name) for name in "ba"}
    joined = k.layers.Concatenate()([pooled(k, each) for each in inputs.values()])
    model = k.Model(inputs, k.layers.Dense(3, "softmax")(joined))
    loaded = load_keras_model(saved(model, tmp_path, version))
    assert not loaded.unsupported_reason and set(loaded.shared_inputs) == {"a", "b"}
    assert_same_scores(loaded, model({"a": IDS, "b": IDS}))


def test_several_inputs_need_labels_that_confirm_them(topics, tmp_path):
    inputs, topic_model = [keras.Input((12,)) for _ in range(3)], models.topic_model()
    model = keras.Model(
        inputs, keras.layers.Activation("softmax")(keras.layers.Add()([topic_model(each) for each in inputs]))
    )
    options = replace(
        topics, model=models.save(model, tmp_path), format=["tflite", "onnx", "c"], out=tmp_path / "out"
    )
    with pytest.raises(EdgeclfError, match=r"has 3 inputs.*labelled --data"):
        export(replace(options, data=None))
    assert any("same ids to all 3 inputs" in note for note in export(options).notes)
    assert Classifier.load(options.out, "c").predict("w4 w7").label == "football"


@both_keras
@pytest.mark.parametrize(
    ("shape", "words", "message"),
    [
        ((3,), None, "not token ids"),
        ((12,), None, "not token ids"),
        ((5,), WORDS, "differ"),
        ((12,), 9, "differ"),
    ],
)
def test_an_input_that_takes_something_else_is_named(tmp_path, version, shape, words, message):
    k = framework(version)
    text, other = k.Input((12,), name="text"), k.Input(shape, name="side")
    state = pooled(k, text)
    joined = k.layers.Concatenate()([state, pooled(k, other, words) if words else other])
    outputs = [k.layers.Dense(3, "softmax", name=name)(x) for name, x in (("main", joined), ("aux", state))]
    path = saved(model := k.Model([text, other], outputs), tmp_path, version)
    found = refusal(path, output="main")
    assert message in found and "'side'" in found
    assert_same_scores(load_keras_model(path, output="aux"), model([IDS, np.zeros((20, *shape))])[1])


@both_keras
@pytest.mark.parametrize("by_name", [False, True])
def test_one_of_several_outputs_is_picked_with_its_own_loss(tmp_path, version, by_name):
    k = framework(version)
    state = pooled(k, ids := k.Input((12,)))
    outputs = [k.layers.Dense(3, name="topic")(state), k.layers.Dense(1, name="rating")(state)]
    losses = [k.losses.SparseCategoricalCrossentropy(from_logits=True), "mse"]
    if by_name:
        outputs, losses = (dict(zip(("topic", "rating"), each, strict=True)) for each in (outputs, losses))
    (model := k.Model(ids, outputs)).compile(loss=losses)
    path, expected = saved(model, tmp_path, version), model(IDS)
    topic, rating = (expected["topic"], expected["rating"]) if by_name else expected
    assert_same_scores(load_keras_model(path, output="topic"), tf.nn.softmax(topic))
    assert_same_scores(load_keras_model(path, output="rating"), rating)
    assert "has 2 outputs. Pass --output with one of: " in refusal(path)
    assert "no output 'mood'" in refusal(path, output="mood")
    assert "rating" in inspect_model(path).missing["--output NAME"]


def test_a_subclassed_model_has_its_outputs_by_key():
    class Heads(keras.Model):
        def __init__(self):
            super().__init__()
            self.body = models.topic_model()

        def call(self, ids):
            return {"topic": self.body(ids), "reversed": self.body(ids[:, ::-1])}

    expected = (model := Heads())(IDS)
    assert "one of: reversed, topic." in refusal(model)
    assert_same_scores(load_keras_model(model, output="topic"), expected["topic"])


BLOCK = """
from tensorflow.keras import layers

class Block(layers.Layer):
    def __init__(self, width, always=None):
        super().__init__()
        self.width, self.always = width, always
        self.dense = layers.Dense(width)
        self.last = layers.BatchNormalization() if always == "norm" else layers.Dropout(0.5)

    def call(self, x, training=None):
        return self.last(self.dense(x), training=True if self.always else training)

    def get_config(self):
        return super().get_config() | {"width": self.width, "always": self.always}
"""


def with_block(folder, version, always=None):
    (folder / "block.py").write_text(BLOCK)
    with as_keras(k := framework(version)):
        block = runpy.run_path(str(folder / "block.py"))["Block"](5, always)
    ids = k.Input((12,))
    model = k.Model(ids, k.layers.Dense(3, "softmax")(block(pooled(k, ids))))
    return model, saved(model, folder, version), [f"{folder}/block.py:Block"]


@both_keras
def test_a_layer_whose_init_lacks_kwargs_loads(tmp_path, version):
    model, path, custom_objects = with_block(tmp_path, version)
    assert_same_scores(load_keras_model(path, custom_objects=custom_objects), model(IDS))


@both_keras
@pytest.mark.parametrize("always", ["drop", "norm"])
def test_training_true_in_a_custom_layer_is_refused(tmp_path, version, always):
    _, path, custom_objects = with_block(tmp_path, version, always)
    assert "called with training=True" in refusal(path, custom_objects=custom_objects)


@both_keras
@pytest.mark.parametrize("kind", ["Dropout", "BatchNormalization", "nested"])
def test_training_true_after_an_unsupported_layer_is_refused(tmp_path, version, kind):
    k = framework(version)
    rows = k.layers.Embedding(WORDS, 4)(ids := k.Input((12,)))
    layer = k.layers.BatchNormalization() if kind == "BatchNormalization" else k.layers.Dropout(0.5)
    layer = k.Sequential([layer]) if kind == "nested" else layer
    x = k.layers.Flatten()(layer(k.layers.Attention()([rows, rows]), training=True))
    path = saved(k.Model(ids, k.layers.Dense(3, "softmax")(x)), tmp_path, version)
    assert "called with training=True" in refusal(path)


@pytest.mark.parametrize("form", ["model.h5", "model.keras", "folder"])
def test_a_ragged_input_is_refused(tmp_path, form):
    k = keras2()
    ids = k.Input((None,), dtype="int32", ragged=True)
    k.Model(ids, k.layers.Dense(3, "softmax")(k.layers.LSTM(2)(k.layers.Embedding(9, 2)(ids)))).save(
        tmp_path / form
    )
    assert "ragged=False" in refusal(tmp_path / form)


OLD_CODE = """\
from keras import backend as K
from keras.engine.topology import Layer

class Block(Layer):
    def __init__(self, width, always, **kwargs):
        super().__init__(**kwargs)

    def build(self, shape):
        self.query = self.add_weight((shape[-1], 1), name="query")
        self.trainable_weights = [self.query]
"""


@both_keras
def test_code_for_an_old_keras_gets_every_change_in_one_message(tmp_path, version):
    _, path, custom_objects = with_block(tmp_path, version)
    (tmp_path / "block.py").write_text(OLD_CODE)
    message = refusal(path, custom_objects=custom_objects)
    assert "No module named 'keras.engine' (line 2 of block.py)" in message
    assert "line 2: import Layer, InputSpec and Input from keras.layers" in message
    assert "line 9: pass the shape" in message and "line 10: create the weights with add_weight" in message
    (tmp_path / "block.py").write_text(OLD_CODE.replace("engine.topology", "layers"))
    message = refusal(path, custom_objects=custom_objects)
    assert "line 10: create the weights" in message and "line 2:" not in message

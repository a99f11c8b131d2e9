import numpy as np
import pytest

from edgeclf import EdgeclfError
from edgeclf.importers.frameworks import keras, tf
from edgeclf.importers.models.description import version_of
from edgeclf.importers.models.keras_model import load_keras_model
from edgeclf.importers.tokenizers.vectorizers import from_vectorizer
from edgeclf.network import Network
from edgeclf.network.evaluate import evaluate
from tests.helpers.model_files import edit, saved_by
from tests.helpers.models import classifier, layers, randomize, save

Mean = layers.GlobalAveragePooling1D
IDS = np.array([[3, 9, 4, 0, 0, 0], [0, 0, 7, 0, 5, 1], [2, 2, 8, 6, 1, 9]], np.int32)


def assert_both_give(model, expected):
    np.testing.assert_allclose(model.scores(IDS), expected, atol=1e-5)
    np.testing.assert_allclose(evaluate(Network(model.layers, 6), IDS), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("head", "loss", "probabilities"),
    [
        ((1, "sigmoid"), None, lambda y: np.hstack([1 - y, y])),
        ((1,), "hinge", lambda y: 1 / (1 + np.exp(np.hstack([y, -y])))),
        ((3,), None, lambda y: np.exp(y) / np.exp(y).sum(axis=1, keepdims=True)),
        ((3,), keras.losses.BinaryCrossentropy(from_logits=True), lambda y: 1 / (1 + np.exp(-y))),
        ((3, "sigmoid"), None, lambda y: y),
    ],
)
def test_every_head_gives_one_probability_per_label(tmp_path, head, loss, probabilities):
    model = classifier(Mean(), head=head, length=6)
    model.compile(loss=loss)
    assert_both_give(load_keras_model(save(model, tmp_path)), probabilities(model(IDS).numpy()))


@pytest.mark.slow
def test_a_lambda_runs_only_with_consent(tmp_path):
    mark = tmp_path / "ran"
    function = eval(f"lambda x: [open({str(mark)!r}, 'w').close(), tf.reduce_sum(x, axis=1)][1]", {"tf": tf})
    model = classifier(layers.Lambda(function, name="total"), length=6)
    path, expected = save(model, tmp_path), model(IDS).numpy()
    mark.unlink()
    with pytest.raises(EdgeclfError, match=r"'total'.*--trust-code"):
        load_keras_model(path)
    assert not mark.exists()
    assert_both_give(load_keras_model(path, trust_code=True), expected)


def test_files_of_earlier_keras_keep_their_mask_through_a_stack(tmp_path):
    model = classifier(layers.LSTM(4, return_sequences=True), layers.GRU(3), mask=True, length=None)
    unpadded = np.concatenate([model(row[row != 0][None]) for row in IDS])
    drops_mask = np.abs(model(IDS) - unpadded).max() > 1e-3
    assert drops_mask == (version_of(keras.__version__) >= (3, 16))
    assert_both_give(
        load_keras_model(edit(save(model, tmp_path), "metadata.json", saved_by("3.10.0"))), unpadded
    )


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_vectorizer_around_a_nested_model_is_lifted_out(tmp_path, line_end):
    texts = ["one two\x85three Été", "two two 猫 a\u2028b five six seven"]
    vectorizer = layers.TextVectorization(output_sequence_length=6)
    vectorizer.adapt(texts)
    inner = classifier(Mean(), head=(1,), length=None)
    inner.compile("adam", "hinge")
    model = keras.Sequential(
        [keras.Input((1,), dtype="string"), vectorizer, inner, layers.Activation("sigmoid")]
    )
    path = edit(save(model, tmp_path), "vocabulary.txt", lambda content: content.replace(b"\n", line_end))
    loaded = load_keras_model(path)
    assert loaded.length == 6
    assert from_vectorizer(loaded.vectorizer) == from_vectorizer(vectorizer)
    positive = keras.ops.sigmoid(inner(IDS)).numpy()
    assert_both_give(loaded, np.hstack([1 - positive, positive]))


def test_training_settings_that_keras_no_longer_knows_do_no_harm(tmp_path):
    model = classifier(layers.LSTM(3, kernel_regularizer="l2"), length=6)

    def renamed(content):
        return content.replace(b'"Orthogonal"', b'"OrthogonalInitializer"').replace(b'"L2"', b'"Mine"')

    assert_both_give(load_keras_model(edit(save(model, tmp_path), "config.json", renamed)), model(IDS))


def diverged():
    model = classifier(Mean())
    model.weights[0].assign(model.weights[0] * np.nan)
    return model


def end_to_end(x):
    """Only one part has a mask, and it counts."""
    return layers.Concatenate(1)([x, layers.Conv1D(6, 2)(x)])


def ragged():
    vectorizer = layers.TextVectorization(vocabulary=["a"], ragged=True)
    return keras.Sequential([keras.Input((), dtype="string"), vectorizer, classifier(Mean(), length=None)])


def two_inputs():
    ids = [keras.Input((5,)), keras.Input((5,))]
    return keras.Model(ids, layers.Dense(2)(layers.Concatenate()(ids)))


def regression():
    model = classifier(Mean(), head=(2,))
    model.compile(loss="mse")
    return model


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: classifier(layers.LSTM(3, stateful=True), batch=1), "stateful"),
        (two_inputs, "not token ids"),
        (lambda: classifier(lambda x: layers.Dropout(0.5)(x, training=True), Mean()), "training=True"),
        (lambda: classifier(), "every token"),
        (lambda: classifier(Mean(), head=(1, "softmax")), "one unit"),
        (lambda: classifier(Mean(), head=(2, "relu")), "ends in relu"),
        (lambda: randomize(keras.Sequential([keras.Input((5, 3)), layers.GRU(2)])), "not a row of token ids"),
        (ragged, "ragged"),
        (diverged, "NaN"),
        (regression, "regression, of only one value"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(tmp_path, build, message):
    with pytest.raises(EdgeclfError, match=message):
        load_keras_model(save(build(), tmp_path))


@pytest.mark.parametrize(
    ("build", "unsupported_reason"),
    [
        (lambda: classifier(layers.SeparableConv1D(3, 2, name="odd"), Mean()), "'odd' (SeparableConv1D)"),
        (lambda: classifier(layers.Conv1D(4, 2, groups=2), Mean()), "groups=2"),
        (lambda: classifier(lambda x: layers.LSTM(3, return_state=True)(x)[2]), "its state"),
        (lambda: classifier(layers.Lambda(lambda x: x[:, -1], name="last")), "'last' (Lambda)"),
        (lambda: classifier(lambda x: layers.GRU(3)(x, mask=x[:, :, 0] > 0)), "custom mask"),
        (lambda: classifier(end_to_end, layers.GRU(3), mask=True), "masked sequences along time"),
        (lambda: classifier(Mean(), layers.Dense(3, gelu)), "activation gelu"),
    ],
)
def test_what_the_fast_route_lacks_is_named(build, unsupported_reason):
    assert unsupported_reason in load_keras_model(build()).unsupported_reason


def gelu(x):
    """Not Keras's function of that name."""
    return x * keras.ops.sigmoid(1.702 * x)

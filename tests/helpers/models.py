"""Small Keras models that the tests make for themselves."""

import numpy as np

from edgeclf.importers.frameworks import keras, keras2
from edgeclf.runtime.tokenizer import Tokenizer
from tests.helpers.texts import WORDS

layers = keras.layers


def randomize(model, seed=0):
    """Biases too: with Keras's zeros, padding would leave the state at zero and hide faults."""
    random = np.random.default_rng(seed)
    for variable in model.weights:
        spread = 1.0 if variable.name == "embeddings" else 0.4 if variable.ndim == 1 else 1.2
        fan_in = np.prod(variable.shape[:-1]) if variable.ndim > 1 and variable.name != "embeddings" else 1
        values = random.normal(0, spread / np.sqrt(fan_in), variable.shape)
        variable.assign(np.abs(values) + 0.5 if "variance" in variable.name else values)
    return model


def classifier(*body, length=40, mask=False, head=(3, "softmax"), words=WORDS, columns=6, batch=None):
    """An embedding, `body` and a Dense head. Sequential if `body` is all layers, else Functional."""
    steps = [layers.Embedding(words, columns, mask_zero=mask), *body]
    steps += [layers.Dense(*head)] if head else []
    x = ids = keras.Input((length,), batch, dtype="int32")
    if all(isinstance(step, keras.Layer) for step in steps):
        return randomize(keras.Sequential([ids, *steps]))
    for step in steps:
        x = step(x)
    return randomize(keras.Model(ids, x))


def old_classifier(*body, length=12, mask=False):
    """In Keras 2. `body` holds functions from its layers module to a layer."""
    old = keras2()
    x = ids = old.Input((length,))
    for make in (lambda kinds: kinds.Embedding(WORDS, 6, mask_zero=mask), *body):
        x = make(old.layers)(x)
    model = old.Model(ids, old.layers.Dense(3, "softmax")(x))
    random = np.random.default_rng(0)
    model.set_weights(
        [random.normal(0, 0.7, each.shape) ** (2 if each.ndim == 1 else 1) for each in model.get_weights()]
    )
    return model


def tokenizer(words):
    return Tokenizer(words.spec, words.vocabulary)


def save(model, folder):
    model.save(folder / "model.keras")
    return folder / "model.keras"


def topic_model(length=12):
    """Built by hand to solve `topic_texts`. It forgets, so it fails when padding follows the text."""
    model = classifier(layers.SimpleRNN(3, activation="linear"), length=length, columns=3)
    table = np.eye(3)[np.arange(WORDS) % 3] + np.random.default_rng(0).normal(0, 0.1, (WORDS, 3))
    table[0] = [0.3, 0, 0]
    model.set_weights([table, np.eye(3), 0.7 * np.eye(3), np.zeros(3), 3 * np.eye(3), np.zeros(3)])
    return model

"""The Keras models, of stock layers only."""

from typing import Any

from edgeclf.importers.frameworks import keras
from edgeclf.training.designs import ModelConfig

layers = keras.layers


def _dropped(x: Any, design: ModelConfig) -> Any:
    return layers.Dropout(design.dropout)(x) if design.dropout else x


def _convolved(x: Any, design: ModelConfig, padding: str) -> Any:
    x = layers.Conv1D(design.filters, design.kernel, padding=padding, activation="relu")(x)
    return _dropped(layers.MaxPooling1D(design.pool)(x), design)


def _summary(x: Any, mask: Any, design: ModelConfig) -> Any:
    """From a sequence of embeddings to a vector."""
    match design.arch:
        case "bow":
            return layers.GlobalAveragePooling1D()(x)
        case "cnn":
            return layers.Flatten()(_convolved(x, design, "same"))
        case "cnn-strided":
            return layers.Flatten()(layers.Conv1D(design.filters, design.kernel, 2, activation="relu")(x))
        case "cnn-lstm" | "crnn":
            return layers.LSTM(design.units)(
                _convolved(x, design, "valid" if design.arch == "crnn" else "same")
            )
        case "gru":
            return layers.GRU(design.units)(x)
        case "lstm":
            return layers.LSTM(design.units)(x)
        case "bilstm-stacked":
            x = layers.Bidirectional(layers.LSTM(design.units, return_sequences=True))(x)
    # By hand, because Keras 3.16 drops the mask after a recurrence that returns sequences.
    return layers.Bidirectional(layers.LSTM(design.units))(x, mask=mask)


def build(design: ModelConfig, classes: int) -> Any:
    """With a mask, the model takes texts of any length."""
    assert design.words, "encoding decides the size of the vocabulary"
    if design.counts_words:
        x = given = keras.Input((design.words - 1,), name="counts")
    else:
        given = keras.Input((None if design.mask else design.length,), dtype="int32", name="ids")
        embedding = layers.Embedding(design.words, design.columns, mask_zero=design.mask)
        x = embedding(given)
        x = _summary(
            x if design.arch == "crnn" else _dropped(x, design), embedding.compute_mask(given), design
        )
    if design.dense:
        x = _dropped(layers.Dense(design.dense, "relu")(x), design)
    # Random weights would stay in a linear model, for every word that is too rare to unlearn them.
    start = "zeros" if x is given else "glorot_uniform"
    head = layers.Dense(*((1, "sigmoid") if classes == 2 else (classes, "softmax")), kernel_initializer=start)
    return keras.Model(given, head(x), name=design.arch.replace("-", "_"))

"""Builds the Keras model for each architecture, from standard layers only."""

from typing import Any

from edgeclf.importers.frameworks import keras
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.training.model_config import ModelConfig

layers = keras.layers


def _dropout(x: Any, config: ModelConfig) -> Any:
    return layers.Dropout(config.dropout)(x) if config.dropout else x


def _conv_block(x: Any, config: ModelConfig, padding: str) -> Any:
    x = layers.Conv1D(config.filters, config.kernel, padding=padding, activation="relu")(x)
    return _dropout(layers.MaxPooling1D(config.pool)(x), config)


def _encoder(x: Any, mask: Any, config: ModelConfig) -> Any:
    """Apply the architecture's own layers, which reduce a sequence of embeddings to one vector."""
    match config.arch:
        case "bow":
            return layers.GlobalAveragePooling1D()(x)
        case "cnn":
            return layers.Flatten()(_conv_block(x, config, "same"))
        case "cnn-strided":
            return layers.Flatten()(layers.Conv1D(config.filters, config.kernel, 2, activation="relu")(x))
        case "cnn-lstm" | "crnn":
            padding = "valid" if config.arch == "crnn" else "same"
            return layers.LSTM(config.units)(_conv_block(x, config, padding))
        case "gru":
            return layers.GRU(config.units)(x)
        case "lstm":
            return layers.LSTM(config.units)(x)
        case "bilstm-stacked":
            x = layers.Bidirectional(layers.LSTM(config.units, return_sequences=True))(x)
    # Pass the mask explicitly, because Keras 3.16 drops it after a recurrent layer that returns sequences.
    return layers.Bidirectional(layers.LSTM(config.units))(x, mask=mask)


def output_layer(task: TaskName, outputs: int) -> tuple[int, str]:
    """Return the last layer's units and activation. One sigmoid serves for two classes."""
    if task is TaskName.SINGLE_LABEL:
        return (1, "sigmoid") if outputs == 2 else (outputs, "softmax")
    return outputs, "linear" if task is TaskName.REGRESSION else "sigmoid"


def build(config: ModelConfig, task: TaskName, outputs: int, embeddings: "Array | None" = None) -> Any:
    """Return an untrained model, whose embedding may start from a table. A masked one accepts any length."""
    assert config.words, "encoding decides the size of the vocabulary"
    if config.counts_words:
        x = inputs = keras.Input((config.words - 1,), name="counts")
    else:
        inputs = keras.Input((None if config.mask else config.length,), dtype="int32", name="ids")
        embedding = layers.Embedding(config.words, config.columns, mask_zero=config.mask)
        x = embedding(inputs)
        if embeddings is not None:
            embedding.set_weights([embeddings])
        x = x if config.arch == "crnn" else _dropout(x, config)
        x = _encoder(x, embedding.compute_mask(inputs), config)
    if config.dense:
        x = _dropout(layers.Dense(config.dense, "relu")(x), config)
    # A linear model starts from zeros, because rare words would otherwise keep their random initial weights.
    initializer = "zeros" if x is inputs else "glorot_uniform"
    units, activation = output_layer(task, outputs)
    head = layers.Dense(units, activation, kernel_initializer=initializer)
    return keras.Model(inputs, head(x), name=config.arch.replace("-", "_"))

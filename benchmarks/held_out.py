"""Trains models of other shapes than the reference models. They are only timed, so one epoch is enough."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.models import BenchmarkModel, data_files, read_rows
from edgeclf.runtime.text_spec import Side

_WORDS, _TEXTS = 8000, 2500
_CONV: dict[str, Any] = {"activation": "relu"}
Body = list[tuple[str, tuple[int, ...], dict[str, Any]]]  # each layer with its arguments
Recipe = tuple[int, Side, int, Body]  # with the sequence length, the padding side and the embedding dimension
# The C was profiled and tuned on these. Once that happens to the held-out ones, they belong here too.
TUNING: dict[str, Recipe] = {
    "wide_conv": (400, "pre", 100, [("Conv1D", (250, 5), _CONV), ("GlobalMaxPooling1D", (), {})]),
    "stacked_conv": (
        300,
        "post",
        48,
        [
            ("Conv1D", (96, 3), _CONV),
            ("MaxPooling1D", (2,), {}),
            ("Conv1D", (96, 3), _CONV),
            ("MaxPooling1D", (2,), {}),
            ("Conv1D", (128, 3), _CONV),
            ("GlobalMaxPooling1D", (), {}),
            ("Dense", (64,), _CONV),
        ],
    ),
    "mean": (256, "post", 50, [("GlobalAveragePooling1D", (), {}), ("Dense", (72,), _CONV)]),
    "large_gru": (200, "pre", 96, [("GRU", (256,), {})]),
    "large_lstm": (250, "pre", 128, [("LSTM", (192,), {})]),
    "post_padded_lstm": (150, "post", 40, [("LSTM", (56,), {})]),
}
HELD_OUT: dict[str, Recipe] = {
    "conv_300x3": (350, "pre", 64, [("Conv1D", (300, 3), _CONV), ("GlobalMaxPooling1D", (), {})]),
    "conv_128x5_twice": (
        450,
        "post",
        80,
        [
            ("Conv1D", (128, 5), _CONV),
            ("MaxPooling1D", (3,), {}),
            ("Conv1D", (128, 5), _CONV),
            ("GlobalMaxPooling1D", (), {}),
            ("Dense", (48,), _CONV),
        ],
    ),
    "mean_100": (300, "pre", 100, [("GlobalAveragePooling1D", (), {}), ("Dense", (40,), _CONV)]),
    "gru_200": (300, "pre", 72, [("GRU", (200,), {})]),
    "lstm_224": (280, "pre", 90, [("LSTM", (224,), {})]),
    "post_padded_lstm_72": (220, "post", 60, [("LSTM", (72,), {})]),
}


def _train(recipe: Recipe, train_file: Path, folder: Path) -> None:
    from tf_keras.preprocessing.text import Tokenizer

    from edgeclf.importers.frameworks import keras

    (length, padding, dimension, body), data = recipe, read_rows(train_file).sample(_TEXTS)
    tokenizer = Tokenizer(_WORDS)
    tokenizer.fit_on_texts(data.texts)
    ids = keras.utils.pad_sequences(tokenizer.texts_to_sequences(data.texts), length, padding=padding)
    keras.utils.set_random_seed(0)
    layers = [getattr(keras.layers, kind)(*sizes, **settings) for kind, sizes, settings in body]
    start = [keras.Input((length,), dtype="int32"), keras.layers.Embedding(_WORDS, dimension)]
    labels, truth = np.unique(data.labels or [], return_inverse=True)
    model = keras.Sequential([*start, *layers, keras.layers.Dense(len(labels), "softmax")])
    model.compile(keras.optimizers.Adam(0.003), "sparse_categorical_crossentropy")
    model.fit(ids, truth, verbose=0)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_text(tokenizer.to_json())
    model.save(folder / "model.keras")


def trained_models(
    recipes: dict[str, Recipe], data: Path, work: Path, data_set: str = "imdb"
) -> list[BenchmarkModel]:
    """Return the models, and train those that are not yet in `work`."""
    found, files = [], data_files(data, data_set)
    labels = ",".join(sorted(set(read_rows(files[0]).labels or ())))
    for name, recipe in recipes.items():
        folder, padding = work.resolve() / name, recipe[1]
        if not (folder / "model.keras").exists():
            _train(recipe, files[0], folder)
        # A model that is barely trained could seem to contradict its padding side or its label order.
        flags = ["--tokenizer", "tokenizer.json", "--padding", padding, "--truncating", "pre", "--insist"]
        found.append(
            BenchmarkModel(name, folder / "model.keras", [*flags, "--labels", labels], *files, folder)
        )
    return found

"""Trains the demo's convolutional classifier, and writes a folder in which export and bench need no flags."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgeclf.data import Data
from edgeclf.data.delimited import write_csv
from edgeclf.importers.tokenizers import TOKENIZER_FILTERS, VocabularyOptions, read_tokenizer
from edgeclf.labels import output_indices
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import Tokenizer
from edgeclf.training.reviews import LABELS

_WORDS, _LENGTH, _EPOCHS, _BATCH = 7000, 450, 2, 128
_OFFSETS = VocabularyOptions(index_from=3, start_id=1, oov_id=2)
_HELD_OUT = 10  # one text in this many for validation, and as many for the test
_MARK = "# Written by edgeclf demo, which replaces this folder's files when it runs again.\n"
_SETTINGS = f"""{_MARK}
[export]
model = "model.keras"
out = "bundle"
data = "validation.csv"
labels = {json.dumps(LABELS)}
tokenizer = "word_index.json"
index-from = {_OFFSETS.index_from}
start-id = {_OFFSETS.start_id}
oov-id = {_OFFSETS.oov_id}
padding = "pre"
truncating = "pre"

[bench]
bundles = ["bundle", "bundle-slim"]
data = "test.csv"
"""


def train_demo(data: Data, folder: Path, progress: Callable[[str], None]) -> Path:
    """Returns the settings file."""
    settings = folder / "edgeclf.toml"
    held_out = len(data.texts) // _HELD_OUT
    try:
        ours = settings.is_file() and settings.read_text(errors="replace").startswith(_MARK)
        if folder.exists() and any(folder.iterdir()) and not ours:
            raise EdgeclfError(
                f"Will not write into {folder}, which holds other files. Choose another --out."
            )
        folder.mkdir(parents=True, exist_ok=True)
        settings.write_text(_SETTINGS)
        write_csv(data.part(slice(held_out)), folder / "validation.csv")
        write_csv(data.part(slice(held_out, 2 * held_out)), folder / "test.csv")
        write_csv(training := data.part(slice(2 * held_out, None)), folder / "train.csv")
        _train(training, folder, progress)
    except OSError as error:
        raise EdgeclfError(f"Cannot write to {folder}: {error.strerror}.") from None
    return settings


def _train(data: Data, folder: Path, progress: Callable[[str], None]) -> None:
    progress("Building the vocabulary")
    from edgeclf.importers.frameworks import keras

    spaces = str.maketrans(dict.fromkeys(TOKENIZER_FILTERS, " "))
    counts = Counter(word for text in data.texts for word in text.lower().translate(spaces).split())
    ranks = {word: rank for rank, (word, _) in enumerate(counts.most_common(_WORDS), 1)}
    (folder / "word_index.json").write_text(json.dumps(ranks))
    words = read_tokenizer(folder / "word_index.json", _OFFSETS, _WORDS)
    ids = Tokenizer(replace(words.spec, length=_LENGTH), words.vocabulary).rows(data.texts)

    keras.utils.set_random_seed(0)
    model = _imdb_cnn(keras)
    model.compile("adam", "binary_crossentropy")
    show = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda epoch, _: progress(
            f"Training on {len(ids):,} reviews: epoch {epoch + 1} of {_EPOCHS}"
        )
    )
    model.fit(ids, output_indices(data, LABELS), _BATCH, _EPOCHS, verbose=0, callbacks=[show])
    trained = _imdb_cnn(keras)  # without the optimizer's state, which would triple the file
    trained.set_weights(model.get_weights())
    trained.save(folder / "model.keras")


def _imdb_cnn(keras: Any) -> Any:
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input((_LENGTH,), dtype="int32"),
            layers.Embedding(_WORDS, 32),
            layers.Conv1D(32, 3, padding="same", activation="relu"),
            layers.MaxPooling1D(2),
            layers.Flatten(),
            layers.Dense(250, activation="relu"),
            layers.Dense(1, activation="sigmoid"),
        ]
    )

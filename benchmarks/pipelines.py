"""Measures bundles of models that were trained behind a stemmer or a scikit-learn vectorizer."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from nltk.stem import PorterStemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

from benchmarks import command
from benchmarks.measurements import Figures
from benchmarks.models import data_files, read_rows, scores_of
from benchmarks.speed import interleaved
from edgeclf import Classifier
from edgeclf.data import Data
from edgeclf.data.records import write_json_lines
from edgeclf.export import ExportOptions, export
from edgeclf.importers.frameworks import keras, tf
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import ALL_FORMATS
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.runtime.tokenizer import Tokenizer

_VALIDATION_TEXTS, _TIMED_TEXTS, _COMPARED_TEXTS = 2500, 300, 2000
_stem = cache(PorterStemmer().stem)
_LETTERS_ONLY = {"replace": [["<br />", " "], ["[^A-Za-z]", " "]]}


def stems(text: str) -> str:
    return " ".join(map(_stem, tf.keras.preprocessing.text.text_to_word_sequence(text)))


def cleaned_stems(text: str) -> str:
    """Apply the usual recipe of public notebooks: letters only, no stop words, and stems."""
    words = re.sub("[^A-Za-z]", " ", text.replace("<br />", " ")).lower().split()
    return " ".join(_stem(word) for word in words if word not in ENGLISH_STOP_WORDS)


# By row: the data, the function, the out-of-vocabulary token, and whether --data has all the training texts.
_STEMMED = {
    "imdb": ("imdb", stems, None, False),
    "imdb, all texts": ("imdb", stems, None, True),
    "imdb, cleaned": ("imdb", cleaned_stems, "<OOV>", False),
    "intents_few": ("intents_few", stems, None, True),
    "intents_few, cleaned": ("intents_few", cleaned_stems, "<OOV>", True),
}
_VECTORIZERS: dict[str, tuple[str, dict[str, Any]]] = {
    "imdb, words": ("imdb", {"max_features": 10_000}),
    "imdb, word pairs": ("imdb", {"max_features": 20_000, "ngram_range": (1, 2), "stop_words": "english"}),
    "intents, word pairs": ("intents", {"min_df": 2, "ngram_range": (1, 2), "sublinear_tf": True}),
    "intents, char_wb": ("intents", {"min_df": 2, "analyzer": "char_wb", "ngram_range": (2, 4)}),
    "titles, char": (
        "titles",
        {"min_df": 2, "analyzer": "char", "ngram_range": (1, 3), "strip_accents": "unicode"},
    ),
}


def _splits(data: Path, name: str) -> tuple[Data, Data, Data]:
    """Return the training, validation and test rows. A small set has no validation texts of its own."""
    train, test = (read_rows(file).sample(None) for file in data_files(data, name))
    if len(train.texts) < 4 * _VALIDATION_TEXTS:
        return train, train, test
    return train.part(slice(_VALIDATION_TEXTS, None)), train.part(slice(_VALIDATION_TEXTS)), test


def _fit(
    layers: Sequence[Any], inputs: Array, train: Data, epochs: int, work: Path
) -> tuple[Any, ExportOptions]:
    """Train the layers with a softmax head. Return the model, and the options that export it."""
    names, truth = np.unique(train.labels or [], return_inverse=True)
    model = keras.Sequential(
        [keras.Input(inputs.shape[1:]), *layers, keras.layers.Dense(len(names), "softmax")]
    )
    model.compile(keras.optimizers.Adam(0.003), "sparse_categorical_crossentropy")
    model.fit(inputs, truth, batch_size=64, epochs=epochs, verbose=0)
    model.save(file := work / "model.keras")
    data, out = work / "data.jsonl", work / "bundle"
    return model, ExportOptions(model=file, labels=names.tolist(), data=data, format=ALL_FORMATS, out=out)


def _stemmed(
    work: Path, data: Path, name: str, function: Callable[[str], str], oov_token: str | None, all_texts: bool
) -> Figures:
    keras.utils.set_random_seed(0)
    train, validation, test = _splits(data, name)
    tokenizer = tf.keras.preprocessing.text.Tokenizer(10_000, oov_token=oov_token)
    tokenizer.fit_on_texts(map(function, train.texts))
    (work / "tokenizer.json").write_text(tokenizer.to_json())
    length, epochs = (300, 2) if name == "imdb" else (24, 40)

    def ids(texts: Sequence[str]) -> Array:
        return np.asarray(
            keras.utils.pad_sequences(tokenizer.texts_to_sequences(map(function, texts)), length)
        )

    layers = [keras.layers.Embedding(min(10_000, len(tokenizer.word_index) + 1), 32)]
    layers += [keras.layers.Conv1D(64, 3, activation="relu"), keras.layers.GlobalMaxPooling1D()]
    model, options = _fit(layers, ids(train.texts), train, epochs, work)
    write_json_lines(read_rows(data_files(data, name)[0]) if all_texts else validation, work / "data.jsonl")
    options = replace(options, tokenizer=work / "tokenizer.json", padding="pre", truncating="pre")
    start = time.perf_counter()
    cleaning = _LETTERS_ONLY if function is cleaned_stems else None
    compiled = export(replace(options, preprocess=function, cleaning=cleaning)).preprocessing
    seconds, bundle = time.perf_counter() - start, Bundle(options.out)
    assert compiled

    expected = model.predict(ids(test.texts), 512, verbose=0).argmax(axis=1)
    stems_only = {word: number for word, number in tokenizer.word_index.items() if number < 10_000}
    before, after = Tokenizer(replace(bundle.text, dropped=(), rewrites=()), stems_only), bundle.tokenizer()
    scores = {each: scores_of(Classifier.load(options.out, each), test.texts) for each in ALL_FORMATS}
    scores["stems only"] = model.predict(before.rows(test.texts), 512, verbose=0)
    texts = test.texts[:1000]
    times = interleaved({"before": (before.read, texts), "after": (after.read, texts)}, runs=15)
    return {
        "texts": len(read_rows(work / "data.jsonl").texts),
        "test_texts": len(test.texts),
        "entries": [compiled.words_before, compiled.words_after],
        "quantize": bundle.quantization,
        "estimated_agreement": compiled.check.agreement,
        "agreement": {key: 100 * np.mean(each.argmax(axis=1) == expected) for key, each in scores.items()},
        "tokenizing_us": times,
        "export_seconds": seconds,
    }


def _stock_call(model: Any, vectorizer: Any, quantized: bool) -> Callable[[str], Any]:
    """Return a function from a text to its scores, through scikit-learn and a file from TFLiteConverter."""
    from ai_edge_litert.interpreter import Interpreter

    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT] * quantized
    interpreter = Interpreter(model_content=converter.convert(), num_threads=1)
    interpreter.allocate_tensors()
    source, target = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]

    def call(text: str) -> Any:
        interpreter.set_tensor(source, vectorizer.transform([text]).toarray())
        interpreter.invoke()
        return interpreter.get_tensor(target)

    return call


def _vectorized(work: Path, data: Path, name: str, settings: dict[str, Any]) -> Figures:
    keras.utils.set_random_seed(0)
    train, validation, test = _splits(data, name)
    vectorizer, train = TfidfVectorizer(dtype=np.float32, **settings).fit(train.texts), train.sample(10_000)
    joblib.dump(vectorizer, work / "vectorizer.joblib", compress=3)
    model, options = _fit(
        [keras.layers.Dense(64, "relu")], vectorizer.transform(train.texts).toarray(), train, 3, work
    )
    write_json_lines(validation, work / "data.jsonl")
    options = replace(options, tokenizer=work / "vectorizer.joblib")
    export(options)
    export(in_float := replace(options, quantize=QuantizationMode.NONE, out=work / "float"))

    texts, bundle = test.texts[:_COMPARED_TEXTS], Bundle(options.out)
    expected = model.predict(vectorizer.transform(texts).toarray(), verbose=0)
    errors = {
        each: abs(scores_of(Classifier.load(in_float.out, each), texts) - expected).max()
        for each in ALL_FORMATS
    }
    calls: dict[str, Any] = {each: Classifier.load(options.out, each).predict for each in ALL_FORMATS}
    calls |= {
        "stock float": _stock_call(model, vectorizer, False),
        "stock int8": _stock_call(model, vectorizer, True),
    }
    return {
        "features": len(vectorizer.vocabulary_),
        "length": bundle.text.length,
        "quantize": bundle.quantization,
        "default_format": bundle.manifest.backends[0],
        "float_error": errors,
        "microseconds": interleaved({key: (call, texts[:_TIMED_TEXTS]) for key, call in calls.items()}),
    }


def main() -> None:
    arguments = command.argument_parser(__doc__, with_models=False).parse_args()
    run, work = command.start("pipelines", arguments), arguments.work.resolve() / "pipelines"
    work.mkdir(parents=True, exist_ok=True)
    for row, stemmed in _STEMMED.items():
        run.measure(f"stems/{row}", _stemmed, work, arguments.data, *stemmed)
    for row, vectorized in _VECTORIZERS.items():
        run.measure(f"tfidf/{row}", _vectorized, work, arguments.data, *vectorized)
    command.finish(run)


if __name__ == "__main__":
    main()

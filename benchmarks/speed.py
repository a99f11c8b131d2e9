"""Our files beside the fastest stock ones: one thread, interleaved, in one process."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import stock
from benchmarks.measurements import Figures
from benchmarks.subjects import Subject
from edgeclf import Classifier
from edgeclf.importers.frameworks import keras, tf
from edgeclf.metrics.timing import time_calls
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import FORMATS, open_backend
from edgeclf.runtime.bundle import model_file

_RUNS, _TURN = 5, 100
_FINALISTS = 3

Job = tuple[Callable[[Any], Any], Sequence[Any]]


def interleaved(jobs: Mapping[str, Job], runs: int = _RUNS, turn: int = _TURN) -> dict[str, float]:
    """The median over the runs of the mean time of a call. The jobs take turns within each run too."""
    totals = {name: np.zeros(runs) for name in jobs}
    for run in range(runs):
        for at in range(0, max(len(items) for _, items in jobs.values()), turn):
            for name, (call, items) in jobs.items():
                totals[name][run] += sum(time_calls(call, items[at : at + turn])[0]) / len(items)
    return {name: float(np.median(total)) * 1e6 for name, total in totals.items()}


def _stock_calls(subject: Subject, ids: Array) -> dict[str, Callable[[Array], Array]]:
    """The fastest few of each format, among the stock files that convert, run and are right."""
    files = stock.right_files(subject, ids)
    calls = {file.name: open_backend(file.suffix[1:], file.read_bytes()).run for file in files}
    times = interleaved({route: (call, list(ids[:30, None])) for route, call in calls.items()}, runs=3)
    ranked = sorted(times, key=times.__getitem__)
    finalists = [[route for route in ranked if route.endswith(format)][:_FINALISTS] for format in FORMATS]
    # A file that takes over twice as long as the best of its format cannot win.
    return {route: calls[route] for few in finalists for route in few if times[route] < 2 * times[few[0]]}


def keras_tokenizer(subject: Subject, device: str) -> Callable[[str], Any]:
    """Text to a batch of one list of ids, with Keras's own code."""
    from tf_keras.preprocessing import text as keras_text

    if (vectorizer := subject.model.vectorizer) is not None:
        traced = tf.function(vectorizer).get_concrete_function(tf.TensorSpec([1], tf.string))
        return lambda text: traced(tf.constant([text])).numpy()
    saved = Path(subject.flag("--tokenizer") or "").read_text()
    if json.loads(saved).get("class_name") == "Tokenizer":
        tokenizer = keras_text.tokenizer_from_json(saved)
        return lambda text: tokenizer.texts_to_sequences([text])
    bundle = subject.bundle(device)
    index, start, unknown = bundle.vocabulary(), bundle.text.start_id, bundle.text.unknown_id
    return lambda text: [
        [start] + [index.get(word, unknown) for word in keras_text.text_to_word_sequence(text)]
    ]


def measure_speed(subject: Subject, devices: Sequence[str], text_in_too: bool = True) -> Figures:
    """Return microseconds by contestant: a stock route, or DEVICE.FORMAT for ours."""
    bundle, texts = subject.bundle(devices[0]), subject.sample_texts
    spec, ids = bundle.text, subject.sample_ids(devices[0])
    stock_calls = _stock_calls(subject, ids)
    calls = stock_calls | {
        f"{device}.{format}": open_backend(format, subject.bundle(device).read(model_file(format))).run
        for device in devices
        for format in FORMATS
    }
    full = np.resize(ids[ids != 0], (3 * _TURN, 1, spec.length))
    mean, full_length = (
        interleaved({name: (call, list(rows)) for name, call in calls.items()})
        for rows in (ids[:, None], full)
    )
    masked = any(getattr(layer, "masked", False) for layer in subject.model.layers)
    figures = {"mean": mean, "full_length": full_length, "stock": list(stock_calls), "masked": masked}
    if not text_in_too:
        return figures

    tokenize, fastest = keras_tokenizer(subject, devices[0]), calls[min(stock_calls, key=mean.__getitem__)]

    def stock_predict(text: str) -> Array:
        return fastest(
            keras.utils.pad_sequences(tokenize(text), spec.length, "int32", spec.padding, spec.truncating)
        )

    predict = Classifier.load(bundle.folder).predict
    text_in = interleaved({"stock": (stock_predict, texts), "ours": (predict, texts)})
    return figures | {"stock_text_in": text_in["stock"], "text_in": text_in["ours"]}

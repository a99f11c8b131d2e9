"""Times edgeclf's files against the fastest stock files: interleaved, on one thread in one process."""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import stock
from benchmarks.measurements import Figures
from benchmarks.models import DEFAULT, BenchmarkModel
from edgeclf import Classifier
from edgeclf.importers.frameworks import keras, tf
from edgeclf.metrics.timing import time_calls
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import FORMATS, open_backend
from edgeclf.runtime.bundle import model_file

_RUNS, _TURN = 5, 100  # a turn is the number of calls before the next job runs
_FINALISTS = 3  # stock files per format that are timed in full

Job = tuple[Callable[[Any], Any], Sequence[Any]]  # a function, and the inputs to call it on


def interleaved(jobs: Mapping[str, Job], runs: int = _RUNS, turn: int = _TURN) -> dict[str, float]:
    """Return each job's mean µs per call, as the median over the runs. The jobs take turns in each run."""
    totals = {name: np.zeros(runs) for name in jobs}
    for run in range(runs):
        for at in range(0, max(len(items) for _, items in jobs.values()), turn):
            for name, (call, items) in jobs.items():
                totals[name][run] += sum(time_calls(call, items[at : at + turn])[0]) / len(items)
    return {name: float(np.median(total)) * 1e6 for name, total in totals.items()}


def _is_masked(model: BenchmarkModel) -> bool:
    return any(getattr(layer, "masked", False) for layer in model.keras.layers)


def fastest_stock_calls(model: BenchmarkModel, ids: Array) -> dict[str, Callable[[Array], Array]]:
    """Return a scoring function for each of the fastest few valid stock files of each format."""
    files = stock.valid_files(model, ids)
    calls = {file.name: open_backend(file.suffix[1:], file.read_bytes()).run for file in files}
    times = interleaved({route: (call, list(ids[:30, None])) for route, call in calls.items()}, runs=3)
    ranked = sorted(times, key=times.__getitem__)
    finalists = [[route for route in ranked if route.endswith(format)][:_FINALISTS] for format in FORMATS]
    if _is_masked(model):  # the baseline is then the fastest file of either format
        finalists = [sorted(chain(*finalists), key=times.__getitem__)]
    # A file that takes over twice as long as the best of those that it competes with cannot win.
    return {route: calls[route] for few in finalists for route in few if times[route] < 2 * times[few[0]]}


def keras_tokenizer(model: BenchmarkModel, device: str) -> Callable[[str], Any]:
    """Return a function that tokenizes a text with Keras's own code, into a batch of one sequence."""
    from tf_keras.preprocessing import text as keras_text

    if (vectorizer := model.keras.vectorizer) is not None:
        traced = tf.function(vectorizer).get_concrete_function(tf.TensorSpec([1], tf.string))
        return lambda text: traced(tf.constant([text])).numpy()
    saved = Path(model.flag("--tokenizer") or "").read_text()
    if json.loads(saved).get("class_name") == "Tokenizer":
        tokenizer = keras_text.tokenizer_from_json(saved)
        return lambda text: tokenizer.texts_to_sequences([text])
    bundle = model.bundle(device)
    index, start, unknown = bundle.vocabulary(), bundle.text.start_id, bundle.text.unknown_id
    return lambda text: [
        [start] + [index.get(word, unknown) for word in keras_text.text_to_word_sequence(text)]
    ]


def with_keras_tokenizer(
    model: BenchmarkModel, device: str, run: Callable[[Array], Array]
) -> Callable[[str], Array]:
    """Return a function that tokenizes and pads a text with Keras's own code, and passes it to `run`."""
    tokenize, spec = keras_tokenizer(model, device), model.bundle(device).text
    return lambda text: run(
        keras.utils.pad_sequences(tokenize(text), spec.length, "int32", spec.padding, spec.truncating)
    )


def measure_speed(model: BenchmarkModel, devices: Sequence[str], with_tokenizing: bool = True) -> Figures:
    """Return latencies in µs, by stock route, or by DEVICE.FORMAT or float.FORMAT for edgeclf's files."""
    bundle, texts = model.bundle(devices[0]), model.sample_texts
    spec, ids = bundle.text, model.sample_ids(devices[0])
    stock_calls = fastest_stock_calls(model, ids)
    calls = stock_calls | {
        f"{device}.{format}": open_backend(format, model.bundle(device).read(model_file(format))).run
        for device in devices
        for format in FORMATS
    }
    for format in FORMATS:
        in_float = model.bundle(DEFAULT).read(model_file(format, baseline=True))
        calls[f"float.{format}"] = open_backend(format, in_float).run
    full = np.resize(ids[ids != 0], (3 * _TURN, 1, spec.length))
    mean, full_length = (
        interleaved({name: (call, list(rows)) for name, call in calls.items()})
        for rows in (ids[:, None], full)
    )
    masked = _is_masked(model)
    figures = {"mean": mean, "full_length": full_length, "stock": list(stock_calls), "masked": masked}
    if not with_tokenizing:
        return figures

    stock_predict = with_keras_tokenizer(model, devices[0], calls[min(stock_calls, key=mean.__getitem__)])
    predict = Classifier.load(bundle.folder).predict
    text_in = interleaved({"stock": (stock_predict, texts), "ours": (predict, texts)})
    return figures | {"stock_text_in": text_in["stock"], "text_in": text_in["ours"]}

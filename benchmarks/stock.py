"""Converts a model with the stock converters.

Each conversion runs in a child process, because both the converters and their files can crash.
"""

import inspect
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.models import BenchmarkModel
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import open_backend
from edgeclf.support.processes import module_command

# A route is named LIBRARY-QUANTIZATION.FORMAT. tf-keras is included because its layers still convert to
# TFLite's fused LSTM.
ROUTES = [
    f"{layers}-{kind}"
    for layers in ("keras", "tfkeras")
    for kind in ("float.tflite", "dynamic.tflite", "full.tflite", "float.onnx", "dynamic.onnx")
]
_TIMEOUT_SECONDS = 300
_CHECKED_ROWS = 100
_MIN_AGREEMENT = 90  # percent; a stock file below this agreement with Keras was converted wrongly


def valid_files(model: BenchmarkModel, ids: Array) -> list[Path]:
    """Return the stock files that convert, run and agree with Keras."""
    expected, files = model.keras.scores(ids[:_CHECKED_ROWS]).argmax(axis=1), []
    for file, scores in convert_all(model, ids).items():
        if scores is not None and 100 * np.mean(scores.argmax(axis=1) == expected) >= _MIN_AGREEMENT:
            files.append(file)
    return files


def convert_all(model: BenchmarkModel, ids: Array) -> "dict[Path, Array | None]":
    """Convert the model by each route. Return each file with its scores for the first rows of `ids`."""
    (folder := model.work / "stock").mkdir(exist_ok=True)
    return {folder / route: _convert(model, ids[:_CHECKED_ROWS], folder / route) for route in ROUTES}


def _convert(model: BenchmarkModel, ids: Array, file: Path) -> "Array | None":
    """Write `file` by the route in its name. Return its scores for `ids`, or None if anything failed.

    The result is cached next to the file, so a second run converts nothing.
    """
    scores, log, inputs = (file.with_name(f"{file.name}.{suffix}") for suffix in ("npy", "log", "ids.npy"))
    if not log.exists():
        np.save(inputs, ids)
        arguments = (model.file, inputs, file, scores, "--trust-code" in model.flags)
        command = [*module_command(__name__), *map(str, (*arguments, model.flag("--weights") or ""))]
        try:
            child = subprocess.run(command, capture_output=True, timeout=_TIMEOUT_SECONDS)
            log.write_bytes(child.stderr + f"exit status {child.returncode}\n".encode())
        except subprocess.TimeoutExpired:
            log.write_text("timed out\n")
    return np.load(scores) if scores.exists() else None


def _in_tf_keras(model: Any, length: int) -> Any:
    """Rebuild a Sequential model from Keras 2 layers, with the same weights."""
    import tf_keras

    if isinstance(model.model, tf_keras.Model):
        given = tf_keras.Input((length,), batch_size=1, dtype="int32")
        return tf_keras.Model(given, model.model(given))

    def rebuilt(layer: Any) -> Any:
        name = type(layer).__name__
        if name == "Lambda":
            return tf_keras.layers.Lambda(layer.function)
        if name == "Bidirectional":
            return tf_keras.layers.Bidirectional(rebuilt(layer.forward_layer), layer.merge_mode)
        known = inspect.signature(getattr(tf_keras.layers, name)).parameters
        plain = {key: value for key, value in layer.get_config().items() if not isinstance(value, dict)}
        return getattr(tf_keras.layers, name)(**{key: plain[key] for key in known if key in plain})

    copy = tf_keras.Sequential([tf_keras.Input((length,), batch_size=1, dtype="int32")])
    for layer in model.model.layers:
        if layer is not model.vectorizer:
            copy.add(rebuilt(layer))
            copy.layers[-1].set_weights(layer.get_weights())
            if getattr(layer, "return_sequences", False) and not layer.supports_masking:
                copy.add(tf_keras.layers.Lambda(lambda x: x + 0))  # drops the mask, as the original does
    return copy


def _tflite(model: Any, route: str, ids: Array, file: Path) -> None:
    from edgeclf.importers.frameworks import keras, tf

    with tempfile.TemporaryDirectory() as folder:
        if route.startswith("tfkeras"):
            converter = tf.lite.TFLiteConverter.from_keras_model(_in_tf_keras(model, ids.shape[1]))
        else:
            archive = keras.export.ExportArchive()
            for layer in model.model.layers:
                if layer is not model.vectorizer:
                    archive.track(layer)
            archive.add_endpoint("serve", model.on_ids, [tf.TensorSpec([1, ids.shape[1]], tf.int32)])
            archive.write_out(folder)
            converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        if "float" not in route:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if "full" in route:
            converter.representative_dataset = lambda: ([row] for row in ids[:, None])
        file.write_bytes(converter.convert())


def _onnx(model: Any, route: str, ids: Array, file: Path) -> None:
    import tf2onnx
    from onnxruntime.quantization import quantize_dynamic

    from edgeclf.importers.frameworks import tf

    call = _in_tf_keras(model, ids.shape[1]) if route.startswith("tfkeras") else model.on_ids
    signature = [tf.TensorSpec([1, ids.shape[1]], tf.int32)]
    tf2onnx.convert.from_function(
        tf.function(lambda ids: call(ids)), signature, opset=17, output_path=str(file)
    )
    if "dynamic" in route:
        quantize_dynamic(file, file)


def _main(
    model_file: Path, ids_file: Path, file: Path, scores_file: Path, trust_code: bool, weights: str
) -> None:
    from edgeclf.importers.models.head import to_probabilities
    from edgeclf.importers.models.keras_model import load_keras_model

    model = load_keras_model(model_file, trust_code, Path(weights) if weights else None)
    ids, format = np.load(ids_file), file.suffix[1:]
    {"tflite": _tflite, "onnx": _onnx}[format](model, file.name, ids, file)
    content = file.read_bytes()
    # Use a new interpreter for each text, because the fused LSTM keeps its state between calls.
    outputs = [open_backend(format, content).run(row) for row in ids[:, None]]
    np.save(scores_file, to_probabilities(np.concatenate(outputs), model.head))


if __name__ == "__main__":
    model_file, ids_file, file, scores_file = map(Path, sys.argv[1:5])
    _main(model_file, ids_file, file, scores_file, sys.argv[5] == "True", sys.argv[6])

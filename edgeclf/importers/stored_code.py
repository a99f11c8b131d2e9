"""Lambda layers: code in the model file. It runs only with consent, and first in a child process."""

import codecs
import json
import marshal
import subprocess
import sys
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any, get_args

import numpy as np

from edgeclf.importers.frameworks import keras, tf
from edgeclf.importers.keras_archive import Archive, Config
from edgeclf.network.layers import Reduction
from edgeclf.processes import module_command
from edgeclf.runtime.errors import EdgeclfError, brief

_PROBE_SECONDS = 120


def restore_function(layer: Config) -> dict[str, Callable[..., Any]]:
    """Point a Lambda's settings at a custom object, and return that.

    Keras stores a lambda without its globals, and then fails on the first `tf`. These are the usual ones.
    """
    layer.pop("output_shape", None)  # may be code too, and Keras can work it out
    if layer["function"].get("class_name") != "__lambda__":
        return {}
    stored = layer["function"]["config"]
    code = marshal.loads(codecs.decode(stored["code"].encode(), "base64"))
    names = {"tf": tf, "tensorflow": tf, "keras": keras, "ops": keras.ops, "np": np}
    names["K"] = names["backend"] = tf.keras.backend
    closure = tuple(map(CellType, stored["closure"] or ()))
    layer["function"] = f"function of {layer['name']}"
    return {layer["function"]: FunctionType(code, names, None, tuple(stored["defaults"] or ()), closure)}


def identify_lambdas(archive: Archive, trust_code: bool) -> dict[str, Reduction]:
    """What each Lambda layer computes, by name."""
    reductions: dict[str, Reduction] = {}
    for entry in archive.objects():
        if entry["class_name"] != "Lambda":
            continue
        layer = f"Layer {entry['config']['name']!r} in {archive.path}"
        if not trust_code:
            raise EdgeclfError(
                f"{layer} is a Lambda: stored Python code. If you trust the file, pass --trust-code."
            )
        # Bytecode from another Python version can crash the interpreter.
        command = module_command(__name__)
        try:
            child = subprocess.run(
                command, input=json.dumps(entry), capture_output=True, text=True, timeout=_PROBE_SECONDS
            )
            outcome = (
                child.stdout.splitlines()[-1] if child.returncode == 0 else "crashes this Python version"
            )
        except subprocess.TimeoutExpired:
            outcome = "does not finish"
        found = [reduction for reduction in get_args(Reduction) if reduction == outcome]
        if not found:
            raise EdgeclfError(f"{layer} is a Lambda that {outcome}. Replace it with a built-in layer.")
        reductions[entry["config"]["name"]] = found[0]
    return reductions


def _probe(entry: Config) -> str:
    """The reduction that a Lambda computes, or what is wrong with it."""
    shape = entry.get("build_config", {}).get("input_shape") or ()
    sizes = [size or 7 for size in shape[1:]] if len(shape) == 3 else [7, 5]
    x = np.random.default_rng(0).normal(size=(4, *sizes)).astype(np.float32)
    try:
        custom = restore_function(entry["config"])
        y = np.asarray(keras.saving.deserialize_keras_object(entry, custom)(tf.constant(x)))
    except Exception as error:
        return f"fails here ({brief(error)})"
    for reduction in get_args(Reduction):
        expected = getattr(x, reduction)(axis=1)
        if y.shape == expected.shape and np.allclose(y, expected, atol=1e-4):
            return str(reduction)
    return "is not a mean, sum or maximum over time"


if __name__ == "__main__":
    print("\n" + _probe(json.load(sys.stdin)))

"""Lambda layers: code in the model file. It runs only with consent, and first in a child process."""

import codecs
import json
import marshal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import CellType, FunctionType
from typing import Any

import numpy as np

from edgeclf.importers.frameworks import keras, tf
from edgeclf.importers.models.description import Config, ModelDescription
from edgeclf.importers.models.repairs import function_name
from edgeclf.importers.models.vetting import NeedsCode
from edgeclf.support.processes import module_command

_PROBE_SECONDS = 120


def _point_at(layer: Config, name: str, function: Callable[..., Any]) -> None:
    layer["function"] = name
    layer["output_shape"] = None  # may be code too, and Keras can work it out
    if "function_type" in layer:  # Keras 2
        layer |= {"function": function, "function_type": "raw", "module": None, "output_shape_type": "raw"}


def replace_lambdas(saved: ModelDescription, custom: Mapping[str, Any]) -> None:
    """A custom object with the name of a Lambda layer, or of its function, stands in for the stored code."""
    for layer in saved.layers("Lambda"):
        for name in (layer["name"], function_name(layer["function"])):
            if name in custom:
                _point_at(layer, name, custom[name])


def _stored(layer: Config) -> Config | None:
    """The code, defaults and closure of a lambda, in the form of any Keras."""
    function = layer["function"]
    if isinstance(function, dict):
        return function["config"] if function["class_name"] == "__lambda__" else None
    if isinstance(function, str) or callable(function):
        return None
    return dict(zip(("code", "defaults", "closure"), function, strict=True))


def _function(stored: Config, framework: Any) -> Callable[..., Any]:
    """Keras stores a lambda without its globals, and then fails on `tf`. These are the usual ones."""
    code = marshal.loads(codecs.decode(stored["code"].encode(), "base64"))
    names = {"tf": tf, "tensorflow": tf, "keras": framework, "ops": keras.ops, "np": np}
    names["K"] = names["backend"] = tf.keras.backend
    closure = tuple(map(CellType, stored["closure"] or ()))
    return FunctionType(code, names, None, tuple(stored["defaults"] or ()), closure)


def restore_lambdas(saved: ModelDescription, framework: Any) -> dict[str, Callable[..., Any]]:
    """Point each Lambda that holds bytecode at a custom object, and return those."""
    functions: dict[str, Callable[..., Any]] = {}
    for layer in saved.layers("Lambda"):
        if stored := _stored(layer):
            if not _survives(stored):
                raise NeedsCode(
                    f"Layer {layer['name']!r} in {saved.path} is a Lambda whose bytecode does not run on "
                    "this Python, so write it again as a function.",
                    layer["name"],
                )
            name = f"function {len(functions)} of the file"
            functions[name] = _function(stored, framework)
            _point_at(layer, name, functions[name])
    return functions


def _survives(stored: Config) -> bool:
    """Bytecode from another Python version can crash the interpreter, or never end."""
    with suppress(subprocess.TimeoutExpired):
        command, code = module_command(__name__), json.dumps(stored).encode()
        return not subprocess.run(command, input=code, capture_output=True, timeout=_PROBE_SECONDS).returncode
    return False


if __name__ == "__main__":
    function = _function(json.load(sys.stdin), keras)
    with suppress(
        ArithmeticError, LookupError, TypeError, ValueError, NameError, AttributeError, tf.errors.OpError
    ):
        function(tf.ones((4, 7, 5)))  # it may well want other inputs than this

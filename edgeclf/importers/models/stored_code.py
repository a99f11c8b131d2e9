"""Lambda bytecode stored in a model file. It runs only with --trust-code."""

import base64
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
from edgeclf.importers.models.bytecode import may_be_for_this_python, recompiled
from edgeclf.importers.models.description import Config, ModelDescription
from edgeclf.importers.models.repairs import function_name
from edgeclf.importers.models.vetting import NeedsCode
from edgeclf.support.processes import module_command

_PROBE_SECONDS = 120


def _set_function(layer: Config, name: str, function: Callable[..., Any]) -> None:
    """Make a Lambda layer's settings refer to `function` instead of the stored code."""
    layer["function"] = name
    layer["output_shape"] = None  # this may be code too, and Keras can infer it
    if "function_type" in layer:  # Keras 2
        layer |= {"function": function, "function_type": "raw", "module": None, "output_shape_type": "raw"}


def replace_lambdas(saved: ModelDescription, custom: Mapping[str, Any]) -> None:
    """Replace the stored code of each Lambda whose layer or function name matches a custom object."""
    for layer in saved.layers("Lambda"):
        for name in (layer["name"], function_name(layer["function"])):
            if name in custom:
                _set_function(layer, name, custom[name])


def _stored_function(layer: Config) -> Config | None:
    """Return a Lambda's bytecode, defaults and closure in any Keras's format, or None without bytecode."""
    function = layer["function"]
    if isinstance(function, dict):
        return function["config"] if function["class_name"] == "__lambda__" else None
    if isinstance(function, str) or callable(function):
        return None
    return dict(zip(("code", "defaults", "closure"), function, strict=True))


def _dump(stored: Config) -> bytes:
    """Return the marshalled code, or nothing if it is not in Base64, as in the oldest files."""
    with suppress(ValueError):
        return base64.b64decode(stored["code"])
    return b""


def _function(stored: Config, framework: Any) -> Callable[..., Any]:
    """Rebuild a stored lambda. Keras stores no globals, so supply the usual ones, such as `tf` and `np`."""
    code = recompiled(_dump(stored)) or marshal.loads(_dump(stored))
    names = {"tf": tf, "tensorflow": tf, "keras": framework, "ops": keras.ops, "np": np}
    names["K"] = names["backend"] = tf.keras.backend
    closure = tuple(map(CellType, stored["closure"] or ()))
    return FunctionType(code, names, None, tuple(stored["defaults"] or ()), closure)


def restore_lambdas(saved: ModelDescription, framework: Any) -> dict[str, Callable[..., Any]]:
    """Rebuild each Lambda's stored function, and return the functions as custom objects."""
    functions: dict[str, Callable[..., Any]] = {}
    for layer in saved.layers("Lambda"):
        if stored := _stored_function(layer):
            if not _can_run(stored):
                raise NeedsCode(
                    f"Layer {layer['name']!r} in {saved.path} is a Lambda whose bytecode does not run on "
                    "this Python version. Rewrite it as a function.",
                    layer["name"],
                )
            name = f"function {len(functions)} of the file"
            functions[name] = _function(stored, framework)
            _set_function(layer, name, functions[name])
    return functions


def _can_run(stored: Config) -> bool:
    """Return whether the bytecode runs here. In doubt, a child process tries it, as it can crash."""
    if recompiled(_dump(stored)):
        return True
    if not may_be_for_this_python(_dump(stored)):
        return False
    with suppress(subprocess.TimeoutExpired):
        command, code = module_command(__name__), json.dumps(stored).encode()
        return not subprocess.run(command, input=code, capture_output=True, timeout=_PROBE_SECONDS).returncode
    return False


if __name__ == "__main__":
    function = _function(json.load(sys.stdin), keras)
    # Ordinary errors are ignored, since the function may expect another input than this one.
    input_errors = (ArithmeticError, LookupError, TypeError, ValueError, NameError, AttributeError)
    with suppress(*input_errors, tf.errors.OpError):
        function(tf.ones((4, 7, 5)))

"""TensorFlow and Keras, imported quietly. Only the commands that need them import this module."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from edgeclf.runtime.errors import require
from edgeclf.support.attributes import replaced_attribute
from edgeclf.support.processes import silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
warnings.filterwarnings("ignore", ".*does not support masking", UserWarning)

if "keras" in sys.modules and not find_spec("tensorflow"):
    # bench has started Keras on JAX or PyTorch for a GPU, and such a machine may have no TensorFlow.
    import keras

    tf: Any = None
else:
    require("export", "tensorflow", "keras")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    with silenced():
        import keras

        tf = import_module("tensorflow")
        tf.config.list_physical_devices()  # the search for a GPU logs its failure
    tf.get_logger().setLevel(logging.ERROR)

__all__ = ["as_keras", "framework_of", "is_a", "is_standard", "keras", "keras2", "layers_of", "tf"]


@cache
def keras2() -> Any:
    """Import and return tf-keras, which computes the same results as Keras 2."""
    require("export", "tf_keras")
    with silenced():
        import tf_keras
    return tf_keras


def is_standard(module: str) -> bool:
    """Return whether a module belongs to Keras or TensorFlow."""
    return module.partition(".")[0] in ("keras", "tf_keras", "tensorflow")


def is_a(value: Any, *class_names: str) -> bool:
    """Return whether `value` is an instance of one of the named classes, in Keras 2 or Keras 3."""
    return any(each.__name__ in class_names and is_standard(each.__module__) for each in type(value).__mro__)


def layers_of(model: Any, *class_names: str) -> list[Any]:
    """Return the layers of these classes at any depth, including `model`. A serving graph has none."""
    layers = model._flatten_layers() if is_a(model, "Layer") else []
    return [layer for layer in layers if is_a(layer, *class_names)]


def framework_of(model: Any) -> Any:
    """Return the Keras module that a model belongs to: `keras` or tf-keras."""
    return keras if isinstance(model, keras.Layer) else keras2()


@contextmanager
def as_keras(framework: Any) -> Iterator[None]:
    """Make `keras` and `tf.keras` refer to `framework` in the block, as a Keras 2 model's code expects."""
    if framework is keras:
        yield
        return
    aliases = {}
    for name, module in sys.modules.items():
        if name.startswith("tf_keras") and ".src" not in name:
            aliases[name.replace("tf_keras", "keras", 1)] = module
            aliases[name.replace("tf_keras", "tensorflow.keras", 1)] = module
    before = {name: sys.modules[name] for name in aliases if name in sys.modules}
    try:
        sys.modules.update(aliases)
        with replaced_attribute(tf, "keras", framework):
            yield
    finally:
        for name in aliases:
            del sys.modules[name]
        sys.modules.update(before)

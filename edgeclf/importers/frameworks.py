"""TensorFlow and Keras, imported quietly. Only the commands that need them import this module."""

import os
import warnings

from edgeclf.processes import silenced
from edgeclf.runtime.errors import EdgeclfError, require

require("export", "tensorflow", "keras")

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
warnings.filterwarnings("ignore", ".*does not support masking", UserWarning)

with silenced():
    import keras
    import tensorflow as tf

    tf.config.list_physical_devices()  # the search for a GPU logs its failure

if keras.backend.backend() != "tensorflow":
    raise EdgeclfError("Keras is already imported with another backend. Set KERAS_BACKEND=tensorflow.")

__all__ = ["keras", "tf"]

"""A Network to model files. Each format has a folder, with its Format record in `format.py`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgeclf.writers.format import Format

FORMAT_NAMES = ("tflite", "onnx")  # the first is the fastest, unless another format's record claims that


def load_format(name: str) -> "Format":
    """Import a format only when it is used, since its libraries take time and may not be installed."""
    record: Format = import_module(f"edgeclf.writers.{name}.format").FORMAT
    return record

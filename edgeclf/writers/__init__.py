"""Writes a Network as a model file. Each format has a package, with its Format record in `format.py`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgeclf.writers.format import Format

# The default formats. The first is the fastest, unless another's `is_fastest` says otherwise.
# C is not among them: it contains the tokenizer, so `c.format.c_format` makes a record for each export.
FORMAT_NAMES = ("tflite", "onnx")


def load_format(name: str) -> "Format":
    """Import a format on first use, since its libraries are slow to load and may not be installed."""
    record: Format = import_module(f"edgeclf.writers.{name}.format").FORMAT
    return record

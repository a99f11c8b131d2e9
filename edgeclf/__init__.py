"""Keras text classifiers on small devices. Export and bench are in `edgeclf.export` and `edgeclf.bench`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edgeclf.runtime.errors import EdgeclfError, LimitError

if TYPE_CHECKING:
    from edgeclf.runtime.classifier import Classifier
    from edgeclf.runtime.result import Result

__all__ = ["Classifier", "EdgeclfError", "LimitError", "Result"]


def __getattr__(name: str) -> Any:
    """Import NumPy only on first use, so that the command line can prepare for it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("edgeclf.runtime.classifier"), name)

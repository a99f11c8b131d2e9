"""Keras text classifiers on small devices. Export and bench are in `edgeclf.export` and `edgeclf.bench`."""

from edgeclf.runtime.classifier import Classifier
from edgeclf.runtime.errors import EdgeclfError, LimitError
from edgeclf.runtime.result import Result

__all__ = ["Classifier", "EdgeclfError", "LimitError", "Result"]

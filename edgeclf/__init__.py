"""Keras text classifiers on small devices. Export and bench are in `edgeclf.export` and `edgeclf.bench`."""

from edgeclf.runtime.classifier import Classifier, Result
from edgeclf.runtime.errors import EdgeclfError, LimitError

__all__ = ["Classifier", "EdgeclfError", "LimitError", "Result"]

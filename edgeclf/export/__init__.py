"""A Keras file to a checked bundle: `export(ExportOptions(model=Path("model.keras")))`."""

from collections.abc import Callable

from edgeclf.data import read_data
from edgeclf.export.options import ExportOptions
from edgeclf.export.publish import check_destination
from edgeclf.export.report import ExportReport
from edgeclf.importers.keras_archive import read_archive
from edgeclf.runtime.errors import require

__all__ = ["ExportOptions", "ExportReport", "export"]


def export(options: ExportOptions, progress: Callable[[str], None] = lambda step: None) -> ExportReport:
    """Raises LimitError if an accuracy limit is missed and EdgeclfError for bad input, and writes nothing."""
    require("export", "tensorflow", "keras", "ai_edge_litert", "onnx", "onnxruntime")
    check_destination(options.out)
    read_archive(options.model)
    data = read_data(options)
    progress("Loading the model")
    from edgeclf.export.pipeline import run  # TensorFlow takes seconds, so it comes after the quick checks

    return run(options, data, progress)

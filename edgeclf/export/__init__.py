"""Exports a Keras model to a checked bundle: `export(ExportOptions(model=Path("model.keras")))`."""

from dataclasses import replace
from pathlib import Path

from edgeclf.data import read_data
from edgeclf.export.options import ExportOptions
from edgeclf.export.publish import check_destination
from edgeclf.export.report import ExportReport
from edgeclf.importers.tokenizers.cleaning_rules import read_cleaning
from edgeclf.importers.tokenizers.training_run import run_that_wrote
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError, require
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.support.folder_updates import finish_killed_update
from edgeclf.support.progress import Progress, ignore_progress

__all__ = ["ExportOptions", "ExportReport", "export"]

_MODULES = ("tensorflow", "keras", "ai_edge_litert", "onnx", "onnxruntime", "h5py", "threadpoolctl", "scipy")


def export(options: ExportOptions, progress: Progress = ignore_progress) -> ExportReport:
    """Convert the model, check the files against Keras, and write the bundle to `options.out`.

    Raise LimitError if an accuracy limit is missed, and EdgeclfError for bad input. In both cases, nothing
    is written.
    """
    require("export", *_MODULES)
    from edgeclf.importers.models.model_files import read_model

    check_destination(options.out)
    if isinstance(options.model, Path):
        finish_killed_update(options.model.parent)
        read_model(options.model, options.weights)
        if options.tokenizer is None and (training := run_that_wrote(options.model)):
            progress(f"Reading the text settings used in training from {training.text_file}")
            usable = training.validation.is_file() and not training.splits_were_redrawn
            data_file = options.data or (training.validation if usable else None)
            options = replace(
                options, tokenizer=training.text_file, data=data_file, task=options.task or training.task
            )
    if options.cleaning is not None:
        read_cleaning(options.cleaning)
    data = read_data(options, multi_label=options.task is TaskName.MULTI_LABEL)
    if options.quantize is QuantizationMode.INT8_FULL and data is None:
        raise EdgeclfError(
            "--quantize int8-full needs real texts for calibration. Pass --data; labels are optional."
        )
    if options.preprocess and not (data and data.texts):
        raise EdgeclfError(
            "--preprocess needs texts to take words from and to check on. Pass --data with texts."
        )
    progress("Loading the model")
    from threadpoolctl import threadpool_limits

    from edgeclf.export.pipeline import run  # imported after the quick checks: TensorFlow is slow to load

    # With more threads, the order of summation, and so the files, would depend on the number of cores.
    with threadpool_limits(1, "blas"):
        return run(options, data, progress)

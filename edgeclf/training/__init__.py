"""Trains a Keras model on labelled texts, ready to export: `train(TrainOptions(data="texts.csv"))`."""

from dataclasses import replace

from edgeclf.data import Data, read_data
from edgeclf.data.tags import first_with_several
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError, require
from edgeclf.support.progress import Progress, ignore_progress
from edgeclf.training.folder import Folder
from edgeclf.training.options import TrainOptions
from edgeclf.training.report import TrainReport
from edgeclf.training.splits import split
from edgeclf.training.word_vectors import vector_dimension

__all__ = ["TrainOptions", "TrainReport", "train"]


def train(options: TrainOptions, progress: Progress = ignore_progress) -> TrainReport:
    """Train each architecture in `options.arch`, save the models in `options.out`, and return the report.

    Raises EdgeclfError for bad input. After Ctrl-C, the best model so far is saved and reported.
    """
    require("export", "tensorflow", "keras", "matplotlib", "jinja2", "sklearn")
    if options.embeddings and options.columns not in (
        None,
        dimension := vector_dimension(options.embeddings),
    ):
        raise EdgeclfError(
            f"The vectors in {options.embeddings} have {dimension} dimensions. Leave out --columns."
        )
    if (data := read_data(options, options.task is TaskName.MULTI_LABEL)) is None:
        raise EdgeclfError("Pass --data with the labelled texts to train on.")
    multi_label = options.task is TaskName.MULTI_LABEL or bool(first_with_several(data.labels or ()))
    return train_on(data, read_data(replace(options, data=options.test), multi_label), options, progress)


def train_on(
    data: Data, test: Data | None, options: TrainOptions, progress: Progress, command: str = "train"
) -> TrainReport:
    """Train on data that is already loaded. Only a folder that the same `command` wrote may be replaced."""
    notes = [*data.notes, *(test.notes if test else ())]
    splits = split(data, test, options, notes)
    folder = Folder(options, splits, command)
    from edgeclf.training.run import run  # importing TensorFlow is slow, so the quick checks come first

    return run(options, splits, folder, notes, progress)

"""Checks for ambiguous models: outputs that may not be logits, several inputs, and masks that changed."""

from pathlib import Path

import numpy as np

from edgeclf.data import Data
from edgeclf.export.infer.label_order import CLEAR_POINTS, above_chance
from edgeclf.export.options import ExportOptions
from edgeclf.importers.frameworks import keras
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.models.masks import version_dependent_layer
from edgeclf.importers.models.source import builder_file
from edgeclf.metrics.intervals import paired_drop
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError, listed
from edgeclf.tasks.single_label import NONE


def check_live_masks(options: ExportOptions, model: KerasModel) -> None:
    """Raise an error if a model that no file describes uses its mask in a way that depends on the version."""
    is_live = not isinstance(options.model, Path)
    if options.insist or not (is_live or builder_file(options.model)):
        return
    if not (layer := version_dependent_layer(model.model)):
        return
    problem = f"Layer {layer!r} of {model.name} receives the padding mask in Keras 3.15 and older, but not in"
    if is_live:
        raise EdgeclfError(
            f"{problem} 3.16 and newer, and a model in memory does not record which version trained it.\n"
            "If you loaded it from a file, pass that file's path as the model. If it was trained with the "
            f"installed Keras {keras.__version__}, save it and pass the path, or pass insist=True."
        )
    raise EdgeclfError(
        f"{problem} 3.16 and newer, and its weights do not record which version trained it.\n"
        f"If that was the installed Keras {keras.__version__}, pass --insist. Otherwise load the weights in "
        "the version that trained them, and call model.save()."
    )


def check_shared_inputs(
    options: ExportOptions, model: KerasModel, data: Data | None, notes: list[str]
) -> None:
    """Raise an error unless labels can show, or the user insists, that all inputs take the same text."""
    if not model.shared_inputs:
        return
    count, names = len(model.shared_inputs), listed(model.shared_inputs)
    if not (options.insist or (data and data.labels)):
        raise EdgeclfError(
            f"{model.name} has {count} inputs ({names}), and does not record whether training gave them the "
            "same text. If it did, pass labelled --data to confirm that, or --insist."
        )
    notes.append(
        f"The bundle passes the same ids to all {count} inputs ({names}). "
        "That is right only if training did so too."
    )


def _splits_at_zero(scores: Array, truth: Array) -> bool:
    """Return whether the best threshold for a single output is near 0, as it is for a logit.

    A rating or a probability separates its two classes somewhere else.
    """
    positive = scores[:, 1]
    thresholds = np.quantile(positive, np.linspace(0.02, 0.98, 49))
    best = max(thresholds, key=lambda threshold: np.sum((positive > threshold) == truth))
    return paired_drop((positive > best) == truth, (positive > 0.5) == truth).low <= CLEAR_POINTS


def check_linear_output(
    options: ExportOptions, model: KerasModel, scores: "Array | None" = None, truth: "Array | None" = None
) -> None:
    """Raise an error unless the loss, the user or labelled data confirms that a linear output is logits."""
    if not model.has_unexplained_output or model.task or options.labels or options.insist:
        return
    if scores is not None and truth is not None:
        scores, truth = scores[truth != NONE], truth[truth != NONE]
    if scores is None or truth is None or not len(truth):
        advice = "Pass labelled --data to confirm that it gives logits, or name its classes with --labels."
    elif above_chance(scores.argmax(axis=1), truth, model.outputs) and (
        model.output_units > 1 or _splits_at_zero(scores, truth)
    ):
        return
    else:
        advice = "The data does not confirm that it gives logits. If it does, name its classes in --labels."
    raise EdgeclfError(
        f"{model.name} ends in a linear layer and records no loss that expects logits, so it may be a "
        f"regression model, such as for ratings. If it is, pass --task regression. {advice}"
    )

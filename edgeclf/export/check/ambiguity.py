"""Models whose meaning their weights leave open: a linear output, and masks that differ by Keras version."""

from pathlib import Path

import numpy as np

from edgeclf.export.infer.label_order import CLEAR_POINTS, above_chance
from edgeclf.export.options import ExportOptions
from edgeclf.importers.frameworks import keras
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.models.masks import version_dependent_layer
from edgeclf.metrics.intervals import paired_drop
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError


def check_live_masks(options: ExportOptions, model: KerasModel) -> None:
    if isinstance(options.model, Path) or options.insist:
        return
    if layer := version_dependent_layer(model.model):
        raise EdgeclfError(
            f"Layer {layer!r} of {model.name} sees the padding mask in Keras up to 3.15, but not from 3.16 "
            "on, and a live model does not record which version trained it. If you loaded it from a file, "
            f"pass that file's path as the model. If it was trained in this Keras, {keras.__version__}, save "
            "it and pass the path, or pass insist=True."
        )


def _splits_at_zero(scores: Array, truth: Array) -> bool:
    """A logit divides its two classes at 0. A rating or a probability divides them somewhere else."""
    positive = scores[:, 1]
    thresholds = np.quantile(positive, np.linspace(0.02, 0.98, 49))
    best = max(thresholds, key=lambda threshold: np.sum((positive > threshold) == truth))
    return paired_drop((positive > best) == truth, (positive > 0.5) == truth).low <= CLEAR_POINTS


def check_linear_output(
    options: ExportOptions, model: KerasModel, scores: "Array | None" = None, truth: "Array | None" = None
) -> None:
    """Take a linear output for logits only on the word of its loss, the user or labelled data."""
    if not model.has_unexplained_output or options.labels or options.insist:
        return
    if scores is None or truth is None:
        evidence = "Pass labelled --data to confirm that it gives logits, or name its classes with --labels."
    elif above_chance(scores.argmax(axis=1), truth, model.outputs) and (
        model.output_units > 1 or _splits_at_zero(scores, truth)
    ):
        return
    else:
        evidence = (
            "The labelled data does not confirm logits. If it does give them, name its classes with --labels."
        )
    raise EdgeclfError(
        f"{model.name} ends in a linear layer, and records no loss that takes logits. So it may predict a "
        f"number such as a rating, which edgeclf cannot export. {evidence}"
    )

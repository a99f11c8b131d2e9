"""Classification metrics. Accuracy and agreement are in percent, and drops in percentage points."""

from dataclasses import dataclass

import numpy as np

from edgeclf.metrics.intervals import Drop, paired_drop
from edgeclf.runtime.arrays import Array

_TIE = 1e-4  # scores with a smaller relative difference count as tied, to allow for float32 rounding


@dataclass(frozen=True)
class Comparison:
    """A model's scores compared with reference scores on the same rows. The last three fields need labels."""

    rows: int
    agreement: float  # the share of rows with the same predicted label
    max_difference: float  # the largest absolute difference of any score
    accuracy: float | None = None
    macro_f1: float | None = None
    drop: Drop | None = None


def confusion(truth: Array, predicted: Array, classes: int) -> Array:
    """Return the confusion matrix, with a row per true class and a column per predicted class."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_shares(counts: Array) -> Array:
    """Return a confusion matrix with each row divided by its total. Rows of absent classes stay zero."""
    shares: Array = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return shares


def recalls(counts: Array) -> dict[int, float]:
    """Return the recall in percent of each class that occurs in a confusion matrix."""
    shares = class_shares(counts).diagonal()
    return {each: 100 * float(shares[each]) for each in np.flatnonzero(counts.any(axis=1)).tolist()}


def balanced_accuracy(counts: Array) -> float:
    """Return the mean recall in percent."""
    return float(np.mean(list(recalls(counts).values())))


def macro_f1(truth: Array, predicted: Array, classes: int) -> float:
    """Return the macro F1 score in percent, over the classes that occur or are predicted."""
    counts = confusion(truth, predicted, classes)
    totals = counts.sum(axis=0) + counts.sum(axis=1)
    return float(100 * np.mean(2 * np.diag(counts)[totals > 0] / totals[totals > 0]))


def total_variation(reference: Array, scores: Array) -> float:
    """Return the mean total variation distance between two sets of scores, skipping NaN reference rows."""
    known = np.isfinite(reference).all(axis=1)
    return float(np.abs(reference - scores)[known].sum(axis=1).mean() / 2)


def expected_labels(reference: Array, scores: Array) -> Array:
    """Return the reference's label for each row, or the label from `scores` where that is equally valid.

    It is equally valid if the two labels tie in the reference, since float32 files also break ties
    differently, or if Keras gives NaN for the masked mean of an empty text.
    """
    predicted = scores.argmax(axis=1)
    is_worse = reference[np.arange(len(scores)), predicted] < (1 - _TIE) * reference.max(axis=1)
    expected: Array = np.where(is_worse, reference.argmax(axis=1), predicted)
    return expected


def compare(reference: Array, scores: Array, truth: "Array | None") -> Comparison:
    """Compare `scores` with `reference`, and with the true labels if there are any."""
    difference = float(np.abs(reference - scores)[~np.isnan(reference)].max(initial=0))
    expected, predicted = expected_labels(reference, scores), scores.argmax(axis=1)
    agreement = 100 * int((expected == predicted).sum()) / len(scores)
    if truth is None:
        return Comparison(len(scores), agreement, difference)
    accuracy = 100 * int((predicted == truth).sum()) / len(truth)
    f1 = macro_f1(truth, predicted, scores.shape[1])
    drop = paired_drop(expected == truth, predicted == truth)
    return Comparison(len(scores), agreement, difference, accuracy, f1, drop)


def recall_drops(reference: Array, scores: Array, truth: Array) -> dict[int, Drop]:
    """Return the drop in recall from `reference` to `scores`, for each class that occurs."""
    before, after = expected_labels(reference, scores) == truth, scores.argmax(axis=1) == truth
    return {int(each): paired_drop(before[truth == each], after[truth == each]) for each in np.unique(truth)}

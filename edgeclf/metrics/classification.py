"""Classification metrics. Accuracy and agreement are in percent, and drops in percentage points."""

import numpy as np

from edgeclf.runtime.arrays import Array

_CALIBRATION_BINS = 10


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


def percentage(part: Array, whole: Array) -> list[float | None]:
    """Return `part / whole` in percent, with None where `whole` is 0."""
    return [
        100 * top / bottom if bottom else None
        for top, bottom in zip(part.tolist(), whole.tolist(), strict=True)
    ]


def macro_f1(right: Array, true: Array, predicted: Array) -> float:
    """Return the mean F1 score in percent, over the labels that occur or are predicted."""
    return float(
        np.mean([each for each in percentage(2 * right, true + predicted) if each is not None] or 100)
    )


def reliability(scores: Array, is_right: Array) -> tuple[Array, Array, Array]:
    """Return the share of the scores, their mean, and the share that is right, for each bin that is used."""
    bins = np.clip(scores * _CALIBRATION_BINS, 0, _CALIBRATION_BINS - 1).astype(int)
    counts, total_scores, total_right = (np.bincount(bins, each) for each in (None, scores, is_right))
    used = counts > 0
    return counts[used] / len(scores), total_scores[used] / counts[used], total_right[used] / counts[used]


def calibration_error(scores: Array, is_right: Array) -> float:
    """Return the expected calibration error, over bins of equal width."""
    shares, confidence, accuracy = reliability(scores, is_right)
    return float(shares @ np.abs(confidence - accuracy))


def auroc(positives: Array, negatives: Array) -> float:
    """Return the probability that a positive scores above a negative, where a tie counts half."""
    below = sum(np.searchsorted(np.sort(negatives), positives, side) for side in ("left", "right"))
    return float(np.mean(below) / (2 * len(negatives)))

"""Accuracy figures. Accuracies and agreement are in percent, drops in points."""

from dataclasses import dataclass

import numpy as np

from edgeclf.runtime.arrays import Array

USUAL_DROP, USUAL_AGREEMENT = 0.5, 99.0  # the limits where the user gives none

Z95_ONE_SIDED, _Z95 = 1.645, 1.96
_TIE = 1e-4  # scores that differ by less than this share are equal, up to float32 rounding


@dataclass(frozen=True)
class Drop:
    """A loss of accuracy with its 95% interval. Negative is a gain."""

    points: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.points:+.2f} ({self.low:+.2f} to {self.high:+.2f})"


@dataclass(frozen=True)
class Comparison:
    """One model's scores beside a reference's, on the same rows. The last three need labels."""

    rows: int
    agreement: float
    max_difference: float
    accuracy: float | None = None
    macro_f1: float | None = None
    drop: Drop | None = None


def paired_drop(right_before: Array, right_after: Array, z: float = _Z95) -> Drop:
    """Agresti and Min's interval for paired proportions, which keeps a width when no row changes."""
    lost, gained = int((right_before & ~right_after).sum()), int((right_after & ~right_before).sum())
    count = len(right_before) + 2
    centre = (lost - gained) / count
    margin = z * (((lost + gained + 1) / count - centre**2) / count) ** 0.5
    return Drop(100 * (lost - gained) / len(right_before), 100 * (centre - margin), 100 * (centre + margin))


def share_at_most(count: float, rows: int) -> float:
    """Wilson's one-sided 95% bound, with the continuity correction."""
    count, z = min(count + 0.5, rows), Z95_ONE_SIDED
    return float((count + z**2 / 2 + z * (count * (1 - count / rows) + z**2 / 4) ** 0.5) / (rows + z**2))


def confusion(truth: Array, predicted: Array, classes: int) -> Array:
    """Counts by true class, then predicted class."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def macro_f1(truth: Array, predicted: Array, classes: int) -> float:
    """Over the classes that occur or are predicted."""
    counts = confusion(truth, predicted, classes)
    totals = counts.sum(axis=0) + counts.sum(axis=1)
    return float(100 * np.mean(2 * np.diag(counts)[totals > 0] / totals[totals > 0]))


def expected_labels(reference: Array, scores: Array) -> Array:
    """Return the reference's label for each row, or that of `scores` where it is just as right.

    That is so where two labels tie, since float32 files break ties differently too, and where Keras gives
    NaN for the masked mean of an empty text.
    """
    predicted = scores.argmax(axis=1)
    is_worse = reference[np.arange(len(scores)), predicted] < (1 - _TIE) * reference.max(axis=1)
    expected: Array = np.where(is_worse, reference.argmax(axis=1), predicted)
    return expected


def compare(reference: Array, scores: Array, truth: "Array | None") -> Comparison:
    difference = float(np.abs(reference - scores)[~np.isnan(reference)].max(initial=0))
    expected, predicted = expected_labels(reference, scores), scores.argmax(axis=1)
    agreement = 100 * int((expected == predicted).sum()) / len(scores)
    if truth is None:
        return Comparison(len(scores), agreement, difference)
    return Comparison(
        len(scores),
        agreement,
        difference,
        100 * int((predicted == truth).sum()) / len(truth),
        macro_f1(truth, predicted, scores.shape[1]),
        paired_drop(expected == truth, predicted == truth),
    )


def recall_drops(reference: Array, scores: Array, truth: Array) -> dict[int, Drop]:
    """For each class that occurs."""
    before, after = expected_labels(reference, scores) == truth, scores.argmax(axis=1) == truth
    return {int(each): paired_drop(before[truth == each], after[truth == each]) for each in np.unique(truth)}

"""Confidence intervals for differences in accuracy, and bounds for proportions."""

from dataclasses import dataclass

from edgeclf.runtime.arrays import Array

Z95_ONE_SIDED, Z95 = 1.645, 1.96


@dataclass(frozen=True)
class Drop:
    """A loss of accuracy in percentage points, with its 95% confidence interval. A gain is negative."""

    points: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.points:+.2f} ({self.low:+.2f} to {self.high:+.2f})"


def paired_drop(correct_before: Array, correct_after: Array, z: float = Z95) -> Drop:
    """Return the drop in accuracy between two boolean arrays that say which rows are correct.

    The interval is Agresti and Min's for paired proportions, whose width is not zero when no row changes.
    """
    lost, gained = int((correct_before & ~correct_after).sum()), int((correct_after & ~correct_before).sum())
    count = len(correct_before) + 2
    centre = (lost - gained) / count
    margin = z * (((lost + gained + 1) / count - centre**2) / count) ** 0.5
    return Drop(100 * (lost - gained) / len(correct_before), 100 * (centre - margin), 100 * (centre + margin))


def linearized_drop(drop: float, influences: Array, z: float = Z95) -> Drop:
    """Return a drop in a metric with its interval by the delta method, from each row's influence on it."""
    margin = z * float(influences.std()) / len(influences) ** 0.5
    return Drop(100 * drop, 100 * (drop - margin), 100 * (drop + margin))


def wilson_upper_bound(count: float, rows: int) -> float:
    """Return Wilson's one-sided 95% upper bound on `count / rows`, with continuity correction."""
    count, z = min(count + 0.5, rows), Z95_ONE_SIDED
    return float((count + z**2 / 2 + z * (count * (1 - count / rows) + z**2 / 4) ** 0.5) / (rows + z**2))

"""Confidence intervals for differences in accuracy, and bounds for proportions."""

from dataclasses import dataclass

from edgeclf.runtime.arrays import Array

Z95_ONE_SIDED, _Z95 = 1.645, 1.96


@dataclass(frozen=True)
class Drop:
    """A loss of accuracy with its 95% interval. Negative is a gain."""

    points: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.points:+.2f} ({self.low:+.2f} to {self.high:+.2f})"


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

"""The reference scores that a model file is compared with, and the accuracy limits that it must keep."""

from dataclasses import dataclass, replace

import numpy as np

from edgeclf.metrics.classification import Comparison, compare, moved_probability, recall_drops
from edgeclf.metrics.intervals import share_at_most
from edgeclf.runtime.arrays import Array

FLOAT_TOLERANCE = 1e-4
_MIN_CLASS_ROWS = 30
# On generated ids: the share of the probability that may move, at most and as a part of what the ids move.
_BROKEN_ABOVE, _BROKEN_PART, _NEGLIGIBLE = 0.05, 0.5, 0.002


@dataclass(frozen=True)
class Limits:
    """The drops are in points, and agreement is in percent."""

    max_drop: float = 0.5
    max_class_drop: float = 2.0
    min_agreement: float = 99.0


@dataclass(frozen=True)
class Reference:
    """Ids, with the scores that Keras gives them."""

    ids: Array
    scores: Array
    truth: "Array | None"
    labels: list[str]
    real_text: bool
    variations: "Reference | None" = None  # more rows for agreement, where there are few texts

    @property
    def accuracy(self) -> float | None:
        return compare(self.scores, self.scores, self.truth).accuracy

    def first(self, rows: int) -> "Reference":
        truth = None if self.truth is None else self.truth[:rows]
        return replace(self, ids=self.ids[:rows], scores=self.scores[:rows], truth=truth)

    def small_classes(self) -> list[str]:
        if self.truth is None:
            return []
        counts = np.bincount(self.truth, minlength=len(self.labels))
        return [
            f"{name} ({rows})"
            for name, rows in zip(self.labels, counts, strict=True)
            if rows < _MIN_CLASS_ROWS
        ]

    def misses(self, scores: Array, limits: Limits, with_variations: Comparison | None = None) -> list[str]:
        """The limits that a quantized file with these scores does not keep."""
        if not np.isfinite(scores).all():
            return ["some scores are not numbers"]
        if not self.real_text:
            # Generated ids say nothing of accuracy, but a broken file is no closer to Keras than a constant.
            error, of_constant = (
                moved_probability(self.scores, each) for each in (scores, np.nanmean(self.scores, axis=0))
            )
            broken = error > np.clip(_BROKEN_PART * of_constant, _NEGLIGIBLE, _BROKEN_ABOVE)
            return [f"on generated ids it moves {error:.1%} of the probability"] if broken else []
        result, found = compare(self.scores, scores, self.truth), []
        # A few real texts overrule their variations only where they miss the limit beyond noise.
        agreement_at_most = 100 * share_at_most(result.agreement / 100 * result.rows, result.rows)
        judged = with_variations if with_variations and agreement_at_most >= limits.min_agreement else result
        if judged.agreement < limits.min_agreement:
            found.append(
                f"it agrees with Keras on {judged.agreement:.2f}% of {judged.rows:,} labels "
                f"(--min-agreement {limits.min_agreement:g})"
            )
        if result.drop and result.drop.points > limits.max_drop:
            found.append(f"it loses {result.drop} points, where --max-drop leaves it {limits.max_drop:.2f}")
        drops = {} if self.truth is None else recall_drops(self.scores, scores, self.truth)
        return found + [
            f"class {self.labels[index]!r} loses {drop} points of recall "
            f"(--max-class-drop {limits.max_class_drop:g})"
            for index, drop in drops.items()
            if drop.low > limits.max_class_drop
        ]

"""The limits for a slimmed model. It was chosen for passing, so a bound must keep them, not just a figure."""

import math
from dataclasses import dataclass, replace

import numpy as np

from edgeclf.metrics.classification import compare
from edgeclf.metrics.intervals import Z95_ONE_SIDED, paired_drop, share_at_most
from edgeclf.metrics.reference import Limits, Reference
from edgeclf.optimize.slim.examples import Examples
from edgeclf.optimize.slim.record import ConfidenceBounds
from edgeclf.runtime.arrays import Array

JUDGED_SHARE = 0.4  # of the texts, for the search and again for acceptance; the fit has the rest


@dataclass(frozen=True)
class TrialResult:
    agreement: float
    traded_agreement: float
    accuracy: float | None
    proof: ConfidenceBounds
    misses: list[str]


@dataclass(frozen=True)
class Trial:
    """The same texts twice: as they are, and with their rare words traded."""

    reference: Reference
    shuffled: Examples
    limits: Limits

    @property
    def ids(self) -> Array:
        return np.concatenate([self.reference.ids, self.shuffled.ids])

    def judge(self, scores: Array, caution: float = 0) -> TrialResult:
        """`caution` leaves room for as many other texts to differ, in standard deviations."""
        reference, limits, rows = self.reference, self.limits, len(self.shuffled)
        scores, on_traded = np.split(scores, 2)
        result, shuffled = (
            compare(reference.scores, scores, reference.truth),
            compare(self.shuffled.scores, on_traded, None),
        )
        changed, most = (
            (100 - each) / 100 * rows
            for each in (result.agreement, min(result.agreement, shuffled.agreement))
        )
        agreement = 100 - 100 * share_at_most(most + caution * math.sqrt(2 * most), rows)
        misses, drop = [], None
        if agreement < limits.min_agreement:
            misses.append(
                f"agreement may be only {agreement:.2f}% (--min-agreement {limits.min_agreement:g})"
            )
        expected = reference.scores.argmax(axis=1)
        if reference.truth is not None:
            before, after = expected == reference.truth, scores.argmax(axis=1) == reference.truth
            drop = (
                paired_drop(before, after, Z95_ONE_SIDED).high + 100 * caution * math.sqrt(2 * changed) / rows
            )
            if drop > limits.max_drop:
                misses.append(
                    f"the drop may be {drop:.2f} points, where --max-drop leaves {limits.max_drop:.2f}"
                )
        # Without labels, the original's own stand in: a rare class must not vanish unseen.
        by_class = replace(reference, truth=expected) if reference.truth is None else reference
        misses += by_class.misses(scores, Limits(math.inf, limits.max_class_drop, 0))
        return TrialResult(
            result.agreement,
            shuffled.agreement,
            result.accuracy,
            ConfidenceBounds(rows, agreement, drop),
            misses,
        )


def texts_needed(limits: Limits, labelled: bool) -> float:
    """Return the fewest texts with which a model that changes no label at all would be accepted."""
    for rows in range(100, 100_000, 50):
        same = np.ones(rows, bool)
        drop = paired_drop(same, same, Z95_ONE_SIDED).high if labelled else -math.inf
        if 100 - 100 * share_at_most(0, rows) >= limits.min_agreement and drop <= limits.max_drop:
            return rows / JUDGED_SHARE
    return math.inf

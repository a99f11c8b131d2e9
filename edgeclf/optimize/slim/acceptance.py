"""Checks a slimmed model against the accuracy limits.

The model was selected for passing, so confidence bounds must meet the limits, not only point estimates.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from edgeclf.metrics.comparison import Limits
from edgeclf.metrics.intervals import Z95_ONE_SIDED, paired_drop, wilson_upper_bound
from edgeclf.optimize.slim.examples import Examples
from edgeclf.optimize.slim.record import ConfidenceBounds
from edgeclf.runtime.arrays import Array
from edgeclf.tasks.reference import Reference

JUDGED_SHARE = 0.4  # of the texts, for the search and again for acceptance; fitting uses the rest


@dataclass(frozen=True)
class TrialResult:
    """A model's results in one trial. `misses` describes each limit that it fails."""

    agreement: float
    shuffled_agreement: float
    accuracy: float | None
    bounds: ConfidenceBounds
    misses: list[str]


@dataclass(frozen=True)
class Trial:
    """A set of texts to check a model on, both unchanged and with their rare words shuffled."""

    reference: Reference
    shuffled: Examples
    limits: Limits

    @property
    def ids(self) -> Array:
        return np.concatenate([self.reference.ids, self.shuffled.ids])

    def judge(self, scores: Array, caution: float = 0) -> TrialResult:
        """Check a model's `scores` on `self.ids` against the limits.

        `caution` adds a safety margin, in standard deviations, for a later check on as many other texts.
        """
        reference, limits, rows = self.reference, self.limits, len(self.shuffled)
        scores, shuffled_scores = np.split(scores, 2)
        result = reference.compare(scores, Z95_ONE_SIDED)
        shuffled = replace(reference, ids=self.shuffled.ids, scores=self.shuffled.scores, truth=None)
        shuffled_agreement = shuffled.compare(shuffled_scores).agreement
        changed = (100 - result.agreement) / 100 * rows
        most_changed = max(changed, (100 - shuffled_agreement) / 100 * rows)
        agreement = 100 - 100 * wilson_upper_bound(most_changed + caution * math.sqrt(2 * most_changed), rows)
        misses, drop = [], None
        if agreement < (required := limits.min_agreement):
            misses.append(f"agreement may be only {agreement:.2f}% (--min-agreement {required:g})")
        if result.drop:
            drop = result.drop.high + 100 * caution * math.sqrt(2 * changed) / rows
            if drop > (allowed := limits.max_drop):
                misses.append(f"the drop may be {drop:.2f} points, and --max-drop allows {allowed:.2f}")
        else:
            # Use the original model's predictions as labels, so that the loss of a rare class is noticed.
            reference = replace(reference, truth=reference.task.decide(reference.scores))
        misses += reference.misses(scores, Limits(math.inf, limits.max_class_drop, 0))
        bounds = ConfidenceBounds(rows, agreement, drop)
        return TrialResult(result.agreement, shuffled_agreement, result.quality, bounds, misses)


def texts_needed(limits: Limits, labelled: bool) -> float:
    """Return the fewest texts with which a model that changes no label at all would be accepted."""
    for rows in range(100, 100_000, 50):
        same = np.ones(rows, bool)
        drop = paired_drop(same, same, Z95_ONE_SIDED).high if labelled else -math.inf
        if 100 - 100 * wilson_upper_bound(0, rows) >= limits.min_agreement and drop <= limits.max_drop:
            return rows / JUDGED_SHARE
    return math.inf

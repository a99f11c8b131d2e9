"""The reference scores that a model file is compared with, and the accuracy limits that it must meet."""

from dataclasses import dataclass, field, replace

import numpy as np

from edgeclf.metrics.comparison import Comparison, Limits
from edgeclf.metrics.intervals import Z95, wilson_upper_bound
from edgeclf.runtime.arrays import Array
from edgeclf.tasks import SingleLabel, Task
from edgeclf.tasks.task import largest_difference

FLOAT_TOLERANCE = 1e-4  # the most that a score of a float32 file may differ from that of Keras
_MIN_CLASS_ROWS = 30  # with fewer rows, a class's recall is too noisy to check
# On generated ids, a file's distance from Keras may be this share of the distance that a
# constant prediction has. That limit is clipped to the range from _MIN_DISTANCE to _MAX_DISTANCE.
_SHARE_OF_CONSTANT, _MIN_DISTANCE, _MAX_DISTANCE = 0.5, 0.002, 0.05


@dataclass(frozen=True)
class Reference:
    """Model inputs, with the scores that Keras gives them and their true labels, if known."""

    ids: Array
    scores: Array
    truth: "Array | None"  # each row's true answer
    labels: list[str]
    real_text: bool  # False if the ids are generated
    variations: "Reference | None" = None  # extra rows for measuring agreement, if there are few texts
    task: Task = field(default_factory=SingleLabel)

    @property
    def own_scores(self) -> Comparison:
        """The metrics of Keras itself."""
        return self.compare(self.scores)

    def compare(self, scores: Array, z: float = Z95) -> Comparison:
        """Compare a model's scores on these inputs with those of Keras, as a device would decide on them."""
        result = self.task.compare(*self._screened(scores), self.truth, z)
        return replace(result, max_difference=largest_difference(self.scores, scores))

    def _screened(self, scores: Array) -> tuple[Array, Array]:
        return self.task.screened(self.scores, self.ids), self.task.screened(scores, self.ids)

    def with_variations(self) -> "Reference":
        """Return these rows followed by their variations, without labels."""
        assert self.variations
        ids, scores = (
            np.concatenate(each)
            for each in [(self.ids, self.variations.ids), (self.scores, self.variations.scores)]
        )
        return replace(self, ids=ids, scores=scores, truth=None, variations=None)

    def first(self, rows: int) -> "Reference":
        """Return this reference reduced to its first `rows` rows."""
        truth = None if self.truth is None else self.truth[:rows]
        return replace(self, ids=self.ids[:rows], scores=self.scores[:rows], truth=truth)

    def small_classes(self) -> list[str]:
        """Return "name (rows)" for each class that has too few rows to check its recall."""
        if self.truth is None:
            return []
        counts = zip(self.labels, self.task.label_counts(self.truth, len(self.labels)), strict=False)
        return [f"{name} ({rows})" for name, rows in counts if rows < _MIN_CLASS_ROWS]

    def misses(self, scores: Array, limits: Limits, with_variations: Comparison | None = None) -> list[str]:
        """Return a description of each limit that a quantized file with these scores misses."""
        if not np.isfinite(scores).all():
            return ["some scores are NaN or infinite"]
        if not self.real_text:
            # Generated ids cannot measure accuracy, but they expose a file that is as far off as a constant.
            error = self.task.distance(self.scores, scores)
            constant = np.broadcast_to(np.nanmean(self.scores, axis=0), scores.shape)
            constant_error = self.task.distance(self.scores, constant)
            broken = error > np.clip(_SHARE_OF_CONSTANT * constant_error, _MIN_DISTANCE, _MAX_DISTANCE)
            return [f"on generated ids, its scores shift by {error:.1%}"] if broken else []
        result, misses = self.compare(scores), []
        # Agreement is measured with the variations, unless the real texts alone significantly miss the limit.
        agreement_at_most = 100 * wilson_upper_bound(result.agreement / 100 * result.rows, result.rows)
        measured = (with_variations or result) if agreement_at_most >= limits.min_agreement else result
        if measured.agreement < limits.min_agreement:
            misses.append(
                f"it agrees with Keras on {measured.agreement:.2f}% of {measured.rows:,} "
                f"{self.task.answer_name} (--min-agreement {limits.min_agreement:g})"
            )
        if result.drop and result.drop.points > limits.max_drop:
            misses.append(f"it loses {result.drop} points, but --max-drop leaves it {limits.max_drop:.2f}")
        drops = {} if self.truth is None else self.task.recall_drops(*self._screened(scores), self.truth)
        return misses + [
            f"class {self.labels[index]!r} loses {drop} points of recall "
            f"(--max-class-drop {limits.max_class_drop:g})"
            for index, drop in drops.items()
            if drop.low > limits.max_class_drop
        ]

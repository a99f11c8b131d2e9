"""Regression of one value. An answer is a number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from edgeclf.data import Data
from edgeclf.data.label_values import as_numbers
from edgeclf.metrics.comparison import Comparison
from edgeclf.metrics.intervals import linearized_drop
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError, shortened
from edgeclf.tasks.task import Plot, Task

OUTPUT_NAME = "value"
# As shares of the spread: two values agree within the first, and count as right within the second.
AGREEING_ERROR, _RIGHT_ERROR = 0.05, 0.5
_PLOTTED_TEXTS = 1000
_NO_THRESHOLD = "A regression model has no threshold. Leave out --threshold."


def correlation(values: Array, truth: Array) -> float:
    """Return Pearson's correlation, or 0 if either side is constant."""
    return float(np.corrcoef(values, truth)[0, 1]) if np.ptp(values) and np.ptp(truth) else 0


@dataclass(frozen=True, kw_only=True)
class Regression(Task):
    name = TaskName.REGRESSION
    measures: ClassVar = {"RMSE": "rmse", "MAE": "mae", "correlation": "correlation"}
    quality_name, drop_name, answer_name = "correlation", "relative RMSE rise", "values"

    spread: float = 1  # the standard deviation of the targets, against which errors are judged

    def with_threshold(self, score: float, outputs: int) -> Self:
        raise EdgeclfError(_NO_THRESHOLD)

    def with_best_thresholds(self, scores: Array, truth: Array) -> Self:
        raise EdgeclfError(_NO_THRESHOLD)

    def scaled_to(self, scores: Array, truth: "Array | None") -> Self:
        """Take the spread of the targets, or that of the predictions if they have a smaller scale."""
        values = self.decide(scores)
        spread = float(np.nanstd(values))
        if truth is not None and truth.std():
            same_scale = self.loss(scores, truth) < truth.var()
            spread = float(truth.std() if same_scale else min(truth.std(), spread))
        # The floor allows for float32 rounding, if the predictions are all the same.
        return replace(self, spread=max(spread, 1e-4 * float(np.nanmax(np.abs(values))), 1e-30))

    def truth(self, data: Data, names: Sequence[str], advice: str | None = None) -> "Array | None":
        if self.none_label is not None:
            raise EdgeclfError("A regression model always gives a number. Leave out --none-label.")
        if data.labels is None:
            return None
        numbers = as_numbers(data.labels)
        if wrong := [label for label, number in numbers.items() if number is None]:
            raise EdgeclfError(
                f"{data.path} has the label {shortened(wrong[0])!r}, but regression needs a number for each "
                "text, without thousands separators. Correct it, or choose another --label-column."
            )
        return np.array([numbers[label] for label in data.labels])

    def decide(self, scores: Array) -> Array:
        return scores[:, 0].astype(np.float64)

    def expected(self, reference: Array, scores: Array) -> Array:
        """Keras gives NaN for the masked mean of an empty text, so any value is valid there."""
        return self.decide(np.where(np.isnan(reference), scores, reference))

    def matches(self, answers: Array, others: Array) -> Array:
        return np.asarray(np.abs(answers - others) <= AGREEING_ERROR * self.spread)

    def is_right(self, scores: Array, truth: Array) -> Array:
        return np.asarray(self.severity(scores, truth) <= _RIGHT_ERROR * truth.std())

    def describe(self, answer: Array, names: Sequence[str]) -> str:
        return f"{answer:.6g}"

    def _with_metrics(
        self, result: Comparison, expected: Array, scores: Array, truth: Array, z: float
    ) -> Comparison:
        values = np.where(np.isnan(scores[:, 0]), truth.mean(), self.decide(scores))
        squares = np.square([np.where(np.isnan(expected), values, expected) - truth, values - truth])
        before, after = rmses = np.sqrt(squares.mean(axis=1))
        influences = np.diff(squares / (2 * rmses[:, None] + 1e-30), axis=0)[0]
        return replace(
            result,
            drop=linearized_drop(float(after - before) / self.spread, influences / self.spread, z),
            mae=float(np.abs(values - truth).mean()),
            rmse=float(after),
            correlation=correlation(values, truth),
        )

    def loss(self, scores: Array, truth: Array) -> float:
        return float(np.nanmean(np.square(self.decide(scores) - truth)))

    def distance(self, reference: Array, scores: Array) -> float:
        return float(np.abs(reference - scores)[np.isfinite(reference)].mean() / self.spread)

    def uncertainty(self, scores: Array) -> Array:
        return np.ones(len(scores), np.float32)

    def margins(self, expected: Array, scores: Array) -> tuple[Array, Array]:
        return (expected - scores)[:, 0] / self.spread, np.full_like(scores, 1 / self.spread)

    def severity(self, scores: Array, truth: Array) -> Array:
        return np.asarray(np.abs(self.decide(scores) - truth))

    def plots(self, scores: Array, truth: Array) -> list[Plot]:
        points = truth[:_PLOTTED_TEXTS], self.decide(scores)[:_PLOTTED_TEXTS]
        return [Plot("Predicted against true values", "true value", "predicted value", *points, True, False)]

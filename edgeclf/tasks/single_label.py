"""Single-label classification. An answer is an output's index, or NONE."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from edgeclf.data import Data
from edgeclf.data.label_values import check_are_not_lists
from edgeclf.data.labels import output_indices
from edgeclf.metrics.classification import auroc, calibration_error, confusion, macro_f1
from edgeclf.metrics.comparison import Comparison
from edgeclf.metrics.intervals import paired_drop
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.tasks.classification import Classification, closeness, just_below, log_odds
from edgeclf.tasks.task import TIE, TINY

NONE = -1
KEPT_SHARE = 0.95  # of the right answers, by --threshold auto


@dataclass(frozen=True, kw_only=True)
class SingleLabel(Classification):
    name = TaskName.SINGLE_LABEL
    measures: ClassVar = {"accuracy": "accuracy", "macro-F1": "macro_f1"}
    quality_name, drop_name, answer_name = "accuracy", "accuracy drop", "labels"

    def with_threshold(self, score: float, outputs: int) -> Self:
        return self._with_thresholds([score])

    def with_best_thresholds(self, scores: Array, truth: Array) -> Self:
        top = scores.max(axis=1)
        if not len(right := np.sort(top[(scores.argmax(axis=1) == truth) & (top > 0)])):
            raise EdgeclfError("--threshold auto found no right answer in the data. Pass a score instead.")
        return self._with_thresholds([just_below(right[int((1 - KEPT_SHARE) * len(right))], top)])

    def label_names(self, data: Data) -> list[str]:
        return [label for label in data.labels or () if not self._is_none(label)]

    def truth(self, data: Data, names: Sequence[str], advice: str | None = None) -> "Array | None":
        if data.labels is None:
            return None
        self._check_none_label(names)
        check_are_not_lists(sorted(set(data.labels) - set(names)), data.path)
        has_label = np.array([not self._is_none(label) for label in data.labels])
        truth = np.full(len(has_label), NONE)
        truth[has_label] = output_indices(replace(data, labels=self.label_names(data)), names, advice)
        return truth

    def decide(self, scores: Array) -> Array:
        best: Array = scores.argmax(axis=1)
        return np.where(scores.max(axis=1) >= self.thresholds[0], best, NONE) if self.thresholds else best

    def expected(self, reference: Array, scores: Array) -> Array:
        """Float32 files break ties differently too, and Keras gives NaN for an empty text's masked mean."""
        answers, top = self.decide(scores), reference.max(axis=1)
        threshold = self.thresholds[0] if self.thresholds else 0
        chosen = np.where(answers == NONE, threshold, reference[np.arange(len(scores)), answers])
        return np.where(chosen < (1 - TIE) * np.maximum(top, threshold), self.decide(reference), answers)

    def _with_metrics(
        self, result: Comparison, expected: Array, scores: Array, truth: Array, z: float
    ) -> Comparison:
        answers, top, has_label = self.decide(scores), np.nan_to_num(scores.max(axis=1)), truth != NONE
        return replace(
            result,
            accuracy=100 * int((answers == truth).sum()) / len(truth),
            macro_f1=macro_f1(*self._counts(scores, truth)),
            drop=paired_drop(expected == truth, answers == truth, z),
            answered=100 * float(np.mean(answers != NONE)) if self.thresholds else None,
            calibration_error=calibration_error(*self._claims(scores, truth)),
            auroc=auroc(top[has_label], top[~has_label]) if 0 < has_label.sum() < len(truth) else None,
        )

    def loss(self, scores: Array, truth: Array) -> float:
        return float(-np.log(np.maximum(scores[np.arange(len(truth)), truth], TINY)).mean())

    def distance(self, reference: Array, scores: Array) -> float:
        """Return the mean total variation distance, skipping NaN reference rows."""
        return float(np.abs(reference - scores)[np.isfinite(reference).all(axis=1)].sum(axis=1).mean() / 2)

    def _near_threshold(self, top: Array) -> Array:
        threshold = self.thresholds[0] if self.thresholds else 0
        return closeness(top * (1 - threshold), (1 - top) * threshold)

    def uncertainty(self, scores: Array) -> Array:
        second, first = np.sort(scores, axis=1)[:, -2:].T
        return np.asarray(np.maximum(closeness(first, second), self._near_threshold(first)))

    def margins(self, expected: Array, scores: Array) -> tuple[Array, Array]:
        """The margin is the log-ratio to the runner-up, or the log-odds where the threshold is nearer."""
        rows, best = np.arange(len(scores)), expected.argmax(axis=1)
        signs = np.zeros_like(scores)
        signs[rows, best] = 1
        signs[rows, (expected + scores - 3 * signs).argmax(axis=1)] = -1
        residuals = (signs * np.log(expected + TINY)).sum(axis=1) - (signs * np.log(scores + TINY)).sum(
            axis=1
        )
        gradients = signs / (scores + TINY)
        if self.thresholds:
            near = self._near_threshold(expected[rows, best]) >= self.uncertainty(expected)
            top = rows[near], best[near]
            residuals[near], gradients[near] = log_odds(expected[top]) - log_odds(scores[top]), 0
            gradients[top] = 1 / (scores[top] * (1 - scores[top]) + TINY)
        return residuals, gradients

    def strata(self, answers: Array) -> Array:
        return answers - NONE

    def confusion(self, scores: Array, truth: Array) -> Array:
        classes = scores.shape[1] + bool(self.thresholds or (truth == NONE).any())
        return confusion(truth % classes, self.decide(scores) % classes, classes)

    def severity(self, scores: Array, truth: Array) -> Array:
        answers = self.decide(scores)
        return np.where((answers != truth) & (answers != NONE), scores.max(axis=1), 0)

    def _indicators(self, answers: Array, outputs: int) -> Array:
        indicators: Array = answers[:, None] == np.arange(outputs)
        return indicators

    def _confidence(self, scores: Array) -> Array:
        return np.asarray(np.nan_to_num(scores.max(axis=1)))

    def _is_right_if_answered(self, scores: Array, truth: Array) -> Array:
        is_right: Array = scores.argmax(axis=1) == truth
        return is_right

    def _claims(self, scores: Array, truth: Array) -> tuple[Array, Array]:
        return self._confidence(scores), self._is_right_if_answered(scores, truth)

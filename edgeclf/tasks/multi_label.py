"""Multi-label classification. An answer is a row of booleans, one per label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from edgeclf.data import Data
from edgeclf.data.labels import output_indices
from edgeclf.data.tags import parse_tags
from edgeclf.metrics.classification import calibration_error, macro_f1
from edgeclf.metrics.comparison import Comparison
from edgeclf.metrics.intervals import linearized_drop
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.tasks.classification import Classification, closeness, just_below, log_odds
from edgeclf.tasks.task import TIE, TINY

DEFAULT_THRESHOLD = 0.5


def _micro_f1(answers: Array, truth: Array) -> tuple[float, Array]:
    """Return micro-F1 as a fraction, and each row's influence on it."""
    right, claimed = (answers & truth).sum(axis=1), answers.sum(axis=1) + truth.sum(axis=1)
    if not claimed.any():
        return 1, np.zeros(len(truth))
    f1 = 2 * int(right.sum()) / int(claimed.sum())
    return f1, (2 * right - f1 * claimed) / claimed.mean()


def _best_threshold(scores: Array, truth: Array) -> float:
    """Return the threshold with the best F1 score for one label."""
    if not truth[scores > 0].any():
        return DEFAULT_THRESHOLD
    candidates = np.unique(scores[truth & (scores > 0)])
    right, accepted = (
        len(each) - np.searchsorted(np.sort(each), candidates) for each in (scores[truth], scores)
    )
    return just_below(candidates[np.argmax(right / (accepted + truth.sum()))], scores)


@dataclass(frozen=True, kw_only=True)
class MultiLabel(Classification):
    name = TaskName.MULTI_LABEL
    measures: ClassVar = {"micro-F1": "micro_f1", "macro-F1": "macro_f1", "all labels right": "accuracy"}
    quality_name, drop_name, answer_name = "micro-F1", "micro-F1 drop", "sets of labels"

    @property
    def _cutoffs(self) -> Array:
        return np.array(self.thresholds or DEFAULT_THRESHOLD, np.float32)

    def with_threshold(self, score: float, outputs: int) -> Self:
        return self._with_thresholds([score] * outputs)

    def with_best_thresholds(self, scores: Array, truth: Array) -> Self:
        return self._with_thresholds(list(map(_best_threshold, np.nan_to_num(scores).T, truth.T)))

    def label_names(self, data: Data) -> list[str]:
        return [tag for label in data.labels or () for tag in parse_tags(label) if not self._is_none(tag)]

    def truth(self, data: Data, names: Sequence[str], advice: str | None = None) -> "Array | None":
        if data.labels is None:
            return None
        self._check_none_label(names)
        tags = {label: [label] if label in names else parse_tags(label) for label in set(data.labels)}
        pairs = [
            (row, tag)
            for row, label in enumerate(data.labels)
            for tag in tags[label]
            if not self._is_none(tag)
        ]
        truth = np.zeros((len(data.labels), len(names)), bool)
        if pairs:
            outputs = output_indices(replace(data, labels=[tag for _, tag in pairs]), names, advice)
            truth[[row for row, _ in pairs], outputs] = True
        return truth

    def decide(self, scores: Array) -> Array:
        return np.asarray(scores >= self._cutoffs)

    def expected(self, reference: Array, scores: Array) -> Array:
        is_clear = np.abs(reference - self._cutoffs) > TIE * self._cutoffs
        return np.where(is_clear, self.decide(reference), self.decide(scores))

    def _with_metrics(
        self, result: Comparison, expected: Array, scores: Array, truth: Array, z: float
    ) -> Comparison:
        answers = self.decide(scores)
        (before, influences_before), (after, influences) = (
            _micro_f1(expected, truth),
            _micro_f1(answers, truth),
        )
        return replace(
            result,
            accuracy=100 * float(self.matches(answers, truth).mean()),
            macro_f1=macro_f1(*self._counts(scores, truth)),
            drop=linearized_drop(before - after, influences_before - influences, z),
            micro_f1=100 * after,
            answered=100 * float(answers.any(axis=1).mean()),
            calibration_error=calibration_error(*self._claims(scores, truth)),
        )

    def loss(self, scores: Array, truth: Array) -> float:
        return float(-np.log(np.maximum(np.where(truth, scores, 1 - scores), TINY)).mean())

    def distance(self, reference: Array, scores: Array) -> float:
        return float(np.abs(reference - scores)[np.isfinite(reference).all(axis=1)].sum(axis=1).mean())

    def _near_threshold(self, scores: Array) -> Array:
        return closeness(scores * (1 - self._cutoffs), (1 - scores) * self._cutoffs)

    def uncertainty(self, scores: Array) -> Array:
        return np.asarray(self._near_threshold(scores).max(axis=1))

    def margins(self, expected: Array, scores: Array) -> tuple[Array, Array]:
        """The margin is the log-odds of the label that is nearest to its threshold."""
        nearest = np.arange(len(scores)), self._near_threshold(expected).argmax(axis=1)
        gradients = np.zeros_like(scores)
        gradients[nearest] = 1 / (scores[nearest] * (1 - scores[nearest]) + TINY)
        return log_odds(expected[nearest]) - log_odds(scores[nearest]), gradients

    def severity(self, scores: Array, truth: Array) -> Array:
        return np.asarray((np.abs(truth - scores) * (self.decide(scores) != truth)).max(axis=1))

    def _indicators(self, answers: Array, outputs: int) -> Array:
        return answers

    def _confidence(self, scores: Array) -> Array:
        return np.asarray(np.nan_to_num(np.where(self.decide(scores), scores, 1 - scores).prod(axis=1)))

    def _claims(self, scores: Array, truth: Array) -> tuple[Array, Array]:
        return np.nan_to_num(scores.ravel()), truth.ravel()

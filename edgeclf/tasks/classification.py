"""What single-label and multi-label classification share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from edgeclf.data.labels import output_named
from edgeclf.metrics.classification import percentage, reliability
from edgeclf.metrics.intervals import Drop, paired_drop
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import NO_LABEL
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.tasks.task import TINY, LabelScores, Plot, Task

_CURVE_POINTS = 100


def log_odds(scores: Array) -> Array:
    odds: Array = np.log(scores + TINY) - np.log(1 - scores + TINY)
    return odds


def closeness(first: Array, second: Array) -> Array:
    """Return 1 where two probabilities are equal, down to 0 where one of them dominates."""
    result: Array = 2 * np.sqrt(first * second) / (first + second + 1e-30)
    return result


def just_below(score: float, scores: Array) -> float:
    """Return a threshold that accepts `score` and no lower one, as far as it can be from both."""
    return float(score + scores[scores < score].max(initial=0)) / 2


@dataclass(frozen=True, kw_only=True)
class Classification(Task):
    @abstractmethod
    def _indicators(self, answers: Array, outputs: int) -> Array:
        """Return a boolean matrix with a row per text and a column per label."""

    @abstractmethod
    def _confidence(self, scores: Array) -> Array:
        """Return how sure the model is of each text's whole answer."""

    @abstractmethod
    def _claims(self, scores: Array, truth: Array) -> tuple[Array, Array]:
        """Return the probabilities that should be calibrated, and whether each came true."""

    def _with_thresholds(self, scores: Sequence[float]) -> Self:
        # The C compares in float32, so only a float32 threshold gives the same decisions everywhere.
        return replace(self, thresholds=tuple(np.clip(scores, TINY, 1).astype(np.float32).tolist()))

    def _is_none(self, label: str) -> bool:
        return self.none_label is not None and label.casefold() == self.none_label.strip().casefold()

    def _check_none_label(self, names: Sequence[str]) -> None:
        if self.none_label is not None and output_named(self.none_label.strip(), names) is not None:
            raise EdgeclfError(
                f"{self.none_label!r} is one of the model's outputs, so it is predicted like any other "
                "label. Leave out --none-label."
            )

    def _counts(self, scores: Array, truth: Array) -> tuple[Array, Array, Array]:
        """Return how often each label is rightly predicted, how often it is true, and how often predicted."""
        true, predicted = (self._indicators(each, scores.shape[1]) for each in (truth, self.decide(scores)))
        return (true & predicted).sum(axis=0), true.sum(axis=0), predicted.sum(axis=0)

    def label_counts(self, answers: Array, outputs: int) -> Array:
        counts: Array = self._indicators(answers, outputs).sum(axis=0)
        return counts

    def label_scores(self, scores: Array, truth: Array, names: Sequence[str]) -> list[LabelScores]:
        right, true, predicted = self._counts(scores, truth)
        return list(
            map(LabelScores, names, true.tolist(), percentage(right, predicted), percentage(right, true))
        )

    def recall_drops(self, reference: Array, scores: Array, truth: Array) -> dict[int, Drop]:
        answers = (truth, self.expected(reference, scores), self.decide(scores))
        columns = zip(*(self._indicators(each, scores.shape[1]).T for each in answers), strict=True)
        return {
            label: paired_drop(before[true], after[true])
            for label, (true, before, after) in enumerate(columns)
            if true.any()
        }

    def describe(self, answer: Array, names: Sequence[str]) -> str:
        labels = np.flatnonzero(self._indicators(answer[None], len(names))).tolist()
        return ", ".join(names[each] for each in labels) or NO_LABEL

    def plots(self, scores: Array, truth: Array) -> list[Plot]:
        order = np.argsort(-self._confidence(scores), kind="stable")
        right = np.cumsum(self._is_right_if_answered(scores, truth)[order])
        answered = np.unique(np.linspace(0, len(order), _CURVE_POINTS + 1).round().astype(int))[1:]
        curve = 100 * answered / len(order), 100 * right[answered - 1] / answered
        _, confidence, accuracy = reliability(*self._claims(scores, truth))
        coverage = "coverage: the most confident texts that are answered (%)"
        return [
            Plot("Accuracy against coverage", coverage, "accuracy on those texts (%)", *curve),
            Plot("Reliability diagram", "mean score", "share that is right", confidence, accuracy, True),
        ]

    def _is_right_if_answered(self, scores: Array, truth: Array) -> Array:
        return self.is_right(scores, truth)

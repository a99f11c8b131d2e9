"""The interface that export, --slim, bench and train use for every task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from edgeclf.data import Data
from edgeclf.metrics.comparison import Comparison
from edgeclf.metrics.intervals import Z95, Drop
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import DecisionRule, TaskName
from edgeclf.runtime.text_spec import TextSpec

TIE = 1e-4  # scores with a smaller relative difference count as tied, to allow for float32 rounding
TINY = 1e-7  # added to a probability before taking its logarithm


def largest_difference(reference: Array, scores: Array) -> float:
    return float(np.abs(reference - scores)[~np.isnan(reference)].max(initial=0))


@dataclass(frozen=True)
class Plot:
    """The content of a chart, which `reports` draws."""

    title: str
    x_label: str
    y_label: str
    x: Array
    y: Array
    diagonal: bool = False  # whether to draw the line on which a perfect model's points lie
    connected: bool = True


@dataclass(frozen=True)
class LabelScores:
    """One label's precision and recall in percent. Each is None if it has no text to be measured on."""

    label: str
    texts: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """A task works on whole data sets. An answer, true or predicted, is one row of an array."""

    name: ClassVar[TaskName]
    measures: ClassVar[Mapping[str, str]]  # by table heading, the fields of a Comparison; the main one first
    quality_name: ClassVar[str]  # the metric that Comparison.quality gives
    drop_name: ClassVar[str]  # what --max-drop limits
    answer_name: ClassVar[str]  # what agreement counts

    thresholds: tuple[float, ...] = ()
    none_label: str | None = None  # marks the rows of a data file whose right answer is no label
    reserved_ids: tuple[int, ...] = (0,)  # a text with only these token ids has no known word

    @property
    def rule(self) -> DecisionRule:
        """The same decisions as `decide`, in the form that a device applies to one text."""
        return DecisionRule(self.name, self.thresholds)

    def for_text(self, spec: TextSpec) -> Self:
        return replace(self, reserved_ids=(0, spec.unknown_id or 0, spec.start_id or 0))

    def screened(self, scores: Array, ids: Array) -> Array:
        """Return the scores with zeros for the texts that get no label because no word of them is known."""
        if not self.thresholds:
            return scores
        return np.where(np.isin(ids, self.reserved_ids).all(axis=1, keepdims=True), 0, scores)

    @abstractmethod
    def with_threshold(self, score: float, outputs: int) -> Self:
        """Return the task with one threshold for all labels."""

    @abstractmethod
    def with_best_thresholds(self, scores: Array, truth: Array) -> Self:
        """Return the task with the thresholds of `--threshold auto`."""

    def scaled_to(self, scores: Array, truth: "Array | None") -> Self:
        """Return the task with any scale that it needs to judge errors, from Keras's scores and the data."""
        return self

    def label_names(self, data: Data) -> list[str]:
        """Return each use of a label name in the data."""
        return []

    @abstractmethod
    def truth(self, data: Data, names: Sequence[str], advice: str | None = None) -> "Array | None":
        """Parse the data's labels, or return None if it has none. `advice` ends the error for a bad one."""

    @abstractmethod
    def decide(self, scores: Array) -> Array:
        """Return each text's answer."""

    @abstractmethod
    def expected(self, reference: Array, scores: Array) -> Array:
        """Return the reference's answers, or those from `scores` where they are equally valid."""

    def matches(self, answers: Array, others: Array) -> Array:
        """Return, for each text, whether two answers are the same."""
        same: Array = (answers == others).reshape(len(answers), -1).all(axis=1)
        return same

    def is_right(self, scores: Array, truth: Array) -> Array:
        """Return, for each text, whether the answer is right. Export compares candidate settings by it."""
        return self.matches(self.decide(scores), truth)

    @abstractmethod
    def describe(self, answer: Array, names: Sequence[str]) -> str:
        """Return one answer as text."""

    def compare(self, reference: Array, scores: Array, truth: "Array | None", z: float = Z95) -> Comparison:
        """Compare `scores` with `reference`, and with any true answers. `z` sets the drop's interval."""
        difference = largest_difference(reference, scores)
        expected = self.expected(reference, scores)
        agreement = 100 * int(self.matches(expected, self.decide(scores)).sum()) / len(scores)
        result = Comparison(len(scores), agreement, difference)
        return result if truth is None else self._with_metrics(result, expected, scores, truth, z)

    @abstractmethod
    def _with_metrics(
        self, result: Comparison, expected: Array, scores: Array, truth: Array, z: float
    ) -> Comparison:
        """Add the metrics that need labels, with the drop from the `expected` answers."""

    @abstractmethod
    def loss(self, scores: Array, truth: Array) -> float:
        """Return the mean loss that training minimizes."""

    @abstractmethod
    def distance(self, reference: Array, scores: Array) -> float:
        """Return a smooth estimate of the share of texts whose answer differs between two sets of scores."""

    @abstractmethod
    def uncertainty(self, scores: Array) -> Array:
        """Return, for each text, a value from 1 if the least error changes its answer down to 0."""

    @abstractmethod
    def margins(self, expected: Array, scores: Array) -> tuple[Array, Array]:
        """Return how far each text's margin under `scores` falls short of its margin under `expected`.

        A margin is the distance from the nearest other answer. Also return its gradient in the scores.
        """

    def strata(self, answers: Array) -> Array:
        """Return a group number for each answer, by which samples are stratified."""
        return np.zeros(len(answers), int)

    def label_counts(self, answers: Array, outputs: int) -> Array:
        """Return how many of the answers have each label."""
        return np.zeros(0, int)

    def label_scores(self, scores: Array, truth: Array, names: Sequence[str]) -> list[LabelScores]:
        return []

    def recall_drops(self, reference: Array, scores: Array, truth: Array) -> dict[int, Drop]:
        """Return the drop in recall from `reference` to `scores`, for each label that occurs."""
        return {}

    def confusion(self, scores: Array, truth: Array) -> "Array | None":
        """Return the confusion matrix, if the task has one. An extra last class stands for no label."""
        return None

    @abstractmethod
    def severity(self, scores: Array, truth: Array) -> Array:
        """Return how confident each mistake is, or how large, and 0 for a right answer."""

    @abstractmethod
    def plots(self, scores: Array, truth: Array) -> list[Plot]:
        """Return the charts that show how far the scores can be trusted."""

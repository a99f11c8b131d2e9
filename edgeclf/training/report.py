"""The results of training, which are saved as training.json."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from edgeclf.metrics.classification import balanced_accuracy
from edgeclf.metrics.comparison import Comparison
from edgeclf.reports.measures import main_measure, task_measures
from edgeclf.reports.serialization import asdict_without
from edgeclf.reports.tables import MODEL_ONLY, Row
from edgeclf.reports.units import micros, size
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.decision import TaskName
from edgeclf.tasks.task import LabelScores, Plot, Task
from edgeclf.training.model_config import ModelConfig


@dataclass(frozen=True)
class Epoch:
    """One epoch's loss, and its accuracy or the task's other main metric.

    The training values are running means, with dropout on.
    """

    train_loss: float
    train_accuracy: float
    validation_loss: float
    validation_accuracy: float


@dataclass(frozen=True, kw_only=True)
class Scores(Comparison):
    """A model's metrics on one split."""

    loss: float
    balanced_accuracy: float | None  # only a single-label model has this and a confusion matrix
    confusion: "Array | None" = field(repr=False, compare=False)
    by_label: list[LabelScores] = field(repr=False, compare=False)
    plots: list[Plot] = field(repr=False, compare=False)

    @classmethod
    def of(cls, task: Task, scores: Array, truth: Array, labels: list[str]) -> "Scores":
        counts = task.confusion(scores, truth)
        return cls(
            **vars(task.compare(scores, scores, truth)),
            loss=task.loss(scores, truth),
            balanced_accuracy=None if counts is None else balanced_accuracy(counts),
            confusion=counts,
            by_label=task.label_scores(scores, truth, labels),
            plots=task.plots(scores, truth),
        )

    @property
    def is_chance(self) -> bool:
        """Whether the model does no better than one that ignores the text."""
        if self.confusion is None:
            return (self.quality or 0) <= 0
        return bool((self.balanced_accuracy or 0) <= 100 / np.count_nonzero(self.confusion.sum(axis=1)))


@dataclass(frozen=True)
class Regularization:
    """The regularization of a linear model."""

    c: float = 1  # the inverse of its strength
    naive_bayes: bool = False  # whether it is weaker for the features that tell a label apart

    def __str__(self) -> str:
        return f"C = {self.c:g}" + " with naive Bayes weights" * self.naive_bayes


@dataclass(frozen=True)
class Solution:
    """How the solver fitted a linear model."""

    regularization: Regularization
    cross_validated: bool  # if False, only the validation split was held out
    refitted: bool  # whether the final model learned from the validation split too

    def sentences(self) -> list[str]:
        source = "by cross-validation" if self.cross_validated else "on the validation split"
        refit = ["It was then fitted on the validation split too."] if self.refitted else []
        return [f"Its regularization was chosen {source}: {self.regularization}.", *refit]


@dataclass(frozen=True)
class Exported:
    """The faster of a model's exported int8 files."""

    file: str
    size_bytes: int
    latency_us: float  # the mean on this machine, for the model only


@dataclass(frozen=True)
class TrainedModel:
    """The hyperparameters, training history and scores of one architecture."""

    design: ModelConfig
    folder: Path
    parameters: int
    epochs: list[Epoch]
    best_epoch: int  # counted from 1; 0 if there are no epochs, or the first was interrupted
    step_ms: float | None  # None for the linear solver
    scores: dict[str, Scores]  # by split
    exported: Exported | None = None  # set only when several architectures are compared
    solution: Solution | None = None
    task: TaskName = TaskName.SINGLE_LABEL

    def row(self) -> Row:
        """Return the model's row in the results table."""
        test, file = self.scores["test"], self.exported
        ((main, validation),) = main_measure(self.task, self.scores["validation"]).items()
        measures = task_measures(self.task, test)
        row = {
            "architecture": self.design.arch,
            f"validation {main}": validation,
            f"test {main}": measures.pop(main),
        }
        row |= measures | {"loss": f"{test.loss:.3f}", "parameters": f"{self.parameters:,}"}
        row |= {"step (ms)": f"{self.step_ms:,.1f}"} if self.step_ms else {}
        return row | (
            {"int8 size": size(file.size_bytes), MODEL_ONLY: micros(file.latency_us)} if file else {}
        )


@dataclass(frozen=True)
class TrainReport:
    """The results of one training run."""

    folder: Path
    device: str
    labels: list[str]
    models: list[TrainedModel]
    best: str  # the architecture that scored best on the validation split
    interrupted: bool
    notes: list[str]
    training_digest: str = ""  # a hash of the training split, to tell this run's models from earlier ones

    def summary(self) -> list[str]:
        """Return the sentences that accompany the results table."""
        texts = ", ".join(f"{name} {each.rows:,}" for name, each in self.models[0].scores.items())
        lines = [f"Trained on {self.device}.", f"Texts: {texts}. The other metrics are on the test split."]
        for model in self.models:
            sizes = f"{model.design.words:,} token ids and a sequence length of {model.design.length:,}"
            epoch = f"epoch {model.best_epoch} of {len(model.epochs)}"
            kept = epoch if model.best_epoch else "part of the first epoch"
            lines.append(f"{model.design.arch} has {sizes}.")
            lines += model.solution.sentences() if model.solution else [f"Its weights are from {kept}."]
        if len(self.models) > 1:
            lines.append(f"{self.best} is best on the validation split. Latency is for this machine.")
        return lines + self.notes

    def as_json(self) -> dict[str, Any]:
        """Return the content of training.json."""
        on_the_page = ("confusion", "by_label", "plots")
        return asdict_without(self, "folder", *on_the_page, "agreement", "max_difference", "drop")

"""The results of training, which are saved as training.json."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edgeclf.reports.serialization import asdict_without
from edgeclf.reports.tables import MODEL_ONLY, Row
from edgeclf.reports.units import micros, percent, size
from edgeclf.runtime.arrays import Array
from edgeclf.training.model_config import ModelConfig


@dataclass(frozen=True)
class Epoch:
    """The loss and accuracy of one epoch. The training values are running means, with dropout on."""

    train_loss: float
    train_accuracy: float
    validation_loss: float
    validation_accuracy: float


@dataclass(frozen=True)
class Scores:
    """A model's scores on one split. Accuracies and macro-F1 are in percent."""

    rows: int
    loss: float
    accuracy: float
    balanced_accuracy: float
    macro_f1: float
    confusion: Array = field(repr=False, compare=False)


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
    best_epoch: int  # counted from 1; 0 if training was interrupted in the first epoch
    step_ms: float
    scores: dict[str, Scores]  # by split
    exported: Exported | None = None  # set only when several architectures are compared

    def row(self) -> Row:
        """Return the model's row in the results table."""
        test, file = self.scores["test"], self.exported
        return {
            "architecture": self.design.arch,
            "validation accuracy": percent(self.scores["validation"].accuracy),
            "test accuracy": percent(test.accuracy),
            "macro-F1": percent(test.macro_f1),
            "loss": f"{test.loss:.3f}",
            "parameters": f"{self.parameters:,}",
            "step (ms)": f"{self.step_ms:,.1f}",
        } | ({"int8 size": size(file.size_bytes), MODEL_ONLY: micros(file.latency_us)} if file else {})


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
        lines = [f"Trained on {self.device}.", f"Texts: {texts}. Macro-F1 and loss are on the test split."]
        for model in self.models:
            sizes = f"{model.design.words:,} token ids and a sequence length of {model.design.length:,}"
            epoch = f"epoch {model.best_epoch} of {len(model.epochs)}"
            kept = epoch if model.best_epoch else "part of the first epoch"
            lines.append(f"{model.design.arch} has {sizes}. Its weights are from {kept}.")
        if len(self.models) > 1:
            lines.append(f"{self.best} is best on the validation split. Latency is for this machine.")
        return lines + self.notes

    def as_json(self) -> dict[str, Any]:
        """Return the content of training.json."""
        return asdict_without(self, "confusion", "folder")

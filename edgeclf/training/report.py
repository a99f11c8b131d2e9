"""What training found."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from edgeclf.reports.tables import MODEL_ONLY, Row
from edgeclf.reports.units import micros, percent, size
from edgeclf.runtime.arrays import Array
from edgeclf.training.designs import ModelConfig


@dataclass(frozen=True)
class Epoch:
    """Those of the training part are running means, with dropout on."""

    train_loss: float
    train_accuracy: float
    validation_loss: float
    validation_accuracy: float


@dataclass(frozen=True)
class Scores:
    """Accuracies are in percent."""

    rows: int
    loss: float
    accuracy: float
    balanced_accuracy: float
    macro_f1: float
    confusion: Array = field(repr=False, compare=False)


@dataclass(frozen=True)
class Exported:
    """The faster of the int8 files."""

    file: str
    size_bytes: int
    latency_us: float  # the mean on this machine, ids in


@dataclass(frozen=True)
class TrainedModel:
    design: ModelConfig
    folder: Path
    parameters: int
    epochs: list[Epoch]
    best_epoch: int  # from 1; 0 if training was stopped during the first
    step_ms: float
    scores: dict[str, Scores]  # by split
    exported: Exported | None = None  # only in a comparison

    def row(self) -> Row:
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
    folder: Path
    device: str
    labels: list[str]
    models: list[TrainedModel]
    best: str  # the architecture, by the validation split
    interrupted: bool
    notes: list[str]
    training_digest: str = ""  # of the training split, which tells this run's models from earlier ones

    def summary(self) -> list[str]:
        texts = ", ".join(f"{name} {each.rows:,}" for name, each in self.models[0].scores.items())
        lines = [f"Trained on {self.device}. Texts: {texts}. Macro-F1 and loss are on the test split."]
        lines += [
            f"{each.design.arch}: {each.design.words:,} ids, length {each.design.length:,}; kept "
            + (
                f"epoch {each.best_epoch} of {len(each.epochs)}."
                if each.best_epoch
                else "part of the first epoch."
            )
            for each in self.models
        ]
        if len(self.models) > 1:
            lines.append(f"On the validation split, {self.best} is best. Latency is this machine's, ids in.")
        return lines + self.notes

    def as_json(self) -> dict[str, Any]:
        return asdict(
            self,
            dict_factory=lambda fields: {
                key: each for key, each in fields if key not in ("confusion", "folder")
            },
        )

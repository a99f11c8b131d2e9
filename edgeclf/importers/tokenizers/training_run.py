"""The run of `edgeclf train` that wrote a model, as its text.json and training.json record it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeclf.importers.models.source import checksum_and_size
from edgeclf.runtime.decision import TaskName
from edgeclf.support.errors import MALFORMED_CONTENT

TEXT_FILE, TRAINING_FILE = "text.json", "training.json"
TEXT_FORMAT = "edgeclf-text"


@dataclass(frozen=True)
class TrainingRun:
    """The model checksum and data splits of one run of `edgeclf train`."""

    text_file: Path
    model_checksum: str
    validation: Path
    training_digest: str | None  # None before version 0.4
    task: TaskName = TaskName.SINGLE_LABEL
    # If the final model was fitted on the validation split too: that split's digest, and the thresholds of
    # --threshold auto, from the predictions on texts that were held out.
    fitted_digest: str | None = None
    thresholds: tuple[float, ...] = ()

    @classmethod
    def of(cls, text_file: Path, content: dict[str, Any]) -> "TrainingRun":
        validation = text_file.parent / content["validation"]
        task, fitted = TaskName(content.get("task", cls.task)), content.get("fitted_digest")
        digest, thresholds = content.get("training_digest"), tuple(map(float, content.get("thresholds", ())))
        return cls(text_file, content["model_checksum"], validation, digest, task, fitted, thresholds)

    def wrote(self, model: Path) -> bool:
        """Return whether `model` is the unchanged file that this run saved."""
        with suppress(OSError):
            return self.model_checksum == checksum_and_size(model, None)[0]
        return False

    @property
    def training_split(self) -> Path:
        return self.validation.with_stem("train")

    @property
    def splits_were_redrawn(self) -> bool:
        """Whether a later run with other architectures has replaced the splits but kept this model."""
        with suppress(OSError, *MALFORMED_CONTENT):
            latest = json.loads(self.validation.with_name(TRAINING_FILE).read_bytes())
            return bool(latest.get("training_digest") != self.training_digest)
        return False


def is_text_file(content: Any) -> bool:
    """Return whether parsed JSON is the text.json of `edgeclf train`."""
    return isinstance(content, dict) and content.get("format") == TEXT_FORMAT


def read_training_run(file: Path) -> TrainingRun | None:
    """Return the run that `file` records, or None if it is not a text.json of `edgeclf train`."""
    with suppress(OSError, *MALFORMED_CONTENT):
        content: Any = json.loads(file.read_bytes()) if file.is_file() and file.suffix == ".json" else None
        if is_text_file(content):
            return TrainingRun.of(file, content)
    return None


def run_that_wrote(model: Path) -> TrainingRun | None:
    """Return the run that saved `model`, according to the text.json next to it, or None."""
    run = read_training_run(model.parent / TEXT_FILE)
    return run if run and run.wrote(model) else None

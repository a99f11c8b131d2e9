"""What an export found."""

from dataclasses import dataclass
from pathlib import Path

from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.reports.export_record import Coverage, FileReport, Truncation


@dataclass(frozen=True)
class ExportReport:
    folder: Path
    length: int
    real_text: bool  # else the files were checked on generated ids only
    cut: Truncation | None
    files: dict[str, FileReport]  # by name in the bundle
    latency: dict[str, float]  # mean microseconds on this machine, by name
    notes: list[str]
    slim: SlimRecord | None = None  # where --slim was asked for
    keras_accuracy: float | None = None  # in percent, on labelled data
    coverage: Coverage | None = None  # None without data
    same_ids_as_keras: bool = False  # whether Keras's own text step ran, and gave the bundle's ids

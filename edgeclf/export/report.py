"""The result of an export."""

from dataclasses import dataclass, field
from pathlib import Path

from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.reports.export_record import CheckRecord
from edgeclf.runtime.decision import DecisionRule


@dataclass(frozen=True)
class ExportReport(CheckRecord):
    """The results of the check against Keras, as in the manifest, with the latencies and notes."""

    folder: Path
    length: int  # the sequence length
    real_text: bool  # False if the files were checked only on generated ids
    latency: dict[str, float]  # mean model-only latency on this machine in µs, by file name
    notes: list[str]
    slim: SlimRecord | None = None  # None without --slim
    rule: DecisionRule = field(default_factory=DecisionRule)  # the task and its thresholds

"""The base class of the routes. It checks every file against Keras before returning it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgeclf.metrics.comparison import Limits
from edgeclf.reports.export_record import FileReport
from edgeclf.runtime.c_source import C_FORMAT
from edgeclf.runtime.errors import LimitError
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.runtime.self_check import score_scale
from edgeclf.support.profiles import Target
from edgeclf.tasks.reference import FLOAT_TOLERANCE, Reference
from edgeclf.writers.format import Format

_FLOAT_ROWS = 1000  # the texts that a float32 file is checked on
_SHOWN_MISSES = 4


@dataclass(frozen=True)
class ModelFile:
    """The bytes of a model file, with the results of its check."""

    content: bytes
    report: FileReport
    misses: Sequence[str] = ()  # a description of each accuracy limit that the file misses


class MissedLimitsError(LimitError):
    """A quantized file missed the accuracy limits. `problem` is the message without the advice."""

    def __init__(self, file: ModelFile) -> None:
        report, shown = file.report, "; ".join(file.misses[:_SHOWN_MISSES])
        if len(file.misses) > _SHOWN_MISSES:
            shown += f"; and {len(file.misses) - _SHOWN_MISSES} more classes"
        self.problem = f"The {report.quantize} {report.format} file misses the limits: {shown}."
        if report.raised_layers:
            self.problem += " Raising the precision of individual layers was not enough."
        mode = QuantizationMode.NONE if report.format == C_FORMAT else report.quantize.with_more_bits
        advice = f"Try --quantize {mode}, more rows in --data, or looser limits."
        super().__init__(f"{self.problem}\nNothing was written. {advice}")


@dataclass(frozen=True)
class Route(ABC):
    """A way to convert a model to float32 and quantized files."""

    reference: Reference
    edge_cases: Reference  # synthetic token ids on which skipping the padding could go wrong
    limits: Limits
    target: Target

    @abstractmethod
    def float_content(self, format: Format) -> bytes:
        """Return the bytes of the float32 file, unchecked."""

    @abstractmethod
    def quantized_file(self, format: Format, mode: QuantizationMode) -> ModelFile:
        """Return the first file that meets the accuracy limits, or else the last one tried."""

    @abstractmethod
    def is_fastest(self, format: Format) -> bool:
        """Return whether this format is faster than the default one. Call it after the files are written."""

    def notes(self, format: Format, content: bytes) -> list[str]:
        """Return what the user should know about the runtimes that a file needs."""
        return []

    def float_file(self, format: Format) -> ModelFile:
        """Return the float32 file. Raise LimitError if its scores differ from those of Keras."""
        content = self.float_content(format)
        rows = self.reference.first(_FLOAT_ROWS)
        check = rows.compare(format.run(content, rows.ids))
        on_edges = self.edge_cases.compare(format.run(content, self.edge_cases.ids))
        difference = float(np.max([check.max_difference, on_edges.max_difference]))
        tolerance = FLOAT_TOLERANCE * max(map(score_scale, (rows.scores, self.edge_cases.scores)))
        if not difference <= tolerance:
            raise LimitError(
                f"The float32 {format.name} file differs from Keras by {difference:.2g}, "
                f"which is above the tolerance of {tolerance:.2g}.\n"
                "Nothing was written. The model amplifies rounding errors, or its conversion is faulty."
            )
        check = replace(check, max_difference=difference)
        return ModelFile(
            content, FileReport(format.name, QuantizationMode.NONE, format.file_size(content), check)
        )

    def check_quantized(
        self, format: Format, mode: QuantizationMode, content: bytes, **details: Any
    ) -> ModelFile:
        """Compare a quantized file with the reference. `details` are further fields of its report."""
        scores = format.run(content, self.reference.ids)
        check = self.reference.compare(scores)
        report = FileReport(format.name, mode, format.file_size(content), check, **details)
        if variations := self.reference.variations:
            actual = np.concatenate([scores, format.run(content, variations.ids)])
            report = replace(report, with_variations=self.reference.with_variations().compare(actual))
        return ModelFile(content, report, self.reference.misses(scores, self.limits, report.with_variations))

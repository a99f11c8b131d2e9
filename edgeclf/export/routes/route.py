"""What the routes share: a file is returned only together with its check against Keras."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgeclf.metrics.classification import compare
from edgeclf.metrics.reference import FLOAT_TOLERANCE, Limits, Reference
from edgeclf.reports.export_record import FileReport
from edgeclf.runtime.errors import LimitError
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.support.profiles import Target
from edgeclf.writers.format import Format

_FLOAT_ROWS, _SHOWN_MISSES = 1000, 4


@dataclass(frozen=True)
class ModelFile:
    content: bytes
    report: FileReport
    misses: Sequence[str] = ()  # the accuracy limits that it does not keep


class MissedLimits(LimitError):
    def __init__(self, file: ModelFile) -> None:
        report, shown = file.report, "; ".join(file.misses[:_SHOWN_MISSES])
        hidden = len(file.misses) - _SHOWN_MISSES
        self.problem = (
            f"The {report.quantize} {report.format} file misses the limits: {shown}"
            + (f"; and {hidden} more classes." if hidden > 0 else ".")
            + " Giving single layers more bits was not enough." * bool(report.raised_layers)
        )
        super().__init__(
            f"{self.problem}\nNothing was written. Try --quantize {report.quantize.with_more_bits}, "
            "more rows in --data, or wider limits."
        )


@dataclass(frozen=True)
class Route(ABC):
    reference: Reference
    edges: Reference  # synthetic ids on which skipping the padding could go wrong
    limits: Limits
    target: Target

    @abstractmethod
    def float_content(self, format: Format) -> bytes: ...

    @abstractmethod
    def quantized_file(self, format: Format, mode: QuantizationMode) -> ModelFile:
        """Return the first file that keeps the limits, or else the last one tried."""

    @abstractmethod
    def is_fastest(self, format: Format) -> bool:
        """Return whether this format beats the default one. Ask once the files are written."""

    def notes(self, format: Format, content: bytes) -> list[str]:
        """Return what the user should know about the runtimes that a file needs."""
        return []

    def float_file(self, format: Format) -> ModelFile:
        content = self.float_content(format)
        check, on_edges = (
            compare(rows.scores, format.run(content, rows.ids), rows.truth)
            for rows in (self.reference.first(_FLOAT_ROWS), self.edges)
        )
        difference = float(np.max([check.max_difference, on_edges.max_difference]))
        if not difference <= FLOAT_TOLERANCE:
            raise LimitError(
                f"The float32 {format.name} file differs from Keras by {difference:.2g}, "
                f"above {FLOAT_TOLERANCE:g}.\n"
                "Nothing was written. The model magnifies rounding errors, or its conversion is faulty."
            )
        check = replace(check, max_difference=difference)
        return ModelFile(content, FileReport(format.name, QuantizationMode.NONE, len(content), check))

    def checked(self, format: Format, mode: QuantizationMode, content: bytes, **details: Any) -> ModelFile:
        """Run a quantized file against the reference. `details` are further fields of its report."""
        scores = format.run(content, self.reference.ids)
        check = compare(self.reference.scores, scores, self.reference.truth)
        report = FileReport(format.name, mode, len(content), check, **details)
        if more := self.reference.variations:
            expected = np.concatenate([self.reference.scores, more.scores])
            found = np.concatenate([scores, format.run(content, more.ids)])
            report = replace(report, with_variations=compare(expected, found, None))
        return ModelFile(content, report, self.reference.misses(scores, self.limits, report.with_variations))

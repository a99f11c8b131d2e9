"""Model files that have passed the check, by either route."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from edgeclf.bench.statistics import compare
from edgeclf.export.check import FLOAT_TOLERANCE, Limits, Reference, run_file
from edgeclf.export.report import FileReport
from edgeclf.runtime.errors import LimitError

MORE_BITS = {"int8-full": "int8", "int8": "fp16", "fp16": "none"}
_FLOAT_ROWS = 1000


@dataclass(frozen=True)
class ModelFile:
    content: bytes
    report: FileReport


@dataclass(frozen=True)
class Route(ABC):
    reference: Reference
    edges: Reference
    limits: Limits
    device: str

    @property
    @abstractmethod
    def faster_format(self) -> str: ...

    @abstractmethod
    def float_content(self, format: str) -> bytes: ...

    @abstractmethod
    def quantized_file(self, format: str, kind: str) -> ModelFile:
        """Raises LimitError."""

    def float_file(self, format: str) -> ModelFile:
        content = self.float_content(format)
        check, on_edges = (
            compare(rows.scores, run_file(format, content, rows.ids), rows.truth)
            for rows in (self.reference.first(_FLOAT_ROWS), self.edges)
        )
        difference = float(np.max([check.max_difference, on_edges.max_difference]))
        if not difference <= FLOAT_TOLERANCE:
            raise LimitError(
                f"The float32 {format} file differs from Keras by {difference:.2g}, "
                f"above {FLOAT_TOLERANCE:g}.\n"
                "Nothing was written. The model magnifies rounding errors, or its conversion is faulty."
            )
        return ModelFile(
            content, FileReport(format, "none", len(content), replace(check, max_difference=difference))
        )

    def checked(
        self, format: str, quantize: str, content: bytes, int8_weights: float, int8_arithmetic: float | None
    ) -> tuple[ModelFile, list[str]]:
        """With the limits that it misses. The shares are in percent."""
        scores = run_file(format, content, self.reference.ids)
        check = compare(self.reference.scores, scores, self.reference.truth)
        report = FileReport(format, quantize, len(content), check, int8_weights, int8_arithmetic)
        if more := self.reference.variations:
            expected = np.concatenate([self.reference.scores, more.scores])
            found = np.concatenate([scores, run_file(format, content, more.ids)])
            report = replace(report, with_variations=compare(expected, found, None))
        return ModelFile(content, report), self.reference.misses(scores, self.limits, report.with_variations)


class MissedLimits(LimitError):
    def __init__(self, problem: str, advice: str) -> None:
        super().__init__(f"{problem}\n{advice}")
        self.problem = problem


def missed(file: ModelFile, misses: list[str]) -> MissedLimits:
    report = file.report
    tried = " That is with layers made more exact." if report.raised_layers else ""
    more = f"; and {len(misses) - 4} more classes" if len(misses) > 4 else ""
    return MissedLimits(
        f"The {report.quantize} {report.format} file misses the limits: "
        f"{'; '.join(misses[:4])}{more}.{tried}",
        f"Nothing was written. Try --quantize {MORE_BITS[report.quantize]}, more rows in --data, "
        "or wider limits.",
    )

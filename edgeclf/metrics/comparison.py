"""The result of comparing a model's scores with a reference, and the limits that it must meet."""

from dataclasses import dataclass

from edgeclf.metrics.intervals import Drop


@dataclass(frozen=True)
class Limits:
    """The accuracy limits. The drops are in percentage points, and agreement is in percent."""

    max_drop: float = 0.5
    max_class_drop: float = 2.0
    min_agreement: float = 99.0


@dataclass(frozen=True)
class Comparison:
    """A model's scores compared with reference scores on the same rows.

    The optional fields need labels, and each task fills only those that apply to it.
    """

    rows: int
    agreement: float  # the percentage of rows with the same answer
    max_difference: float  # the largest absolute difference of any score
    accuracy: float | None = None  # the percentage of rows whose whole answer is right
    macro_f1: float | None = None
    drop: Drop | None = None  # in accuracy, in micro-F1, or the rise in RMSE as a percentage of the spread
    micro_f1: float | None = None
    mae: float | None = None
    rmse: float | None = None
    correlation: float | None = None
    answered: float | None = None  # the percentage of texts that get a label, if there is a threshold
    calibration_error: float | None = None
    auroc: float | None = None  # of the highest score, between rows with a label and rows with none

    @property
    def quality(self) -> float | None:
        """The task's main metric, on a scale where 100 is perfect."""
        if self.correlation is not None:
            return 100 * self.correlation
        return self.accuracy if self.micro_f1 is None else self.micro_f1

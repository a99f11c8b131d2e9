"""What `--slim` did, as the manifest records it."""

from dataclasses import dataclass
from typing import Literal

Dimension = Literal["units", "filters", "columns", "rank", "last ids read", "first ids read"]


@dataclass(frozen=True)
class LayerChange:
    """The shares are what this change saves, on top of those to the layers before it."""

    layer: str
    what: Dimension
    before: int
    after: int
    work_saved: float  # percent of the plain export's
    size_saved: float


@dataclass(frozen=True)
class Candidate:
    """Quantized, on the texts of the search. The worse of the two formats counts."""

    work: float  # percent of the plain export's
    size: float
    agreement: float
    traded_agreement: float  # with the texts' rare words traded
    accuracy: float | None
    passed: bool


@dataclass(frozen=True)
class ConfidenceBounds:
    """One-sided 95% bounds, on texts that played no part in the fit or the search."""

    rows: int
    agreement_at_least: float  # as they are, and with their rare words traded
    drop_at_most: float | None


@dataclass(frozen=True)
class SlimRecord:
    refusal: str | None = None  # why the files are the plain export's
    layers: tuple[LayerChange, ...] = ()
    candidates: tuple[Candidate, ...] = ()  # in the order tried; the last that passed was chosen
    original_accuracy: float | None = None  # on the texts of the search
    proof: ConfidenceBounds | None = None

    def __post_init__(self) -> None:
        if self.proof and not any(each.passed for each in self.candidates):
            raise ValueError("its record of --slim has no candidate that passed")

    @property
    def chosen(self) -> Candidate | None:
        return None if self.proof is None else [each for each in self.candidates if each.passed][-1]

"""The record of what `--slim` did, as stored in the manifest."""

from dataclasses import dataclass
from typing import Literal

Dimension = Literal["units", "filters", "columns", "rank", "last ids read", "first ids read"]


@dataclass(frozen=True)
class LayerChange:
    """One pruned dimension of a layer. Its savings are on top of those of the changes listed before it."""

    layer: str
    what: Dimension
    before: int
    after: int
    work_saved: float  # percent of the unslimmed model's
    size_saved: float


@dataclass(frozen=True)
class Candidate:
    """A quantized candidate's results on the search texts, in the format where it did worst."""

    work: float  # percent of the unslimmed model's
    size: float
    agreement: float
    traded_agreement: float  # agreement with the texts' rare words shuffled
    accuracy: float | None  # or the task's main metric, as in Comparison.quality
    passed: bool


@dataclass(frozen=True)
class ConfidenceBounds:
    """One-sided 95% bounds, on texts that played no part in the fit or the search."""

    rows: int
    agreement_at_least: float  # holds both on the unchanged texts and with their rare words shuffled
    drop_at_most: float | None


@dataclass(frozen=True)
class SlimRecord:
    refusal: str | None = None  # why the model was not slimmed
    layers: tuple[LayerChange, ...] = ()
    candidates: tuple[Candidate, ...] = ()  # in the order tried; the last that passed was chosen
    original_accuracy: float | None = None  # on the search texts
    proof: ConfidenceBounds | None = None

    def __post_init__(self) -> None:
        if self.proof and not any(each.passed for each in self.candidates):
            raise ValueError("its record of --slim has no candidate that passed")

    @property
    def chosen(self) -> Candidate | None:
        """The candidate that was accepted, or None if the model was not slimmed."""
        return None if self.proof is None else [each for each in self.candidates if each.passed][-1]

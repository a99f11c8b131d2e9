"""What `--slim` did, as the manifest keeps it and as the commands word it."""

from dataclasses import dataclass
from typing import Any

from edgeclf.runtime.errors import EdgeclfError


@dataclass(frozen=True)
class Narrowed:
    """The shares are what this change saves, on top of those to the layers before it."""

    layer: str
    what: str  # units, filters, columns, rank or ids read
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
class Proof:
    """One-sided 95% bounds, on texts that played no part in the fit or the search."""

    rows: int
    agreement_at_least: float  # as they are, and with their rare words traded
    drop_at_most: float | None


@dataclass(frozen=True)
class SlimRecord:
    refusal: str | None = None  # why the files are the plain export's
    layers: tuple[Narrowed, ...] = ()
    candidates: tuple[Candidate, ...] = ()  # in the order tried; the last that passed was chosen
    original_accuracy: float | None = None  # on the texts of the search
    proof: Proof | None = None

    @property
    def chosen(self) -> Candidate | None:
        return None if self.refusal else [each for each in self.candidates if each.passed][-1]

    def rows(self) -> list[list[str]]:
        """Under LAYER_HEADER."""
        return [
            [
                each.layer,
                each.what,
                f"{each.after:,} of {each.before:,}",
                f"{round(each.work_saved)}%",
                f"{round(each.size_saved)}%",
            ]
            for each in self.layers
        ]

    def summary(self) -> list[str]:
        if self.chosen is None or self.proof is None:
            return [f"Not slimmed: {self.refusal}"]
        proof = self.proof
        drop = "" if proof.drop_at_most is None else f" and the drop at most {proof.drop_at_most:.2f} points"
        return [
            f"Slimmed to {self.chosen.work:.0f}% of the plain export's work, as counted from the graph, "
            f"and {self.chosen.size:.0f}% of its weights' size.",
            f"On {proof.rows:,} texts kept out of the search, agreement is at least "
            f"{proof.agreement_at_least:.2f}%{drop} (95% bounds).",
        ]


LAYER_HEADER = ("layer", "what", "kept", "work saved", "size saved")


def read_record(manifest: dict[str, Any]) -> SlimRecord | None:
    if (found := manifest.get("slim")) is None:
        return None
    try:
        record = SlimRecord(
            found["refusal"],
            tuple(Narrowed(**each) for each in found["layers"]),
            tuple(Candidate(**each) for each in found["candidates"]),
            found["original_accuracy"],
            found["proof"] and Proof(**found["proof"]),
        )
        record.rows(), record.summary()
    except (LookupError, TypeError, ValueError) as error:
        raise EdgeclfError(f"The manifest's record of --slim is damaged: {error!r}") from None
    return record

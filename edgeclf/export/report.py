"""What an export found."""

from dataclasses import dataclass
from pathlib import Path

from edgeclf.bench.statistics import Comparison, Drop
from edgeclf.slimming.record import SlimRecord


@dataclass(frozen=True)
class Cut:
    """What the fixed length costs, beside Keras on whole texts."""

    rows: int
    texts_cut: int
    agreement: float | None = None  # None where Keras cannot take longer texts either
    drop: Drop | None = None

    @property
    def points(self) -> float:
        """Without labels, every changed label counts as lost."""
        return self.drop.points if self.drop else 100 - (100 if self.agreement is None else self.agreement)


@dataclass(frozen=True)
class Coverage:
    """How much of the data the vocabulary lacks, in percent."""

    unknown_words: float | None  # None where the data holds ids
    texts_without_known_word: float


@dataclass(frozen=True)
class FileReport:
    format: str
    quantize: str
    size: int
    check: Comparison  # with Keras, on the same ids
    int8_weights: float = 0  # percent
    int8_arithmetic: float | None = 0  # None where a stock converter chose
    raised_layers: tuple[str, ...] = ()  # what got finer scales or more bits, in words
    with_variations: Comparison | None = None  # on few texts: the same on those and on variations of them

    @property
    def agreement(self) -> float:
        """The figure that is held against --min-agreement."""
        return (self.with_variations or self.check).agreement


@dataclass(frozen=True)
class ExportReport:
    folder: Path
    length: int
    real_text: bool  # else the files were checked on generated ids only
    cut: Cut | None
    files: dict[str, FileReport]  # by name in the bundle
    latency: dict[str, float]  # mean microseconds on this machine, by name
    notes: list[str]
    slim: SlimRecord | None = None  # where --slim was asked for
    keras_accuracy: float | None = None  # in percent, on labelled data
    coverage: Coverage | None = None  # None without data
    same_ids_as_keras: bool = False  # whether Keras's own text step ran, and gave the bundle's ids

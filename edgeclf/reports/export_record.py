"""The entries of manifest.json that say where a bundle came from and what export measured."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from edgeclf.importers.models.source import SourceModel
from edgeclf.metrics.classification import Comparison
from edgeclf.metrics.intervals import Drop
from edgeclf.metrics.reference import Limits
from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.support.records import from_json


@dataclass(frozen=True)
class Truncation:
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
    quantize: QuantizationMode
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


@dataclass(frozen=True, kw_only=True)
class CheckRecord:
    """The fields with a default are missing from the bundles of earlier versions."""

    on: str  # what the files were checked on, in words
    data_digest: str | None  # None if that was generated ids
    limits: Limits
    same_ids_as_keras: bool = False
    keras_accuracy: float | None = None
    coverage: Coverage | None = None
    cut: Truncation | None
    files: dict[str, FileReport]  # by name in the bundle


@dataclass(frozen=True, kw_only=True)
class ExportRecord:
    edgeclf: str  # the version
    route: Literal["fast", "general"] = "fast"
    device: str
    onnx_contrib_operators: list[str]
    keras: SourceModel
    check: CheckRecord
    slim: SlimRecord | None = None

    @classmethod
    def of(cls, bundle: Bundle) -> "ExportRecord":
        try:
            record: ExportRecord = from_json(cls, bundle.manifest.unparsed)
        except (TypeError, ValueError, AttributeError) as error:
            raise bundle.damaged(str(error)) from None
        return record

    def as_json(self) -> dict[str, Any]:
        """Earlier versions expect `weights` and `slim` to be absent, and not null, where there are none."""
        optional = (("weights", None), ("slim", None))
        return asdict(self, dict_factory=lambda pairs: dict(pair for pair in pairs if pair not in optional))

"""The entries of manifest.json that say where a bundle came from and what export measured."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from edgeclf.importers.models.source import SourceModel
from edgeclf.metrics.comparison import Comparison, Limits
from edgeclf.metrics.intervals import Drop
from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.support.records import from_json


@dataclass(frozen=True)
class Truncation:
    """The effect of truncating texts to the sequence length, compared with Keras on the whole texts."""

    rows: int
    texts_cut: int  # the number of truncated texts
    agreement: float | None = None  # None if the Keras model does not accept longer texts either
    drop: Drop | None = None

    @property
    def points(self) -> float:
        """The accuracy drop in points. On unlabelled data, every changed prediction counts as an error."""
        return self.drop.points if self.drop else 100 - (100 if self.agreement is None else self.agreement)


@dataclass(frozen=True)
class Coverage:
    """The out-of-vocabulary rates of the data, in percent."""

    unknown_words: float | None  # None if the data holds token ids
    texts_without_known_word: float


@dataclass(frozen=True)
class Preprocessing:
    """How the bundle's tokenizer compares with the steps of training, on held-out texts."""

    function: str  # its name only
    words_before: int  # the entries of training's vocabulary
    words_after: int  # those of the bundle, with the words that it drops or rewrites
    same_ids: float  # the percentage of texts with the same model input
    check: Comparison  # of Keras on the bundle's ids with Keras on training's


@dataclass(frozen=True)
class FileReport:
    """The size and the checked accuracy of one exported model file."""

    format: str
    quantize: QuantizationMode
    size: int
    check: Comparison  # compared with Keras on the same token ids
    int8_weights: float = 0  # percent of the weights
    int8_arithmetic: float | None = 0  # percent; None if a stock converter chose the kernels
    raised_layers: tuple[str, ...] = ()  # descriptions of the layers that got finer scales or more bits
    with_variations: Comparison | None = None  # for small data: the check with perturbed texts added

    @property
    def agreement(self) -> float:
        """The agreement with Keras that is checked against --min-agreement."""
        return (self.with_variations or self.check).agreement


@dataclass(frozen=True, kw_only=True)
class CheckRecord:
    """How the exported files were checked. Bundles from earlier versions lack the fields with a default."""

    on: str  # a description of the data that the files were checked on
    data_digest: str | None  # None if they were checked on generated token ids
    limits: Limits
    same_ids_as_keras: bool = False
    keras_accuracy: float | None = None
    keras_scores: Comparison | None = None  # all the metrics of Keras itself, if the data has labels
    coverage: Coverage | None = None
    preprocessing: Preprocessing | None = None
    cut: Truncation | None
    files: dict[str, FileReport]  # by name in the bundle


@dataclass(frozen=True, kw_only=True)
class ExportRecord:
    """The part of the manifest that the runtime does not need: the source model and the checks."""

    edgeclf: str  # the version that exported the bundle
    route: Literal["fast", "general"] = "fast"
    device: str
    onnx_contrib_operators: list[str]
    keras: SourceModel
    check: CheckRecord
    slim: SlimRecord | None = None

    @classmethod
    def of(cls, bundle: Bundle) -> "ExportRecord":
        """Read the record from a bundle's manifest. Raise EdgeclfError if it is damaged."""
        try:
            record: ExportRecord = from_json(cls, bundle.manifest.unparsed)
        except (TypeError, ValueError, AttributeError) as error:
            raise bundle.damaged(str(error)) from None
        return record

    def as_json(self) -> dict[str, Any]:
        """Return the record as JSON values.

        The optional entries are left out if null, as earlier versions expect.
        """
        optional = (("weights", None), ("output", None), ("preprocessing", None), ("slim", None))
        return asdict(self, dict_factory=lambda pairs: dict(pair for pair in pairs if pair not in optional))

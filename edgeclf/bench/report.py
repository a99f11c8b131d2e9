"""What a benchmark found. docs/bench.md specifies its form as JSON."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from edgeclf.metrics.classification import Comparison
from edgeclf.metrics.timing import Latency
from edgeclf.optimize.slim.record import SlimRecord

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Emulation:
    """Instructions a text. They are counted; the times are estimated from them."""

    ids_in_instructions: float
    text_in_instructions: float
    full_length_text_in_instructions: float
    estimated_text_in_us: tuple[float, float]


@dataclass(frozen=True)
class GpuRun:
    name: str
    cpu_node_percent: float | None  # ONNX nodes that fell back to the CPU
    ids_per_second: dict[str, float]  # texts, as ids, by batch size


@dataclass(frozen=True)
class Change:
    """A text whose label differs from the reference's."""

    text: str
    before: str
    after: str
    truth: str | None


@dataclass(frozen=True)
class Details:
    """For the page only: some of it is the user's text."""

    lengths: list[int]  # the ids of each timed text
    costs: list[float]  # text in: microseconds, or instructions where emulated
    changes: list[Change]  # the first few
    change_count: int


@dataclass(frozen=True)
class VariantReport:
    """Under emulation, nothing is timed."""

    name: str
    format: str  # or "keras"
    runtime: str
    shipped: bool  # else it is a baseline
    file: str | None  # in the bundle
    size_bytes: int
    scores: Comparison  # beside the bundle's reference variant
    confusion: list[list[int]] | None  # by true label, then predicted
    timed_texts: int
    details: Details = field(repr=False)
    load_ms: float | None = None
    peak_memory_bytes: int | None = None
    ids_in_us: Latency | None = None
    text_in_us: Latency | None = None
    full_length_ids_in_us: float | None = None
    full_length_text_in_us: float | None = None
    batch_texts_per_second: float | None = None
    emulation: Emulation | None = None
    gpu: GpuRun | None = None

    @property
    def cost(self) -> float:
        """The mean for a text, to compare with the other variants on its device."""
        return sum(self.details.costs) / len(self.details.costs)


@dataclass(frozen=True)
class State:
    governor: str | None
    temperature_c: float | None
    throttle_flags: int | None  # as vcgencmd get_throttled gives them


@dataclass(frozen=True)
class BundleReport:
    """One bundle on one device."""

    bundle: str
    device: str
    machine: str
    method: Literal["measured", "emulated"]
    rows: int
    labels: list[str]
    reference: str  # the variant that drops and agreement refer to
    variants: list[VariantReport]
    skipped: dict[str, str]  # the reason, by variant
    tuned_on_this_data: bool
    before: State | None
    after: State | None
    throttled: bool
    notes: list[str]
    slim: SlimRecord | None = None  # from the manifest


@dataclass(frozen=True)
class Recommendation:
    device: str
    bundle: str
    variant: str
    file: str
    reason: str


@dataclass(frozen=True)
class BenchReport:
    device: str  # this and the next two: those of all the bundle reports, joined by " + "
    machine: str
    method: str
    bundles: list[BundleReport]
    recommendations: list[Recommendation]
    misses: list[str]  # limits that were missed
    failures: list[str]  # devices that gave no figures, or none that a limit may be judged on

    def as_json(self) -> dict[str, Any]:
        record = asdict(
            self, dict_factory=lambda fields: {key: value for key, value in fields if key != "details"}
        )
        return {"schema_version": SCHEMA_VERSION, **record}

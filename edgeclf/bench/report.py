"""The results of a benchmark. docs/bench.md specifies their JSON form.

In field names, `ids_in` means the model only, and `text_in` means with tokenizing.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from edgeclf.metrics.comparison import Comparison
from edgeclf.metrics.timing import Latency
from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.reports.serialization import asdict_without
from edgeclf.runtime.decision import TaskName
from edgeclf.tasks.task import LabelScores, Plot

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Emulation:
    """The mean instruction counts per text, and the latency range that is estimated from them."""

    ids_in_instructions: float
    text_in_instructions: float
    full_length_text_in_instructions: float
    estimated_text_in_us: tuple[float, float]


@dataclass(frozen=True)
class GpuRun:
    """The figures that are measured only on a GPU."""

    name: str
    cpu_node_percent: float | None  # ONNX nodes that fell back to the CPU
    ids_per_second: dict[str, float]  # texts per second of the model only, by batch size


@dataclass(frozen=True)
class Example:
    """A text with the reference's answer, the variant's answer and the true one."""

    text: str
    before: str
    after: str
    truth: str | None
    score: float  # the variant's highest


@dataclass(frozen=True)
class Details:
    """Per-text results for the HTML page. The JSON omits them, because they include the user's texts."""

    lengths: list[int]  # the number of tokens in each timed text
    costs: list[float]  # per text with tokenizing: microseconds, or instructions under emulation
    changes: list[Example]  # only the first few
    change_count: int
    worst_mistakes: list[Example]
    plots: list[Plot]


@dataclass(frozen=True)
class VariantReport:
    """The results of one variant. Under emulation, the timing and memory fields are None."""

    name: str
    format: str  # "tflite", "onnx" or "keras"
    runtime: str
    shipped: bool  # False for a full-precision baseline
    file: str | None  # the path in the bundle; None for Keras
    size_bytes: int
    scores: Comparison  # compared with the bundle's reference variant
    confusion: list[list[int]] | None  # indexed by true label, and then by predicted label
    mistakes: list[list[int]] | None  # its wrong cells, as [true label, predicted label, count]
    by_label: list[LabelScores] | None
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
        """The mean cost per text, or 0 if none was measured. It is comparable only on the same device."""
        return sum(self.details.costs) / max(len(self.details.costs), 1)


@dataclass(frozen=True)
class State:
    """The CPU governor and sensor readings of the measured machine at one moment."""

    governor: str | None
    temperature_c: float | None
    throttle_flags: int | None  # from `vcgencmd get_throttled`


@dataclass(frozen=True)
class BundleReport:
    """The results of one bundle on one device."""

    bundle: str
    device: str
    machine: str
    method: Literal["measured", "emulated"]
    rows: int
    labels: list[str]
    reference: str  # the variant that drops and agreement refer to
    variants: list[VariantReport]
    skipped: dict[str, str]  # why each skipped variant could not run, by its name
    tuned_on_this_data: bool
    before: State | None
    after: State | None
    throttled: bool | None  # None if the machine has no throttle flags that can be read
    notes: list[str]
    slim: SlimRecord | None = None  # from the manifest
    task: TaskName = TaskName.SINGLE_LABEL
    thresholds: tuple[float, ...] = ()


@dataclass(frozen=True)
class Recommendation:
    """The file to ship on one device."""

    device: str
    bundle: str
    variant: str
    file: str
    reason: str


@dataclass(frozen=True)
class BenchReport:
    """The results of all bundles on all devices.

    `device`, `machine` and `method` list the distinct values in `bundles`, joined by " + ".
    """

    device: str
    machine: str
    method: str
    bundles: list[BundleReport]
    recommendations: list[Recommendation]
    misses: list[str]  # limits that were missed
    failures: list[str]  # devices that failed, or whose results cannot be checked against a limit

    def as_json(self) -> dict[str, Any]:
        """Return the report as JSON values, without any of the user's texts."""
        record = asdict_without(self, "details")
        return {"schema_version": SCHEMA_VERSION, **record}

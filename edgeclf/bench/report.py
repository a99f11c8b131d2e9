"""What a benchmark found. `dataclasses.asdict` of a BenchReport is the file that --json writes."""

from dataclasses import dataclass

from edgeclf.bench.statistics import Comparison
from edgeclf.bench.timing import Latency


@dataclass(frozen=True)
class VariantReport:
    name: str
    runtime: str
    shipped: bool  # else it is a baseline
    size_bytes: int
    load_ms: float
    peak_memory_bytes: int | None
    scores: Comparison  # beside the bundle's reference variant
    timed_texts: int
    ids_in_us: Latency
    text_in_us: Latency
    full_length_ids_in_us: float
    full_length_text_in_us: float
    batch_texts_per_second: float


@dataclass(frozen=True)
class BundleReport:
    bundle: str
    rows: int
    reference: str  # the variant that drops and agreement refer to
    variants: list[VariantReport]
    skipped: dict[str, str]  # the reason, by variant
    tuned_on_this_data: bool
    notes: list[str]


@dataclass(frozen=True)
class BenchReport:
    device: str
    machine: str
    method: str
    bundles: list[BundleReport]
    misses: list[str]

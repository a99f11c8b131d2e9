"""Formats a benchmark report as tables and sentences, for both the terminal and the HTML page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple

from edgeclf.bench.assessment import NOISE_FACTOR
from edgeclf.bench.report import BundleReport, State, VariantReport
from edgeclf.reports.measures import all_measures, drop_heading, label_rows, main_measure
from edgeclf.reports.tables import WITH_TOKENIZING, Row
from edgeclf.reports.units import micros, percent, size
from edgeclf.runtime.decision import TaskName


def mean_latency(variant: VariantReport) -> str:
    """Format the mean latency with tokenizing in microseconds. Under emulation, it is an estimated range."""
    if variant.emulation:
        low, high = (float(f"{each:.2g}") for each in variant.emulation.estimated_text_in_us)
        return f"{low:,g} to {high:,.0f}"
    return micros(variant.cost) if variant.cost else "-"


def _sensors(state: State | None) -> str:
    forms = ("governor {}", "{:.0f} C", "throttle flags {:#x}")
    values = astuple(state) if state else ()
    return ", ".join(form.format(each) for form, each in zip(forms, values, strict=False) if each is not None)


def _instructions(count: float) -> str:
    return f"{count / 1e6:,.2f} M" if count >= 1e6 else f"{count / 1e3:,.0f} k"


def summary_rows(reports: Sequence[BundleReport]) -> list[Row]:
    """Return the summary table, with a row for each variant of each bundle on each device."""
    several = len({report.bundle for report in reports}) > 1
    return [
        ({"bundle": report.bundle} if several else {})
        | {
            "variant": f"{report.device}: {each.name}",
            **main_measure(report.task, each.scores),
            "agreement": "reference" if each.name == report.reference else percent(each.scores.agreement),
            "size": size(each.size_bytes),
            WITH_TOKENIZING: mean_latency(each),
            "method": "estimated" if each.emulation else "THROTTLED" if report.throttled else report.method,
        }
        for report in reports
        for each in report.variants
    ]


def _details(report: BundleReport, variant: VariantReport) -> Iterator[tuple[str, Row]]:
    """Yield the variant's row for each table that applies to it, with that table's title."""
    scores = variant.scores
    row = {"texts": f"{report.rows:,}", **all_measures(report.task, scores)}
    drop = "reference" if variant.name == report.reference else str(scores.drop or "-")
    row |= {drop_heading(report.task): drop, "agreement": percent(scores.agreement)}
    yield f"Accuracy, {report.method}", row | {"size": size(variant.size_bytes)}
    for title, latency, full_length in (
        ("Latency of the model only (µs), measured", variant.ids_in_us, variant.full_length_ids_in_us),
        ("Latency with tokenizing (µs), measured", variant.text_in_us, variant.full_length_text_in_us),
    ):
        if latency and full_length:
            figures = asdict(latency) | {"full-length text": full_length}
            yield title, {heading: micros(each) for heading, each in figures.items()}
    if variant.load_ms is not None:
        row = {"load time (ms)": f"{variant.load_ms:,.0f}", "peak memory": size(variant.peak_memory_bytes)}
        yield "Resources, measured", row | {"texts/s in batches": f"{variant.batch_texts_per_second:,.0f}"}
    if variant.emulation:
        headings = ("model only", "with tokenizing", "full-length text")
        row = dict(zip(headings, map(_instructions, astuple(variant.emulation)[:3]), strict=True))
        yield "Instructions per text, emulated", row | {"estimated latency (µs)": mean_latency(variant)}
    if gpu := variant.gpu:
        row = {f"batch of {batch}": f"{rate:,.0f}" for batch, rate in gpu.ids_per_second.items()}
        yield "Texts/s of the model only, measured", row | {"nodes on the CPU": percent(gpu.cpu_node_percent)}


def detail_tables(reports: Sequence[BundleReport]) -> dict[str, list[Row]]:
    """Return all the figures of one bundle as tables, keyed by title."""
    tables = defaultdict(list)
    for report in reports:
        for variant in report.variants:
            for title, row in _details(report, variant):
                tables[title].append({"variant": f"{report.device}: {variant.name}"} | row)
        shipped = next((each for each in report.variants if each.shipped), None)
        if report.task is TaskName.MULTI_LABEL and shipped and shipped.by_label:
            tables[f"Each label, for {shipped.name} on {report.device}"] = label_rows(shipped.by_label)
    return tables


def machine_lines(report: BundleReport) -> list[str]:
    """Return sentences that describe the machine, the runtimes and the sensor readings."""
    runtimes = ", ".join(dict.fromkeys(each.runtime for each in report.variants))
    lines = [f"{report.device} was {report.method} on {report.machine}, with {runtimes}."]
    if _sensors(report.before):
        lines.append(f"Before the run: {_sensors(report.before)}. After it: {_sensors(report.after)}.")
    return lines


def _model_cost(variant: VariantReport) -> float:
    if variant.emulation:
        return variant.emulation.ids_in_instructions
    return variant.ids_in_us.p50 if variant.ids_in_us else 0


def _slower_than_float(report: BundleReport) -> Iterator[str]:
    """Yield a sentence for each quantized file that is slower than its float32 one by more than noise."""
    floats = {each.format: each for each in report.variants if not each.shipped and _model_cost(each)}
    for variant in (each for each in report.variants if each.shipped and each.format in floats):
        baseline, cost = floats[variant.format], "as many instructions" if variant.emulation else "as long"
        if (ratio := _model_cost(variant) / _model_cost(baseline)) > NOISE_FACTOR:
            yield (
                f"{variant.name} is slower than {baseline.name}: the model takes {ratio:.2f} times {cost}. "
                "If speed matters more than size, export with --quantize none."
            )


def warnings(report: BundleReport) -> list[str]:
    """Return the skipped variants and the notes that qualify the results."""
    return [
        *(f"Skipped {name}: {reason}" for name, reason in report.skipped.items()),
        *report.notes,
        *_slower_than_float(report),
    ]

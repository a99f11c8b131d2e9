"""A bench report in the terminal: each table holds all devices."""

from collections.abc import Callable
from dataclasses import astuple

from edgeclf.bench.report import BenchReport, BundleReport, VariantReport
from edgeclf.bench.timing import Latency
from edgeclf.bench.wording import OVERVIEW, instructions, overview, remarks
from edgeclf.cli.printing import print_table, printable
from edgeclf.units import micros, percent, size

Cells = Callable[[BundleReport, VariantReport], list[str] | None]


def _latency(latency: Latency | None, full_length: float | None) -> list[str] | None:
    return list(map(micros, (*astuple(latency), full_length))) if latency and full_length else None


def _footprint(_: BundleReport, each: VariantReport) -> list[str] | None:
    if each.load_ms is None:
        return None
    return [f"{each.load_ms:,.0f}", size(each.peak_memory_bytes), f"{each.batch_texts_per_second:,.0f}"]


def _instructions(_: BundleReport, each: VariantReport) -> list[str] | None:
    return list(map(instructions, astuple(each.emulation)[:3])) if each.emulation else None


def _on_gpu(_: BundleReport, each: VariantReport) -> list[str] | None:
    if each.gpu is None:
        return None
    return [
        *(f"{rate:,.0f}" for rate in each.gpu.ids_per_second.values()),
        percent(each.gpu.cpu_node_percent),
    ]


_LATENCY = ("mean", "p50", "p90", "p99", "full length")
_TABLES: dict[tuple[str, ...], Cells] = {
    ("variant", *OVERVIEW): overview,
    ("ids in, us, measured", *_LATENCY): lambda _, each: _latency(each.ids_in_us, each.full_length_ids_in_us),
    ("text in, us, measured", *_LATENCY): lambda _, each: _latency(
        each.text_in_us, each.full_length_text_in_us
    ),
    ("footprint, measured", "load, ms", "peak memory", "batch, texts/s"): _footprint,
    ("instructions, emulated", "ids in", "text in", "full length"): _instructions,
    ("ids in, texts/s, measured", "batch 1", "batch 32", "batch 512", "nodes on the CPU"): _on_gpu,
}


def print_report(result: BenchReport) -> None:
    for bundle in dict.fromkeys(report.bundle for report in result.bundles):
        reports = [report for report in result.bundles if report.bundle == bundle]
        print(printable(f"\n{bundle}, on one thread"))
        for header, cells in _TABLES.items():
            rows = [
                [f"{report.device}: {each.name}", *found]
                for report in reports
                for each in report.variants
                if (found := cells(report, each))
            ]
            if rows:
                print_table(header, rows)
        for report in reports:
            print("", printable("\n  ".join(remarks(report))), sep="\n")
    print()
    for each in result.recommendations:
        print(printable(f"On {each.device}, ship {each.bundle}/{each.file}. {each.reason}"))

"""The charts of bench's page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from edgeclf.bench.report import BundleReport, VariantReport
from edgeclf.bench.variants import KERAS
from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.reports.charts import COLOURS, GREY, HEIGHT, chart, new_axes, short_label
from edgeclf.reports.tables import WITH_TOKENIZING
from edgeclf.reports.units import size
from edgeclf.runtime.backends import FORMATS

_LENGTH_BINS = 10
_MARKERS = "osD^vP"


def _colour(variant: VariantReport) -> str:
    return COLOURS[(KERAS, *FORMATS).index(variant.format)]


def _line(variant: VariantReport) -> dict[str, Any]:
    return {
        "color": _colour(variant),
        "linestyle": "-" if variant.shipped else "--",
        "label": variant.name,
    }


def _logarithmic(axis: Any) -> None:
    low, high = axis.get_data_interval()
    axis.set_major_locator(
        LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5) if high > 4 * low else "all")
    )
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def _legend(axes: Any) -> None:
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _cost(report: BundleReport) -> tuple[str, float]:
    """The axis label for what a text costs, and what to divide by."""
    return (
        ("instructions (thousands), emulated", 1000) if report.method == "emulated" else ("latency (µs)", 1)
    )


@chart
def accuracy_against_latency(reports: Sequence[BundleReport]) -> Any:
    """Of one device."""
    first = reports[0]
    measure = "agreement" if first.variants[0].scores.accuracy is None else "accuracy"
    how = "estimated range" if first.method == "emulated" else "measured"
    axes = new_axes(
        f"{measure.title()} against latency on {short_label(first.device)}",
        f"{WITH_TOKENIZING}, {how}",
        f"{measure} (%)",
    )
    values = []
    for number, report in enumerate(reports):
        for variant in report.variants:
            values.append(getattr(variant.scores, measure))
            colour, name = _colour(variant), variant.name
            span = (
                variant.emulation.estimated_text_in_us if variant.emulation else (variant.cost, variant.cost)
            )
            axes.plot(span, values[-1:] * 2, color=colour, alpha=0.35)
            style = {
                "marker": _MARKERS[number % len(_MARKERS)],
                "markerfacecolor": colour if variant.shipped else "white",
            }
            label = f"{short_label(report.bundle)}: {name}" if len(reports) > 1 else name
            axes.plot(np.sqrt(np.prod(span)), values[-1], color=colour, linestyle="", label=label, **style)
    axes.set(xscale="log", ylim=(min(values) - 1, min(max(values) + 1, 100.2)))
    axes.figure.set_figheight(max(HEIGHT, 0.2 * len(values) + 0.8))
    _logarithmic(axes.xaxis)
    _legend(axes)
    return axes


@chart
def sizes(reports: Sequence[BundleReport]) -> Any:
    files = {(report.bundle, each.name): each for report in reports for each in report.variants}
    several = len({bundle for bundle, _ in files}) > 1
    axes = new_axes("File size", "size (KiB)", height=max(HEIGHT, 0.25 * len(files) + 0.9))
    bars = axes.barh(
        range(len(files)),
        [each.size_bytes / 1024 for each in files.values()],
        color=[_colour(each) for each in files.values()],
    )
    for patch, variant in zip(bars, files.values(), strict=True):
        patch.set_alpha(1 if variant.shipped else 0.4)
    axes.set_yticks(
        range(len(files)), [f"{short_label(bundle)}: {name}" if several else name for bundle, name in files]
    )
    axes.bar_label(bars, [size(each.size_bytes) for each in files.values()], padding=3)
    axes.margins(x=0.2)
    axes.invert_yaxis()
    return axes


@chart
def distribution(report: BundleReport) -> Any:
    label, unit = _cost(report)
    axes = new_axes("Latency distribution, with tokenizing", label, "cumulative share of texts")
    for variant in report.variants:
        axes.ecdf(np.array(variant.details.costs) / unit, **_line(variant))
    axes.set(xscale="log", ylim=(0, 1.02))
    _logarithmic(axes.xaxis)
    _legend(axes)
    return axes


@chart
def by_length(report: BundleReport) -> Any:
    label, unit = _cost(report)
    axes = new_axes("Latency by text length, with tokenizing", "tokens in the text", f"median {label}")
    for variant in report.variants:
        lengths, costs = np.array(variant.details.lengths), np.array(variant.details.costs) / unit
        bins = lengths * _LENGTH_BINS // (lengths.max() + 1)
        points = [
            (np.median(lengths[bins == each]), np.median(costs[bins == each])) for each in np.unique(bins)
        ]
        axes.plot(*np.transpose(points), marker=".", **_line(variant))
    axes.set(yscale="log")
    _logarithmic(axes.yaxis)
    _legend(axes)
    return axes


@chart
def candidates(record: SlimRecord, measure: str) -> Any:
    """`measure` is accuracy or agreement."""
    axes = new_axes(
        f"Candidates: {measure} against cost",
        "compute counted from the graph (% of the unslimmed model)",
        f"{measure} on the search split (%)",
    )
    others = [each for each in record.candidates if each is not record.chosen]
    kinds = {
        "chosen": ([record.chosen] if record.chosen else [], "*", "#1b7f5c"),
        "passed": ([each for each in others if each.passed], "o", "#0072b2"),
        "missed a limit": ([each for each in others if not each.passed], "x", "#b3261e"),
    }
    for label, (found, marker, colour) in kinds.items():
        if found:
            points = [each.work for each in found], [getattr(each, measure) for each in found]
            axes.plot(*points, marker, color=colour, label=label, markersize=12 if marker == "*" else 7)
    original = record.original_accuracy if measure == "accuracy" else 100
    axes.plot(100, original, "s", color=GREY, label="original")
    axes.axhline(original, color=GREY, alpha=0.3)
    axes.set(xscale="log")
    axes.margins(y=0.3)
    _logarithmic(axes.xaxis)
    _legend(axes)
    return axes

"""The charts on the HTML page of a benchmark."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, Literal

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from edgeclf.bench.report import BundleReport, VariantReport
from edgeclf.bench.variants import KERAS
from edgeclf.optimize.slim.record import SlimRecord
from edgeclf.reports.charts import COLOURS, GREY, HEIGHT, chart, new_axes, short_label
from edgeclf.reports.tables import WITH_TOKENIZING
from edgeclf.reports.units import size
from edgeclf.runtime.backends import ALL_FORMATS
from edgeclf.runtime.decision import TaskName
from edgeclf.tasks import TASKS

_LENGTH_BINS = 10
_MARKERS = "osD^vP"
# By method: the axis label for the cost per text, and the divisor that converts the costs to its unit.
_COST_AXIS = {"measured": ("latency (µs)", 1), "emulated": ("instructions (thousands), emulated", 1000)}


def _colour(variant: VariantReport) -> str:
    return COLOURS[(KERAS, *ALL_FORMATS).index(variant.format)]


def _line_style(variant: VariantReport) -> dict[str, Any]:
    return {"color": _colour(variant), "linestyle": "-" if variant.shipped else "--", "label": variant.name}


def _finish(axes: Any, log_axis: Literal["x", "y"]) -> Any:
    """Make one axis logarithmic with plain numbers as ticks, add the legend, and return the axes."""
    axes.set(**{f"{log_axis}scale": "log"})
    axis = axes.xaxis if log_axis == "x" else axes.yaxis
    low, high = axis.get_data_interval()
    ticks_per_decade: Any = (1,) if high > 300 * low else (1, 2, 5) if high > 4 * low else "all"
    axis.set_major_locator(LogLocator(subs=ticks_per_decade))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return axes


@chart
def accuracy_against_latency(reports: Sequence[BundleReport]) -> Any:
    """Plot the accuracy, or the agreement on unlabelled data, of every variant on one device."""
    first = reports[0]
    is_labelled = first.variants[0].scores.quality is not None
    measure = TASKS[first.task].quality_name if is_labelled else "agreement"
    how = "estimated range" if first.method == "emulated" else "measured"
    title = f"{measure[0].upper()}{measure[1:]} against latency on {short_label(first.device)}"
    axes = new_axes(title, f"{WITH_TOKENIZING}, {how}", f"{measure} (%)")
    values = []
    for report, marker in zip(reports, cycle(_MARKERS)):
        for variant in report.variants:
            values.append(variant.scores.quality or 0 if is_labelled else variant.scores.agreement)
            colour, name = _colour(variant), variant.name
            span = variant.emulation.estimated_text_in_us if variant.emulation else (variant.cost,) * 2
            axes.plot(span, values[-1:] * 2, color=colour, alpha=0.35)
            style = {"color": colour, "markerfacecolor": colour if variant.shipped else "white"}
            label = f"{short_label(report.bundle)}: {name}" if len(reports) > 1 else name
            axes.plot(np.sqrt(np.prod(span)), values[-1], marker=marker, linestyle="", label=label, **style)
    axes.set(ylim=(min(values) - 1, min(max(values) + 1, 100.2)))
    axes.figure.set_figheight(max(HEIGHT, 0.2 * len(values) + 0.8))
    return _finish(axes, log_axis="x")


@chart
def sizes(reports: Sequence[BundleReport]) -> Any:
    """Plot the size of every variant's file, with the baselines in a lighter shade."""
    files = {(report.bundle, each.name): each for report in reports for each in report.variants}
    several = len({bundle for bundle, _ in files}) > 1
    axes = new_axes("File size", "size (KiB)", height=max(HEIGHT, 0.25 * len(files) + 0.9))
    for position, variant in enumerate(files.values()):
        alpha = 1 if variant.shipped else 0.4
        bar = axes.barh(position, variant.size_bytes / 1024, color=_colour(variant), alpha=alpha)
        axes.bar_label(bar, [size(variant.size_bytes)], padding=3)
    names = [f"{short_label(bundle)}: {name}" if several else name for bundle, name in files]
    axes.set_yticks(range(len(files)), names)
    axes.margins(x=0.2)
    axes.invert_yaxis()
    return axes


@chart
def distribution(report: BundleReport) -> Any:
    """Plot the cumulative distribution of each variant's cost per text."""
    label, unit = _COST_AXIS[report.method]
    axes = new_axes("Latency distribution, with tokenizing", label, "cumulative share of texts")
    for variant in report.variants:
        axes.ecdf(np.array(variant.details.costs) / unit, **_line_style(variant))
    axes.set(ylim=(0, 1.02))
    return _finish(axes, log_axis="x")


@chart
def by_length(report: BundleReport) -> Any:
    """Plot each variant's median cost per text against the number of tokens."""
    label, unit = _COST_AXIS[report.method]
    axes = new_axes("Latency by text length, with tokenizing", "tokens in the text", f"median {label}")
    for variant in report.variants:
        lengths, costs = np.array(variant.details.lengths), np.array(variant.details.costs) / unit
        bins = lengths * _LENGTH_BINS // (lengths.max() + 1)
        masks = [bins == each for each in np.unique(bins)]
        points = [(np.median(lengths[mask]), np.median(costs[mask])) for mask in masks]
        axes.plot(*np.transpose(points), marker=".", **_line_style(variant))
    return _finish(axes, log_axis="y")


@chart
def candidates(record: SlimRecord, measure: str, task: TaskName) -> Any:
    """Plot the candidates that --slim tried. `measure` is "accuracy" or "agreement"."""
    cost_label = "compute counted from the graph (% of the unslimmed model)"
    name = TASKS[task].quality_name if measure == "accuracy" else measure
    axes = new_axes(f"Candidates: {name} against cost", cost_label, f"{name} on the search split (%)")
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
    axes.margins(y=0.3)
    return _finish(axes, log_axis="x")

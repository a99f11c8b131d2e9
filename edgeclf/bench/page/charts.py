"""The charts, as SVG. Their text stays text, so the browser's fonts show labels in any script."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from edgeclf.bench.report import BundleReport, VariantReport
from edgeclf.runtime.arrays import Array
from edgeclf.slimming.record import SlimRecord
from edgeclf.units import size

Arguments = ParamSpec("Arguments")

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "edgeclf",
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_WIDTH, _HEIGHT = 5.8, 3.3
_COLOURS = {"keras": "#6b7280", "tflite": "#d55e00", "onnx": "#0072b2", "train": "#6b7280", "test": "#0072b2"}
_MARKERS = "osD^vP"
_LENGTH_BINS, _ANNOTATED_CLASSES, _LABEL_CHARACTERS = 10, 12, 24


@dataclass(frozen=True)
class Image:
    title: str
    source: str  # a data: URL


def chart(draw: Callable[Arguments, Any]) -> Callable[Arguments, Image]:
    """From a function that returns its axes."""

    @wraps(draw)
    def image(*arguments: Arguments.args, **named: Arguments.kwargs) -> Image:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            axes, svg = draw(*arguments, **named), io.BytesIO()
            axes.figure.savefig(
                svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
            )
        return Image(
            axes.get_title(), "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
        )

    return image


def new_axes(title: str, x: str, y: str = "", width: float = _WIDTH, height: float = _HEIGHT) -> Any:
    axes = Figure((width, height), layout="constrained").subplots()
    axes.set(title=title, xlabel=x, ylabel=y)
    return axes


def _short(label: str) -> str:
    """Also without control characters, which XML cannot hold."""
    label = "".join(each if each.isprintable() else " " for each in label)
    return label if len(label) <= _LABEL_CHARACTERS else f"{label[:11]}…{label[-12:]}"


def colour_of(name: str) -> str:
    return _COLOURS.get(name.split()[0], "#009e73")


def _line(variant: VariantReport) -> dict[str, Any]:
    return {
        "color": colour_of(variant.name),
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
    return ("thousand instructions, emulated", 1000) if report.method == "emulated" else ("us, measured", 1)


@chart
def accuracy_against_latency(reports: Sequence[BundleReport]) -> Any:
    """Of one device."""
    first = reports[0]
    measure = "agreement" if first.variants[0].scores.accuracy is None else "accuracy"
    how = "estimated range" if first.method == "emulated" else "measured"
    axes = new_axes(
        f"{measure.title()} against latency on {_short(first.device)}", f"us a text, {how}", f"{measure}, %"
    )
    values = []
    for number, report in enumerate(reports):
        for variant in report.variants:
            values.append(getattr(variant.scores, measure))
            colour, name = colour_of(variant.name), variant.name
            span = (
                variant.emulation.estimated_text_in_us if variant.emulation else (variant.cost, variant.cost)
            )
            axes.plot(span, values[-1:] * 2, color=colour, alpha=0.35)
            style = {
                "marker": _MARKERS[number % len(_MARKERS)],
                "markerfacecolor": colour if variant.shipped else "white",
            }
            label = f"{_short(report.bundle)}: {name}" if len(reports) > 1 else name
            axes.plot(np.sqrt(np.prod(span)), values[-1], color=colour, linestyle="", label=label, **style)
    axes.set(xscale="log", ylim=(min(values) - 1, min(max(values) + 1, 100.2)))
    axes.figure.set_figheight(max(_HEIGHT, 0.2 * len(values) + 0.8))
    _logarithmic(axes.xaxis)
    _legend(axes)
    return axes


@chart
def sizes(reports: Sequence[BundleReport]) -> Any:
    files = {(report.bundle, each.name): each for report in reports for each in report.variants}
    several = len({bundle for bundle, _ in files}) > 1
    axes = new_axes("File size", "KiB", height=max(_HEIGHT, 0.25 * len(files) + 0.9))
    bars = axes.barh(
        range(len(files)),
        [each.size_bytes / 1024 for each in files.values()],
        color=[colour_of(name) for _, name in files],
    )
    for patch, variant in zip(bars, files.values(), strict=True):
        patch.set_alpha(1 if variant.shipped else 0.4)
    axes.set_yticks(
        range(len(files)), [f"{_short(bundle)}: {name}" if several else name for bundle, name in files]
    )
    axes.bar_label(bars, [size(each.size_bytes) for each in files.values()], padding=3)
    axes.margins(x=0.2)
    axes.invert_yaxis()
    return axes


@chart
def distribution(report: BundleReport) -> Any:
    label, unit = _cost(report)
    axes = new_axes("Distribution, text in", label, "share of texts that take no more")
    for variant in report.variants:
        axes.ecdf(np.array(variant.details.costs) / unit, **_line(variant))
    axes.set(xscale="log", ylim=(0, 1.02))
    _logarithmic(axes.xaxis)
    _legend(axes)
    return axes


@chart
def by_length(report: BundleReport) -> Any:
    label, unit = _cost(report)
    axes = new_axes("By text length, text in", "ids in the text", f"median, {label}")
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
        "work counted from the graph, % of the plain export's",
        f"{measure} on the search's texts, %",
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
    axes.plot(100, original, "s", color=_COLOURS["keras"], label="original")
    axes.axhline(original, color=_COLOURS["keras"], alpha=0.3)
    axes.set(xscale="log")
    axes.margins(y=0.3)
    _logarithmic(axes.xaxis)
    _legend(axes)
    return axes


def _class_height(classes: int) -> float:
    return max(_HEIGHT, 0.13 * classes + 1.8)


@chart
def class_accuracy(confusions: Mapping[str, Array], labels: Sequence[str]) -> Any:
    many = len(labels) > _ANNOTATED_CLASSES
    axes = new_axes(
        "Accuracy by class",
        "% of the class's texts",
        width=3.7 if many else _WIDTH,
        height=_class_height(len(labels)),
    )
    for (name, counts), marker in zip(confusions.items(), "o+x", strict=False):
        present = np.flatnonzero(counts.sum(axis=1))
        recalls = 100 * counts.diagonal()[present] / counts.sum(axis=1)[present]
        axes.plot(
            recalls, present, marker, color=colour_of(name), label=name, markerfacecolor="none", markersize=7
        )
    axes.set_yticks(range(len(labels)), list(map(_short, labels)), fontsize=7 if many else 9)
    axes.set(xlim=(-3, 103), ylim=(len(labels) - 0.5, -0.5))
    axes.grid(axis="y", alpha=0.3)
    axes.figure.legend(loc="outside lower center", ncols=2 if many else 3)
    return axes


@chart
def confusion_matrix(counts: Array, labels: Sequence[str], title: str) -> Any:
    many, side = len(labels) > _ANNOTATED_CLASSES, _class_height(len(labels))
    axes = new_axes(
        title,
        "predicted",
        "true",
        width=max(side - 0.3, _WIDTH),
        height=side + 0.15 * len(labels) * (not many),
    )
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="nearest")
    axes.figure.colorbar(image, label="% of the true class", shrink=0.7)
    ticks = range(len(labels)), list(map(_short, labels))
    axes.set_xticks(*ticks, rotation=90 if len(labels) > 3 else 0, fontsize=7 if many else 9)
    axes.set_yticks(*ticks, fontsize=7 if many else 9)
    for row, column in [] if many else np.argwhere(counts):
        colour = "white" if shares[row, column] > 55 else "black"
        axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=colour)
    return axes

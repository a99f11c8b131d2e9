"""Draws SVG charts. Labels are stored as text, so that the browser's fonts can show any writing system."""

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

from edgeclf.metrics.classification import class_shares, recalls
from edgeclf.runtime.arrays import Array
from edgeclf.tasks.task import Plot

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
_WIDTH, HEIGHT = 5.8, 3.3
GREY, ORANGE, BLUE, GREEN = COLOURS = ("#6b7280", "#d55e00", "#0072b2", "#009e73")
_ANNOTATED_CLASSES, _LABEL_CHARACTERS = 12, 24


@dataclass(frozen=True)
class Image:
    title: str
    source: str  # a data: URL


def chart(draw: Callable[Arguments, Any]) -> Callable[Arguments, Image]:
    """Decorate a function that draws on axes and returns them, so that it returns an SVG image instead."""

    @wraps(draw)
    def image(*arguments: Arguments.args, **named: Arguments.kwargs) -> Image:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            axes, svg = draw(*arguments, **named), io.BytesIO()
            no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            axes.figure.savefig(svg, format="svg", metadata=no_metadata)
        encoded = base64.b64encode(svg.getvalue()).decode()
        return Image(axes.get_title(), f"data:image/svg+xml;base64,{encoded}")

    return image


def new_axes(title: str, x: str, y: str = "", width: float = _WIDTH, height: float = HEIGHT) -> Any:
    """Return the axes of a new figure. `x` and `y` are the axis labels, and the size is in inches."""
    axes = Figure((width, height), layout="constrained").subplots()
    axes.set(title=title, xlabel=x, ylabel=y)
    return axes


def short_label(label: str) -> str:
    """Shorten a label for a chart, and replace its control characters, which are invalid in XML."""
    label = "".join(each if each.isprintable() else " " for each in label)
    return label if len(label) <= _LABEL_CHARACTERS else f"{label[:11]}…{label[-12:]}"


def _class_height(classes: int) -> float:
    return max(HEIGHT, 0.13 * classes + 1.8)


@chart
def class_recall(confusions: Mapping[str, Array], labels: Sequence[str]) -> Any:
    """Plot the recall of each class, with one series per confusion matrix."""
    many, height = len(labels) > _ANNOTATED_CLASSES, _class_height(len(labels))
    axes = new_axes("Recall by class", "recall (%)", width=3.7 if many else _WIDTH, height=height)
    for (name, counts), marker, colour in zip(confusions.items(), "o+xs", COLOURS, strict=False):
        found = recalls(counts)
        style = {"color": colour, "markerfacecolor": "none", "markersize": 7}
        axes.plot(list(found.values()), list(found), marker, label=name, **style)
    axes.set_yticks(range(len(labels)), list(map(short_label, labels)), fontsize=7 if many else 9)
    axes.set(xlim=(-3, 103), ylim=(len(labels) - 0.5, -0.5))
    axes.grid(axis="y", alpha=0.3)
    axes.figure.legend(loc="outside lower center", ncols=2 if many else 3)
    return axes


@chart
def confusion_matrix(counts: Array, labels: Sequence[str], name: str) -> Any:
    """Plot a confusion matrix, with the counts in its cells if there are few classes."""
    many, side = len(labels) > _ANNOTATED_CLASSES, _class_height(len(labels))
    width, height = max(side - 0.3, _WIDTH), side if many else side + 0.15 * len(labels)
    axes = new_axes(f"Confusion matrix of {name}", "predicted label", "true label", width, height)
    shares = 100 * class_shares(counts)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="nearest")
    axes.figure.colorbar(image, label="% of the true class", shrink=0.7)
    ticks = range(len(labels)), list(map(short_label, labels))
    axes.set_xticks(*ticks, rotation=90 if len(labels) > 3 else 0, fontsize=7 if many else 9)
    axes.set_yticks(*ticks, fontsize=7 if many else 9)
    for row, column in [] if many else np.argwhere(counts):
        colour = "white" if shares[row, column] > 55 else "black"
        axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=colour)
    return axes


@chart
def plot(content: Plot) -> Any:
    """Draw one of a task's own charts."""
    axes = new_axes(content.title, content.x_label, content.y_label)
    if content.diagonal:
        ends = np.nanmin([content.x, content.y]), np.nanmax([content.x, content.y])
        axes.plot(ends, ends, color=GREY, linestyle=":")
    line = {"linestyle": "-"} if content.connected else {"linestyle": "", "alpha": 0.4}
    axes.plot(content.x, content.y, marker=".", color=BLUE, **line)
    return axes

"""SVG charts. Their text stays text, so the browser's fonts show labels in any script."""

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


def new_axes(title: str, x: str, y: str = "", width: float = _WIDTH, height: float = HEIGHT) -> Any:
    axes = Figure((width, height), layout="constrained").subplots()
    axes.set(title=title, xlabel=x, ylabel=y)
    return axes


def short_label(label: str) -> str:
    """Also without control characters, which XML cannot hold."""
    label = "".join(each if each.isprintable() else " " for each in label)
    return label if len(label) <= _LABEL_CHARACTERS else f"{label[:11]}…{label[-12:]}"


def _class_height(classes: int) -> float:
    return max(HEIGHT, 0.13 * classes + 1.8)


@chart
def class_recall(confusions: Mapping[str, Array], labels: Sequence[str]) -> Any:
    many = len(labels) > _ANNOTATED_CLASSES
    axes = new_axes(
        "Recall by class",
        "recall (%)",
        width=3.7 if many else _WIDTH,
        height=_class_height(len(labels)),
    )
    for (name, counts), marker, colour in zip(confusions.items(), "o+xs", COLOURS, strict=False):
        found = recalls(counts)
        axes.plot(
            [*found.values()],
            [*found],
            marker,
            color=colour,
            label=name,
            markerfacecolor="none",
            markersize=7,
        )
    axes.set_yticks(range(len(labels)), list(map(short_label, labels)), fontsize=7 if many else 9)
    axes.set(xlim=(-3, 103), ylim=(len(labels) - 0.5, -0.5))
    axes.grid(axis="y", alpha=0.3)
    axes.figure.legend(loc="outside lower center", ncols=2 if many else 3)
    return axes


@chart
def confusion_matrix(counts: Array, labels: Sequence[str], title: str) -> Any:
    many, side = len(labels) > _ANNOTATED_CLASSES, _class_height(len(labels))
    axes = new_axes(
        title,
        "predicted label",
        "true label",
        width=max(side - 0.3, _WIDTH),
        height=side + 0.15 * len(labels) * (not many),
    )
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

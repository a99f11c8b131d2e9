"""Accuracy and memory of the int8-full files on tflite-micro, and their target."""

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.markdown import held, table
from edgeclf.reports.units import size

TITLE = "Results of int8-full"


def _row(name: str, figures: Figures) -> list[str]:
    test = figures["on_test"]
    return [
        name,
        f"{test['rows']:,}",
        f"{test['accuracy']:.2f}%",
        held(f"{test['drop']['points']:+.2f}", test["drop"]["points"] <= 1),
        f"{test['agreement']:.2f}%",
        size(figures["file_bytes"]),
        size(figures["arena_bytes"]),
        " ".join(figures["raised_layers"]) or "-",
    ]


def sections(measured: Measurements) -> list[str]:
    header = [
        "model",
        "test texts",
        "accuracy",
        "drop (target 1)",
        "agreement",
        "file",
        "arena",
        "widened for the limits",
    ]
    rows = [_row(*each) for each in measured.figures("micro").items()]
    return [
        "Run on tflite-micro for x86-64, not on a microcontroller.",
        table("On the test file, or a fixed sample of it", header, rows),
    ]

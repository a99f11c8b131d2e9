"""The page with the accuracy and memory of int8-full files on tflite-micro."""

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.markdown import bold_if_missed, table
from edgeclf.reports.units import size

TITLE = "Results of --quantize int8-full on tflite-micro"


def _row(name: str, figures: Figures) -> list[str]:
    test = figures["on_test"]
    return [
        name,
        f"{test['rows']:,}",
        f"{test['accuracy']:.2f}%",
        bold_if_missed(f"{test['drop']['points']:+.2f}", test["drop"]["points"] <= 1),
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
        "accuracy drop (points, target at most 1)",
        "agreement",
        "file size",
        "tensor arena",
        "layers given more precision to meet the limits",
    ]
    rows = [_row(*each) for each in measured.figures("micro").items()]
    return [
        "The files ran on the x86-64 build of tflite-micro, not on a microcontroller.",
        table("Accuracy and memory, on up to 10,000 test texts", header, rows),
    ]

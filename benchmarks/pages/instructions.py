"""The page that compares instruction counts on emulated boards with the stock files'."""

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.markdown import bold_if_missed, table

TITLE = "Instructions per text on emulated boards"
CORES = {"pi3": "Cortex-A53", "pi4": "Cortex-A72", "pi5": "Cortex-A76"}
# These should need at most half the instructions of the stock file, and the other models at most as many.
RECURRENT_IMDB = ("imdb_lstm", "imdb_cnn_lstm", "imdb_bilstm", "imdb_bilstm2")
_INTRODUCTION = (
    "Instructions are counted under QEMU, for the model only, without tokenizing. Lower is better. "
    "No figure is from a real board."
)


def _row(name: str, counts: Figures) -> list[str]:
    theirs, target = counts["stock"], 0.5 if name in RECURRENT_IMDB else 1
    shares = [
        bold_if_missed(f"{counts[key] / theirs:.2f}", counts[key] / theirs <= target)
        for key in ("tuned", "default")
    ]
    return [
        name,
        counts["route"],
        f"{theirs / 1000:,.0f}",
        f"{counts['tuned'] / 1000:,.0f}",
        *shares,
        f"{target:g}",
    ]


def sections(measured: Measurements) -> list[str]:
    header = [
        "model",
        "best stock file",
        "stock (thousands)",
        "edgeclf (thousands)",
        "edgeclf / stock",
        "edgeclf without --device / stock",
        "target ratio, at most",
    ]
    tables = [
        table(
            f"{core}, exported with --device {board}",
            header,
            [
                _row(name, each)
                for name, formats in measured.figures(board).items()
                for each in formats.values()
            ],
        )
        for board, core in CORES.items()
    ]
    return [_INTRODUCTION, *tables]

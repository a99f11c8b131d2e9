"""Instructions on emulated boards beside the stock files', and their targets."""

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.markdown import held, table

TITLE = "Instructions a text, ids in"
CORES = {"pi3": "Cortex-A53", "pi4": "Cortex-A72", "pi5": "Cortex-A76"}
HALF = ("imdb_lstm", "imdb_cnn_lstm", "imdb_bilstm", "imdb_bilstm2")


def _row(name: str, counts: Figures) -> list[str]:
    theirs, target = counts["stock"], 0.5 if name in HALF else 1
    shares = [
        held(f"{counts[key] / theirs:.2f}", counts[key] / theirs <= target) for key in ("tuned", "default")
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
        "its thousands",
        "ours",
        "ours / stock",
        "default export / stock",
        "target",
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
    return ["Counted under QEMU. No figure is from a real board.", *tables]

"""Counts the instructions of our files and of the stock ones on emulated Cortex-A53, A72 and A76 cores.

It prints Markdown, with a missed target in bold, and exits with 1 if there is one.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from benchmarks import stock
from benchmarks.command import held, publish, subjects_from_arguments, table
from benchmarks.subjects import Subject
from edgeclf import EdgeclfError
from edgeclf.bench.places import Call, Place
from edgeclf.bench.places.emulated import emulated_place
from edgeclf.profiles import find_profile
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import model_file
from edgeclf.slimming.cost import typical_rows

BOARDS = ("pi3", "pi4", "pi5")
DEFAULT = "any"
HALF = ("imdb_lstm", "imdb_cnn_lstm", "imdb_bilstm", "imdb_bilstm2")

TEXTS = 10
_CONTENDER = 1.25  # times the best stock file's count, on one text


class Counter:
    """Keeps its worker until a file crashes it: starting Python under the emulator takes seconds."""

    def __init__(self, place: Place, workers: ExitStack) -> None:
        self._start: Callable[[], Call] = lambda: workers.enter_context(place.worker())
        self._ask = self._start()

    def __call__(self, file: Path, rows: Array) -> float:
        try:
            return float(np.mean(self._ask("count_file", file=str(file), rows=rows.tolist())["instructions"]))
        except EdgeclfError:
            self._ask = self._start()
            raise


def fewest_stock(count: Counter, files: list[Path], rows: Array) -> tuple[str, float]:
    on_one = {}
    for file in files:
        with suppress(EdgeclfError):  # it crashes there
            on_one[file] = count(file, rows[len(rows) // 2][None])
    close = [file for file, each in on_one.items() if each <= _CONTENDER * min(on_one.values())]
    return min(((file.name, count(file, rows)) for file in close), key=lambda pair: pair[1])


def _rows(subject: Subject, board: str, counters: list[Counter]) -> list[list[str]]:
    ids = subject.sample_ids(board)
    rows, files, target = (
        typical_rows(ids, TEXTS),
        stock.right_files(subject, ids),
        0.5 if subject.name in HALF else 1,
    )

    def row(format: str, count: Counter) -> list[str]:
        peer, theirs = fewest_stock(count, [file for file in files if file.suffix == f".{format}"], rows)
        tuned, default = (
            count(subject.work / device / model_file(format), rows) for device in (board, DEFAULT)
        )
        shares = [held(f"{each / theirs:.2f}", each / theirs <= target) for each in (tuned, default)]
        return [subject.name, peer, f"{theirs / 1000:,.0f}", f"{tuned / 1000:,.0f}", *shares, f"{target:g}"]

    with ThreadPoolExecutor() as pool:
        return list(pool.map(row, FORMATS, counters))


def main() -> None:
    subjects, tables = subjects_from_arguments(__doc__), []
    header = [
        "model",
        "best stock file",
        "its thousands",
        "ours",
        "ours / stock",
        "default export / stock",
        "target",
    ]
    for subject in subjects:
        subject.export(DEFAULT)
    for board in BOARDS:
        profile, rows = find_profile(board), []
        with (
            emulated_place(profile, lambda step: print(step, file=sys.stderr)) as place,
            ExitStack() as workers,
        ):
            counters = [Counter(place, workers) for _ in FORMATS]
            for subject in subjects:
                subject.export(board)
                rows += _rows(subject, board, counters)
                print(board, *rows[-len(FORMATS) :], sep="\n", file=sys.stderr)
        tables.append(table(f"{profile.core.title()}, exported with --device {board}", header, rows))
    publish("Instructions a text, ids in", "Counted under QEMU. No figure is from a real board.", tables)


if __name__ == "__main__":
    main()

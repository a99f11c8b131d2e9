"""Counts the instructions of our files and of the stock ones on emulated Cortex-A53, A72 and A76 cores."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from benchmarks import command, stock
from benchmarks.measurements import Figures
from benchmarks.pages.instructions import CORES
from benchmarks.subjects import DEFAULT, Subject
from edgeclf import EdgeclfError
from edgeclf.bench.places import Call, Place
from edgeclf.bench.places.emulated import emulated_place
from edgeclf.optimize.slim.cost import typical_rows
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import model_file
from edgeclf.support.profiles import find_profile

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


def _counts(subject: Subject, board: str, counters: list[Counter]) -> Figures:
    ids, bundles = (
        subject.sample_ids(board),
        {"tuned": subject.bundle(board), "default": subject.bundle(DEFAULT)},
    )
    rows, files = typical_rows(ids, TEXTS), stock.right_files(subject, ids)

    def of_format(format: str, count: Counter) -> Figures:
        route, theirs = fewest_stock(count, [file for file in files if file.suffix == f".{format}"], rows)
        ours = {name: count(bundle.path(model_file(format)), rows) for name, bundle in bundles.items()}
        return {"route": route, "stock": theirs, **ours}

    with ThreadPoolExecutor() as pool:
        return dict(zip(FORMATS, pool.map(of_format, FORMATS, counters), strict=True))


def main() -> None:
    arguments = command.argument_parser(__doc__).parse_args()
    run, subjects = command.start("instructions", arguments), command.subjects_of(arguments)
    for board in CORES:
        with (
            emulated_place(find_profile(board), lambda step: print(step, file=sys.stderr)) as place,
            ExitStack() as workers,
        ):
            counters = [Counter(place, workers) for _ in FORMATS]
            for subject in subjects:
                run.measure(f"{board}/{subject.name}", _counts, subject, board, counters)
    command.finish(run)


if __name__ == "__main__":
    main()

"""Counts the instructions of edgeclf's and the stock files on emulated Cortex-A53, A72 and A76 cores."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from benchmarks import command, stock
from benchmarks.measurements import Figures
from benchmarks.models import DEFAULT, BenchmarkModel
from benchmarks.pages.instructions import CORES
from edgeclf import EdgeclfError
from edgeclf.bench.places import Call, Place
from edgeclf.bench.places.emulated import emulated_place
from edgeclf.optimize.slim.cost import typical_rows
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import model_file
from edgeclf.support.profiles import find_profile

TEXTS = 10
_SHORTLIST_FACTOR = 1.25  # only stock files within this factor of the best on one text are fully counted


class InstructionCounter:
    """Counts a file's mean instructions per text on an emulated board.

    The worker is reused until a file crashes it, because Python takes seconds to start under the emulator.
    """

    def __init__(self, place: Place, workers: ExitStack) -> None:
        self._start: Callable[[], Call] = lambda: workers.enter_context(place.worker())
        self._ask = self._start()

    def __call__(self, file: Path, rows: Array) -> float:
        try:
            return float(np.mean(self._ask("count_file", file=str(file), rows=rows.tolist())["instructions"]))
        except EdgeclfError:
            self._ask = self._start()
            raise


def best_stock_count(count: InstructionCounter, files: list[Path], rows: Array) -> tuple[str, float]:
    """Return the name and the instruction count of the stock file that needs the fewest."""
    on_one = {}
    for file in files:
        with suppress(EdgeclfError):  # the file crashes on this core
            on_one[file] = count(file, rows[len(rows) // 2][None])
    close = [file for file, each in on_one.items() if each <= _SHORTLIST_FACTOR * min(on_one.values())]
    return min(((file.name, count(file, rows)) for file in close), key=lambda pair: pair[1])


def _counts(model: BenchmarkModel, board: str, counters: list[InstructionCounter]) -> Figures:
    ids = model.sample_ids(board)
    bundles = {"tuned": model.bundle(board), "default": model.bundle(DEFAULT)}
    rows, files = typical_rows(ids, TEXTS), stock.valid_files(model, ids)

    def of_format(format: str, count: InstructionCounter) -> Figures:
        route, theirs = best_stock_count(count, [file for file in files if file.suffix == f".{format}"], rows)
        ours = {name: count(bundle.path(model_file(format)), rows) for name, bundle in bundles.items()}
        return {"route": route, "stock": theirs, **ours}

    with ThreadPoolExecutor() as pool:
        return dict(zip(FORMATS, pool.map(of_format, FORMATS, counters), strict=True))


def main() -> None:
    arguments = command.argument_parser(__doc__).parse_args()
    run, models = command.start("instructions", arguments), command.models_of(arguments)
    for board in CORES:
        with (
            emulated_place(find_profile(board), lambda step: print(step, file=sys.stderr)) as place,
            ExitStack() as workers,
        ):
            counters = [InstructionCounter(place, workers) for _ in FORMATS]
            for model in models:
                run.measure(f"{board}/{model.name}", _counts, model, board, counters)
    command.finish(run)


if __name__ == "__main__":
    main()

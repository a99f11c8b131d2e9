"""Accuracy and speed of bundles beside full precision: `bench(BenchOptions(data=Path("test.csv")))`."""

from typing import TYPE_CHECKING

from edgeclf.bench.options import BenchOptions
from edgeclf.support.progress import Progress, ignore_progress

if TYPE_CHECKING:
    from edgeclf.bench.report import BenchReport

__all__ = ["BenchOptions", "bench"]


def bench(options: BenchOptions, progress: Progress = ignore_progress) -> "BenchReport":
    """Limits that were missed are in the report's `misses`, and devices that failed in its `failures`.

    Raises EdgeclfError if no device gave figures.
    """
    from edgeclf.bench.run import run  # the measured processes import this package too

    return run(options, progress)

"""Measures the accuracy and speed of bundles, compared with full precision.

Example: `bench(BenchOptions(data=Path("test.csv")))`.
"""

from typing import TYPE_CHECKING

from edgeclf.bench.options import BenchOptions
from edgeclf.support.progress import Progress, ignore_progress

if TYPE_CHECKING:
    from edgeclf.bench.report import BenchReport

__all__ = ["BenchOptions", "bench"]


def bench(options: BenchOptions, progress: Progress = ignore_progress) -> "BenchReport":
    """Measure each bundle on each device, and return the report.

    Missed limits are listed in the report's `misses`, and failed devices in its `failures`. Raises
    EdgeclfError if no device produced results.
    """
    # Imported late because the workers import this package too, and their memory is measured.
    from edgeclf.bench.run import run

    return run(options, progress)

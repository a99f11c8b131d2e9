"""Prints progress, tables and lines of text to the terminal."""

import sys
import time
from collections.abc import Sequence

from edgeclf.reports.tables import Row, printable, table_text
from edgeclf.support.progress import Detail

_BAR_WIDTH = 20
_FIRST_INTERVAL = 30  # seconds before a log gets its first detail line


class ProgressDisplay:
    """Shows progress on stderr.

    A terminal gets every update. A pipe or a log gets each stage, and details at doubling intervals.
    """

    def __init__(self) -> None:
        self._interval, self._last_shown = _FIRST_INTERVAL, time.monotonic()

    def __call__(self, step: str) -> None:
        line, fraction = f"{printable(step)}...", step.fraction if isinstance(step, Detail) else None
        if sys.stderr.isatty() and fraction is not None:
            line = f"\r\x1b[K[{'#' * int(_BAR_WIDTH * fraction):-<{_BAR_WIDTH}}] {line}\r"
        elif sys.stderr.isatty():
            line = f"\r\x1b[K{line}\n"
        elif isinstance(step, Detail) and time.monotonic() < self._last_shown + self._interval:
            return
        else:
            line, self._last_shown = f"{line}\n", time.monotonic()
            self._interval *= 2 if isinstance(step, Detail) else 1
        print(line, end="", file=sys.stderr, flush=True)


def print_lines(*lines: str) -> None:
    """Print each line with its control characters escaped."""
    for line in lines:
        print(printable(line))


def print_table(rows: Sequence[Row], left: int = 1) -> None:
    """Print a table whose first `left` columns are left-aligned."""
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)  # erases any progress bar
    print(f"\n{table_text(rows, left)}\n")

"""Progress, tables and sentences in the terminal."""

import sys
import time
from collections.abc import Sequence

from edgeclf.reports.tables import Row, printable, table_text
from edgeclf.support.progress import Detail

_BAR_WIDTH = 20
_FIRST_SILENCE = 30  # seconds


class ProgressDisplay:
    """A terminal gets every update. A pipe or a log gets each stage, and details at doubling intervals."""

    def __init__(self) -> None:
        self._silence, self._last_shown = _FIRST_SILENCE, time.monotonic()

    def __call__(self, step: str) -> None:
        line, fraction = f"{printable(step)}...", step.fraction if isinstance(step, Detail) else None
        if sys.stderr.isatty() and fraction is not None:
            line = f"\r\x1b[K[{'#' * int(_BAR_WIDTH * fraction):-<{_BAR_WIDTH}}] {line}\r"
        elif sys.stderr.isatty():
            line = f"\r\x1b[K{line}\n"
        elif isinstance(step, Detail) and time.monotonic() < self._last_shown + self._silence:
            return
        else:
            line, self._last_shown = f"{line}\n", time.monotonic()
            self._silence *= 2 if isinstance(step, Detail) else 1
        print(line, end="", file=sys.stderr, flush=True)


def print_lines(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def print_table(rows: Sequence[Row], left: int = 1) -> None:
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)  # a progress bar may still stand there
    print(f"\n{table_text(rows, left)}\n")

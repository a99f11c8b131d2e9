"""Progress and tables."""

import re
import sys
from collections.abc import Sequence

from edgeclf.slimming.record import LAYER_HEADER, SlimRecord


def show_progress(step: str) -> None:
    """In a terminal, a progress bar is redrawn in place."""
    if sys.stderr.isatty():
        sys.stderr.write(f"\r\x1b[K{printable(step)}..." + ("\r" if "] " in step else "\n"))
    else:
        sys.stderr.write(f"{printable(step)}...\n")
    sys.stderr.flush()


def printable(text: str) -> str:
    """Names from a stranger's file must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are aligned left, and the others right."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for row in (header, ["-" * width for width in widths], *rows):
        cells = [*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])]
        print("  ".join(cells).rstrip())


def print_slimming(record: SlimRecord | None) -> None:
    if record and record.layers:
        print_table(LAYER_HEADER, record.rows(), left=2)
    if record:
        print("", *map(printable, record.summary()), sep="\n")

"""Progress and tables."""

import re
import sys
from collections.abc import Sequence


def show_progress(step: str) -> None:
    print(f"{step}...", file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Names from a stranger's file must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The first column is aligned left and the others right."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for first, *others in (header, ["-" * width for width in widths], *rows):
        print(first.ljust(widths[0]), *map(str.rjust, others, widths[1:]), sep="  ")


def size(count: int | None) -> str:
    if count is None:
        return "-"
    return f"{count / 1024:,.0f} KiB" if count < 10 * 2**20 else f"{count / 2**20:,.0f} MiB"


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}%"


def micros(value: float) -> str:
    return f"{value:,.1f}" if value < 100 else f"{value:,.0f}"

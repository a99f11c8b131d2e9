"""Formats tables as plain text. A table is a list of rows, and a row maps each heading to its cell."""

import re
from collections.abc import Sequence

Row = dict[str, str]

MODEL_ONLY, WITH_TOKENIZING = "model only (µs)", "latency with tokenizing (µs)"


def printable(text: str) -> str:
    """Escape control characters, so that names from an untrusted file cannot control the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def as_grid(rows: Sequence[Row]) -> list[list[str]]:
    """Return the headings, and then each row's cells, with a dash for each missing cell."""
    header = list(dict.fromkeys(heading for row in rows for heading in row))
    return [header, *([row.get(heading, "-") for heading in header] for row in rows)]


def table_text(rows: Sequence[Row], left: int = 1) -> str:
    """Format a table as text. The first `left` columns are aligned left, and the others right."""
    grid = [list(map(printable, row)) for row in as_grid(rows)]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    grid = [[*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])] for row in grid]
    return "\n".join("  ".join(cells).rstrip() for cells in grid)

"""CSV and TSV files, read with the standard library so that it works on every device."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Final

from edgeclf.data.grid import fill_table, filled, first_rows, first_wide_line, named_headers, usual_width
from edgeclf.data.options import DataOptions
from edgeclf.data.rows import Row, Table
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.limits import MAX_ROWS, check_table_size

_DELIMITERS = "\t;|,"  # in order of preference: the later ones are more likely to occur inside texts
_SNIFFED_CHARACTERS = 100_000


def _rows(path: Path, content: str, delimiter: str, strict: bool, quoted: bool = True) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    quoting: Final = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, strict=strict, quoting=quoting)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise EdgeclfError(
            f"Line {line} of {path} has a stray or unclosed quote: {error}. Close or remove it."
        ) from None


def _find_header(path: Path, content: str, options: DataOptions) -> tuple[str, int, bool]:
    """Return the delimiter, the header's line number, and whether that line names the text column."""
    # Candidates are tuples that sort best first, and end with the delimiter.
    named: list[tuple[bool, int, int, bool, str]] = []
    by_shape: list[tuple[bool, float, int, int, str]] = []
    for delimiter in _DELIMITERS:
        rows = first_rows(_rows(path, content[:_SNIFFED_CHARACTERS], delimiter, strict=False))
        if not rows:
            continue
        (width, share), first = usual_width(rows), first_wide_line(rows)
        named += [
            (filled(cells) == 1 and width > 1, line, -len(cells), delimiter != ",", delimiter)
            for line, cells in named_headers(rows, options)
        ]
        by_shape.append((width == 1 or first is None, -share, len(by_shape), first or rows[0][0], delimiter))
    if named:
        return min(named)[-1], min(named)[1], True
    if not by_shape:
        raise EdgeclfError(f"{path} is empty. Pass a --data file with at least one text.")
    return min(by_shape)[-1], min(by_shape)[-2], False


def _quotes_cells(path: Path, content: str, delimiter: str, header_line: int) -> bool:
    """Return whether quotes delimit cells.

    Many TSV files quote nothing and contain quotes as ordinary text. In those, every line has as many tabs as
    the header.
    """
    if delimiter != "\t" or '"' not in content:
        return True
    widths, lines = set(), 0
    for lines, cells in _rows(path, content, delimiter, strict=True, quoted=False):
        if lines >= header_line and filled(cells):
            widths.add(len(cells))
    with suppress(EdgeclfError):
        return len(widths) != 1 or sum(1 for _ in _rows(path, content, delimiter, strict=True)) == lines
    return False


def read_delimited(path: Path, content: str, options: DataOptions) -> Table:
    delimiter, header_line, certain = _find_header(path, content, options)
    if content.count("\n") > MAX_ROWS:  # counting rows needs far less time and memory than keeping them
        rows = (row for row in _rows(path, content, delimiter, strict=False) if row[1])
        check_table_size(path, sum(1 for _ in islice(rows, MAX_ROWS + 2)) - 1, 1)
    table = Table(path, [], [], header_line=None if certain else header_line, delimiter=delimiter)
    quoted = _quotes_cells(path, content, delimiter, header_line)
    return fill_table(table, _rows(path, content, delimiter, True, quoted), header_line, options)

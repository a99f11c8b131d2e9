"""CSV and TSV, with the standard library's reader: it is on every device."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from edgeclf.data.columns import TEXT_NAMES, find
from edgeclf.data.rows import DataOptions, Row, Table
from edgeclf.runtime.errors import EdgeclfError

_DELIMITERS = "\t;|,"  # texts are likelier to hold the later ones
_ROWS_ABOVE_HEADER = 20
_START_CHARACTERS, _START_ROWS = 100_000, 200


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _rows(path: Path, content: str, delimiter: str, strict: bool, quoted: bool = True) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(
        io.StringIO(content, newline=""),
        delimiter=delimiter,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise EdgeclfError(f"Line {line} of {path} has a stray or unclosed quote: {error}.") from None


def _find_header(path: Path, content: str, options: DataOptions) -> tuple[str, int, bool]:
    """The delimiter, the header's line, and whether that names the text column."""
    named: list[tuple[bool, int, int, bool, str]] = []
    by_shape: list[tuple[bool, float, int, int, str]] = []
    names = (
        [options.text_column] if options.text_column and not options.text_column.isdecimal() else TEXT_NAMES
    )
    for delimiter in _DELIMITERS:
        start = _rows(path, content[:_START_CHARACTERS], delimiter, strict=False)
        rows = list(islice((row for row in start if _filled(row[1])), _START_ROWS))
        if not rows:
            continue
        top = rows[:_ROWS_ABOVE_HEADER]
        width, count = Counter(len(cells) for _, cells in rows).most_common(1)[0]
        named += [
            (_filled(cells) == 1 and width > 1, line, -len(cells), delimiter != ",", delimiter)
            for line, cells in top
            if find(cells, names) is not None
        ]
        first = next((line for line, cells in top if _filled(cells) > 1), None)
        by_shape.append(
            (width == 1 or first is None, -count / len(rows), len(by_shape), first or top[0][0], delimiter)
        )
    if named:
        return min(named)[-1], min(named)[1], True
    if not by_shape:
        raise EdgeclfError(f"{path} is empty.")
    return min(by_shape)[-1], min(by_shape)[-2], False


def _all_rows(path: Path, content: str, delimiter: str, header_line: int) -> list[Row]:
    """Many TSV files quote nothing, and hold quotes as text. Then every line has the header's tabs."""
    if delimiter == "\t" and '"' in content:
        lines = list(_rows(path, content, delimiter, strict=True, quoted=False))
        if len({len(cells) for line, cells in lines if line >= header_line and _filled(cells)}) == 1:
            with suppress(EdgeclfError):
                if len(rows := list(_rows(path, content, delimiter, strict=True))) == len(lines):
                    return rows
            return lines
    return list(_rows(path, content, delimiter, strict=True))


def read_delimited(path: Path, content: str, options: DataOptions) -> Table:
    delimiter, header_line, certain = _find_header(path, content, options)
    table = Table(path, [], [], header_line=None if certain else header_line)
    named = 0
    for line, cells in _all_rows(path, content, delimiter, header_line):
        if not any(map(str.strip, cells)):
            table.skipped["blank rows"] += 1
        elif line < header_line:
            table.skipped["rows above the header"] += 1
        elif not table.header:
            named = max(index for index, name in enumerate(cells) if name.strip()) + 1
            table.header = cells[:named]
        elif any(map(str.strip, cells[named:])):
            raise EdgeclfError(f"Line {line} of {path} has more cells than the header. Is a text unquoted?")
        else:
            table.rows.append((line, cells[:named] + [""] * (named - len(cells))))
    return table

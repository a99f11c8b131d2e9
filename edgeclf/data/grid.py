"""Conversion of CSV or spreadsheet rows to a table: finding the header, and skipping other rows."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from edgeclf.data.columns import LABEL_NAMES, TEXT_NAMES, find, named_text_columns
from edgeclf.data.options import DataOptions
from edgeclf.data.rows import Row, Table
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.limits import check_table_size

_ROWS_ABOVE_HEADER, _SNIFFED_ROWS = 20, 200


def filled(cells: list[str]) -> int:
    """Return the number of cells that are not blank."""
    return sum(bool(cell.strip()) for cell in cells)


def first_rows(rows: Iterable[Row]) -> list[Row]:
    """Return the first rows that are not blank, from which the file's layout is detected."""
    return list(islice((row for row in rows if filled(row[1])), _SNIFFED_ROWS))


def usual_width(rows: list[Row]) -> tuple[int, float]:
    """Return the most common number of cells in a row, and the share of rows that have it."""
    width, count = Counter(len(cells) for _, cells in rows).most_common(1)[0]
    return width, count / len(rows)


def named_headers(rows: list[Row], options: DataOptions) -> list[Row]:
    """Return the first rows that name the text column, except data rows whose text is such a name."""
    given = options.text_column
    names = [given, given.partition(",")[0]] if given and not given.isdecimal() else TEXT_NAMES
    return [
        row
        for at, row in enumerate(rows[:_ROWS_ABOVE_HEADER])
        if (text := find(row[1], names)) is not None and not _is_data(rows, at, text, options)
    ]


def _is_data(rows: list[Row], at: int, text: int, options: DataOptions) -> bool:
    """Return whether row `at` is data rather than a header.

    It is data if its other cells recur in their columns, or if it has the same shape as the two rows above
    it.
    """
    candidate = rows[at][1]
    label_names = [options.label_column] if options.label_column else LABEL_NAMES
    if find(candidate, label_names) is not None:
        return False
    others = [cells for _, cells in rows if len(cells) == len(candidate) and cells[text] != candidate[text]]
    rest = [column for column, cell in enumerate(candidate) if column != text and cell.strip()]
    if rest and all(any(cells[column] == candidate[column] for cells in others) for column in rest):
        return True
    shape = (len(candidate), filled(candidate))
    return at > 1 and all((len(cells), filled(cells)) == shape for _, cells in rows[at - 2 : at])


def first_wide_line(rows: list[Row]) -> int | None:
    """Return the line number of the first row with more than one filled cell."""
    return next((line for line, cells in rows[:_ROWS_ABOVE_HEADER] if filled(cells) > 1), None)


def fill_table(table: Table, rows: Iterable[Row], header_line: int, options: DataOptions) -> Table:
    """Add the header and the data rows to `table`, and count the rows that are skipped."""
    named = width = 0
    for line, cells in rows:
        if not any(map(str.strip, cells)):
            table.skipped["blank rows"] += 1
        elif line < header_line:
            table.skipped["rows above the header"] += 1
        elif not table.header:
            named, width = _filled_width(cells), len(cells)
            table.header = cells[:named]
        else:
            if any(map(str.strip, cells[named:])):
                _check_spill(table, line, fits=bool(table.delimiter) and len(cells) <= width, options=options)
                cells[named - 1] = table.delimiter.join(cells[named - 1 : _filled_width(cells)])
                table.spilled_rows += 1
            table.rows.append((line, cells[:named] + [""] * (named - len(cells))))
            check_table_size(table.path, len(table.rows), named)
    return table


def _filled_width(cells: list[str]) -> int:
    """Return the number of cells up to and including the last filled one."""
    return max(index for index, cell in enumerate(cells) if cell.strip()) + 1


def _check_spill(table: Table, line: int, fits: bool, options: DataOptions) -> None:
    """Raise for cells beyond the header, unless --text-column says that they continue the text.

    A spreadsheet splits a badly quoted text at its commas, and saves the pieces in unnamed columns.
    """
    last = len(table.header) - 1
    if fits and options.text_column and last in named_text_columns(table, options.text_column):
        return
    advice = "Quote any text that contains the delimiter, and name every column."
    if fits:
        advice = f"If those cells continue the text in column {last + 1}, pass --text-column {last + 1}."
    raise EdgeclfError(f"{table.location(line)} has more cells than the header has names. {advice}")

"""Excel workbooks, read with openpyxl."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from edgeclf.data.grid import fill_table, first_rows, first_wide_line, named_headers
from edgeclf.data.options import DataOptions
from edgeclf.data.rows import Row, Table
from edgeclf.runtime.errors import EdgeclfError, require
from edgeclf.support.errors import COPY_AGAIN, explained
from edgeclf.support.limits import check_unpacked_size


def is_workbook(path: Path, content: bytes) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
        return "xl/workbook.xml" in archive.namelist()
    return ".xlsx" in path.name.lower()


def _cell_text(cell: Any) -> str:
    """Return the cell's text. A number format such as 000 keeps the leading zeros of a label such as 007."""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would drop rows
    return enumerate(([_cell_text(cell) for cell in cells] for cells in sheet.iter_rows()), 1)


def read_workbook(path: Path, content: bytes, options: DataOptions) -> Table:
    """Read the first visible sheet that names a text column, or else the first that has two columns."""
    require("excel", "openpyxl")
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl warns of styles and extensions, which hold no data
            book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets = [(sheet, start) for sheet in visible if (start := first_rows(_rows(sheet)))]
            if not sheets:
                raise EdgeclfError(f"{path} is empty. Put the texts on a visible sheet.")
            sheets.sort(key=lambda each: (not named_headers(each[1], options), not first_wide_line(each[1])))
            (sheet, start), *others = sheets
            named = named_headers(start, options)
            line = named[0][0] if named else first_wide_line(start) or start[0][0]
            table = Table(path, [], [], "Row", header_line=None if named else line)
            table.skipped[f"sheets other than {sheet.title!r}"] = len(others)
            return fill_table(table, _rows(sheet), line, options)
    except (EdgeclfError, MemoryError):
        raise
    except Exception as error:  # openpyxl's errors share no base class
        raise explained(f"{path} is a damaged Excel file", error, COPY_AGAIN) from None

"""Detection of rows that a stray quote has merged into one cell, which leaves the CSV file valid."""

from edgeclf.data.rows import Table
from edgeclf.runtime.errors import EdgeclfError

_SHARE_OF_LINES = 0.8


def check_for_swallowed_rows(table: Table, text: int, label: int) -> None:
    """Raise if most lines of a multi-line row have a label. In a real row, only one line has one."""
    spanning = [row for row in table.rows if any("\n" in cell or "\r" in cell for cell in row[1])]
    if not table.delimiter or not spanning:
        return
    labels, width = {cells[label].strip() for _, cells in table.rows}, len(table.header)
    most_words = max(len(each.split()) for each in labels)

    def looks_like_a_row(line: str) -> bool:
        cells = line.split(table.delimiter)
        if len(cells) < width:
            return False
        cell = cells[label if label < text else label - width]  # the text may hold more delimiters
        # In a file that is sorted by label, the quote may have swallowed every row of a label.
        plausible = len(cells) == width and cell[:1].isalnum() and len(cell.split()) <= most_words
        return plausible or cell.strip(' "') in labels

    for number, cells in spanning:
        lines = [line for line in table.delimiter.join(cells).splitlines() if line.strip()]
        if (rows := sum(map(looks_like_a_row, lines))) > 1 and rows >= _SHARE_OF_LINES * len(lines):
            raise EdgeclfError(
                f"Line {number} of {table.path} has a stray quote: it opens a cell that swallows the next "
                f"{rows - 1:,} rows. Remove the quote. If it is one text, save the file as JSON Lines."
            )

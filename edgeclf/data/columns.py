"""Which column is the text and which the label: by name, else by content where only one choice fits."""

import re
from collections.abc import Sequence
from dataclasses import replace

from edgeclf.data.rows import Data, DataOptions, Table, skipped_note
from edgeclf.runtime.errors import EdgeclfError

TEXT_NAMES = ("text", "review", "sentence", "title", "message", "content")
_LABEL_NAMES = ("label", "labels", "class", "category", "target", "sentiment", "intent")
_NUMBER = re.compile(r"\s*-?[0-9]+([.,][0-9]*)?\s*")


def find(header: Sequence[str], names: Sequence[str]) -> int | None:
    """The column with the first of `names`, or else the only column with any of them."""
    cleaned = [" ".join(name.split()).casefold() for name in header]
    wanted = [" ".join(name.split()).casefold() for name in names]
    for accepted in (wanted[:1], wanted):
        found = [index for index, name in enumerate(cleaned) if name in accepted]
        if len(found) == 1:
            return found[0]
    return None


def _named(table: Table, name: str | None, usual: Sequence[str]) -> int | None:
    if name and name.isdecimal() and (table.header_line or name not in table.header):
        return int(name) - 1 if 1 <= int(name) <= len(table.header) else None
    return find(table.header, [name] if name else usual)


def _by_content(table: Table, text: int | None, label: int | None) -> tuple[int | None, int | None]:
    """Row numbers and empty columns aside, just two must be left: one of words, and one of a few values."""
    values = {
        column: {cells[column].strip() for _, cells in table.rows} - {""}
        for column in range(len(table.header))
    }
    numeric = {column for column, seen in values.items() if all(map(_NUMBER.fullmatch, seen))}
    left = [
        column
        for column, seen in values.items()
        if column in (text, label) or (seen and not (column in numeric and len(seen) == len(table.rows)))
    ]
    if len(left) != 2:
        return text, label
    fewer, more = sorted(left, key=lambda column: (column == text, column != label, len(values[column])))
    if label is None and 2 * len(values[fewer]) > len(table.rows):
        return text, label
    unclear = text is None and (more in numeric or len(values[more]) <= len(values[fewer]))
    return (text, label) if unclear else (more, fewer)


def choose_columns(table: Table, options: DataOptions) -> Data:
    path, header, notes = table.path, table.header, []
    if not table.rows:
        raise EdgeclfError(f"{path} has no rows.")
    text = _named(table, options.text_column, TEXT_NAMES)
    unlabelled = options.label_column == "" or (not options.label_column and sum(map(bool, header)) == 1)
    label = None if unlabelled else _named(table, options.label_column, _LABEL_NAMES)
    misnamed = (text is None and options.text_column) or (label is None and options.label_column)
    if not misnamed and not unlabelled and None in (text, label):
        text, label = _by_content(table, text, label)
        if text is not None and label is not None:
            notes.append(
                f"Took column {text + 1} of {path} as the text, and column {label + 1} as the label."
            )

    columns = f"Its columns are: {', '.join(repr(name[:40]) for name in header)[:300]}."
    if text is None:
        raise EdgeclfError(f"Cannot tell which column of {path} is the text: pass --text-column. {columns}")
    if label is None and not unlabelled:
        raise EdgeclfError(
            f"Cannot tell which column of {path} is the label: pass --label-column, or "
            f"--label-column '' for none. {columns}"
        )
    if table.header_line and _starts_with_data(table, text, label, options):
        table = replace(table, rows=[(table.header_line, header), *table.rows])
    elif table.header_line:
        notes.append(f"Took line {table.header_line} of {path} as the header.")
    if not table.header_line or table.rows[0][1] is not header:
        rows = [row for row in table.rows if row[1] != header]  # where files were joined
        table.skipped["repeated headers"] += len(table.rows) - len(rows)
        table = replace(table, rows=rows)
    labels = None if label is None else [" ".join(cells[label].split()) for _, cells in table.rows]
    if labels and "" in labels:
        raise EdgeclfError(f"{table.unit} {table.rows[labels.index('')][0]} of {path} has no label.")
    if not table.rows:
        raise EdgeclfError(f"{path} has no rows.")
    texts = [cells[text] for _, cells in table.rows]
    if empty := sum(not each.strip() for each in texts):
        notes.append(f"Rows of {path} that have no text, and count as empty texts: {empty:,}.")
    return Data(path, texts, labels, notes=(*notes, *skipped_note(path, table.skipped)))


def _starts_with_data(table: Table, text: int, label: int | None, options: DataOptions) -> bool:
    """A header's name for the label column is no label itself."""
    if any(name and not name.isdecimal() for name in (options.text_column, options.label_column)):
        return False
    if label is None:
        return True
    first = table.header[label].strip().casefold()
    others = (cells[label].strip().casefold() for _, cells in table.rows if cells[text] != table.header[text])
    return bool(_NUMBER.fullmatch(first)) or first in others

"""Which column is the text and which the label: by name, else by content where only one choice fits."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from edgeclf.data.label_values import NUMBER, first_list, first_missing
from edgeclf.data.options import DataOptions
from edgeclf.data.rows import Data, Nested, Table, skipped_note
from edgeclf.data.stray_quotes import check_for_swallowed_rows
from edgeclf.runtime.errors import EdgeclfError, listed, shortened
from edgeclf.support.writing_systems import WITHOUT_SPACES

TEXT_NAMES = ("text", "review", "sentence", "title", "message", "content")
LABEL_NAMES = ("label", "labels", "class", "category", "target", "sentiment", "intent")
_PROSE_ROWS, _PROSE_WORDS = 1000, 3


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


def named_text_columns(table: Table, name: str | None) -> list[int]:
    """`title,body` names two columns, unless one has that very name. Return none if any is not there."""
    found = [_named(table, name, TEXT_NAMES)]
    if found == [None] and name and "," in name:
        found = [_named(table, part.strip(), ()) for part in name.split(",")]
    return [] if None in found else [column for column in found if column is not None]


def _mean_words(table: Table, column: int) -> float:
    """Return the mean length of a column of free text, and 0 for a column of anything else."""
    rows = table.rows[:: len(table.rows) // _PROSE_ROWS + 1]
    texts = [cells[column] for _, cells in rows if cells[column].strip() and type(cells[column]) is str]
    words = sum(len(text.split()) + len(WITHOUT_SPACES.findall(text)) / 2 for text in texts) / len(rows)
    labels_alike = len(texts) > 20 and len(set(texts)) <= 10
    return words if words >= _PROSE_WORDS and not labels_alike else 0


def _check_other_prose(table: Table, text: int, label: int | None, notes: list[str]) -> None:
    """A title beside a body is not the whole text, though its name is one of the usual ones."""
    others = {column: _mean_words(table, column) for column in range(len(table.header)) if column != label}
    own = others.pop(text, 0)
    if not any(others.values()):
        return
    other = max(others, key=others.__getitem__)
    first, second = (table.header[column].strip()[:40] for column in sorted((text, other)))
    both = shlex.quote(f"{first},{second}")
    choice = f"Choose one with --text-column, or join them with --text-column {both}"
    if find(table.header, TEXT_NAMES[:1]) != text and 2 * others[other] > own:
        raise EdgeclfError(f"{table.path} has text in both {first!r} and {second!r}. {choice}")
    notes.append(f"Only the column {table.header[text]!r} of {table.path} counts as the text. {choice}")


def _labels(table: Table, column: int) -> list[str]:
    labels = [" ".join(cells[column].split()) for _, cells in table.rows]
    if (row := first_missing(labels)) is not None:
        raise EdgeclfError(f"{table.unit} {table.rows[row][0]} of {table.path} has no label.")
    nested = next((row for row, (_, cells) in enumerate(table.rows) if type(cells[column]) is Nested), None)
    if (row := first_list(labels) if nested is None else nested) is not None:
        raise EdgeclfError(
            f"{table.unit} {table.rows[row][0]} of {table.path} has a list or object as its label, "
            f"{shortened(labels[row])}. edgeclf takes one class a text, as a name or a number."
        )
    return labels


def _texts(table: Table, columns: list[int]) -> list[str]:
    for number, cells in table.rows:
        if any(type(cells[column]) is Nested for column in columns):
            raise EdgeclfError(f"{table.unit} {number} of {table.path} has a list or object as its text.")
    return [" ".join(filter(None, (cells[column] for column in columns))) for _, cells in table.rows]


def _by_content(table: Table, text: int | None, label: int | None) -> tuple[int | None, int | None]:
    """Row numbers and empty columns aside, just two must be left: one of words, and one of a few values."""
    values = {
        column: {cells[column].strip() for _, cells in table.rows} - {""}
        for column in range(len(table.header))
    }
    numeric = {column for column, seen in values.items() if all(map(NUMBER.fullmatch, seen))}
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
    named = named_text_columns(table, options.text_column)
    text = named[0] if named else None
    unlabelled = options.label_column == "" or (not options.label_column and sum(map(bool, header)) == 1)
    label = None if unlabelled else _named(table, options.label_column, LABEL_NAMES)
    misnamed = (text is None and options.text_column) or (label is None and options.label_column)
    if not misnamed and not unlabelled and None in (text, label):
        text, label = _by_content(table, text, label)
        if text is not None and label is not None:
            notes.append(
                f"Took column {text + 1} of {path} as the text, and column {label + 1} as the label."
            )

    columns = f"Its columns are: {listed([repr(name[:40]) for name in header])}."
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
    if not table.rows:
        raise EdgeclfError(f"{path} has no rows.")
    if not options.text_column:
        _check_other_prose(table, text, label, notes)
    if label is not None:
        check_for_swallowed_rows(table, text, label)
    labels = None if label is None else _labels(table, label)
    texts = _texts(table, named or [text])
    if table.spilled_rows:
        notes.append(
            f"Rows of {path} whose text ran on into unnamed columns, and was joined again: "
            f"{table.spilled_rows:,}."
        )
    if empty := sum(not each.strip() for each in texts):
        notes.append(f"Rows of {path} that have no text, and count as empty texts: {empty:,}.")
    return Data(path, texts, labels, notes=(*notes, *skipped_note(path, table.skipped)))


def _starts_with_data(table: Table, text: int, label: int | None, options: DataOptions) -> bool:
    """A header's name for the label column is no label itself."""
    if any(
        name and not name.replace(",", "").isdecimal() for name in (options.text_column, options.label_column)
    ):
        return False
    if label is None:
        return True
    first = table.header[label].strip().casefold()
    others = (cells[label].strip().casefold() for _, cells in table.rows if cells[text] != table.header[text])
    return bool(NUMBER.fullmatch(first)) or first in others

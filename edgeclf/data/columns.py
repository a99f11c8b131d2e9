"""Detection of the text and label columns: by name, or else by content if only one choice fits."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from edgeclf.data.label_columns import column_labels, indicator_columns, indicator_labels
from edgeclf.data.label_values import NUMBER
from edgeclf.data.options import DataOptions
from edgeclf.data.rows import Data, Nested, Table, skipped_note
from edgeclf.data.stray_quotes import check_for_swallowed_rows
from edgeclf.runtime.errors import EdgeclfError, listed
from edgeclf.support.writing_systems import WITHOUT_SPACES

TEXT_NAMES = ("text", "review", "sentence", "title", "message", "content")
LABEL_NAMES = ("label", "labels", "class", "category", "target", "sentiment", "intent")
_TARGET_NAMES = ("tags", "rating", "score", "stars", "value")  # these count only beside a single other column
_PROSE_ROWS, _PROSE_WORDS = 1000, 3


def find(header: Sequence[str], names: Sequence[str]) -> int | None:
    """Return the column named `names[0]`, or else the only column with any of `names`, or else None."""
    cleaned = [" ".join(name.split()).casefold() for name in header]
    wanted = [" ".join(name.split()).casefold() for name in names]
    for accepted in (wanted[:1], wanted):
        found = [index for index, name in enumerate(cleaned) if name in accepted]
        if len(found) == 1:
            return found[0]
    return None


def _named(table: Table, name: str | None, usual: Sequence[str]) -> int | None:
    """Return the column that a flag gives by name or number. Without a flag, try the `usual` names."""
    if name and name.isdecimal() and (table.header_line or name not in table.header):
        return int(name) - 1 if 1 <= int(name) <= len(table.header) else None
    return find(table.header, [name] if name else usual)


def named_text_columns(table: Table, name: str | None) -> list[int]:
    return _named_columns(table, name, TEXT_NAMES)


def _named_columns(table: Table, name: str | None, usual: Sequence[str]) -> list[int]:
    """Return the columns that a flag selects, or an empty list if any of them is missing.

    `title,body` selects two columns, unless one column has exactly that name.
    """
    found = [_named(table, name, usual)]
    if found == [None] and name and "," in name:
        found = [_named(table, part.strip(), ()) for part in name.split(",")]
    return [] if None in found else [column for column in found if column is not None]


def _mean_words(table: Table, column: int) -> float:
    """Return the mean number of words in a column of free text, and 0 for any other column."""
    rows = table.rows[:: len(table.rows) // _PROSE_ROWS + 1]
    texts = [cells[column] for _, cells in rows if cells[column].strip() and type(cells[column]) is str]
    words = sum(len(text.split()) + len(WITHOUT_SPACES.findall(text)) / 2 for text in texts) / len(rows)
    categorical = len(texts) > 20 and len(set(texts)) <= 10
    return words if words >= _PROSE_WORDS and not categorical else 0


def _check_other_prose(table: Table, text: int, label: int | None, notes: list[str]) -> None:
    """Raise or add a note if another column holds free text too, such as a body next to a title."""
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
    notes.append(f"Only the column {table.header[text]!r} of {table.path} is used as the text. {choice}")


def _texts(table: Table, columns: list[int]) -> list[str]:
    for number, cells in table.rows:
        if any(type(cells[column]) is Nested for column in columns):
            raise EdgeclfError(f"{table.location(number)} has a list or object as its text. Use a string.")
    return [" ".join(filter(None, (cells[column] for column in columns))) for _, cells in table.rows]


def _by_content(table: Table, text: int | None, label: int | None) -> tuple[int | None, int | None]:
    """Infer the text and label columns from their values. Return the arguments unchanged if unclear.

    Apart from row numbers and empty columns, exactly two columns must remain: one with words, and one with
    few distinct values.
    """
    columns = range(len(table.header))
    values = [{cells[column].strip() for _, cells in table.rows} - {""} for column in columns]
    numeric = {column for column in columns if all(map(NUMBER.fullmatch, values[column]))}
    empty_or_index = {column for column in numeric if len(values[column]) in (0, len(table.rows))}
    left = [column for column in columns if column in (text, label) or column not in empty_or_index]
    if len(left) != 2:
        return text, label
    fewer, more = sorted(left, key=lambda column: (column == text, column != label, len(values[column])))
    if label is None and 2 * len(values[fewer]) > len(table.rows):
        return text, label
    unclear = text is None and (more in numeric or len(values[more]) <= len(values[fewer]))
    return (text, label) if unclear else (more, fewer)


def _only_prose_column(table: Table) -> int | None:
    found = [column for column in range(len(table.header)) if _mean_words(table, column)]
    return found[0] if len(found) == 1 else None


def _label_columns(table: Table, name: str | None, texts: list[int], multi_label: bool) -> list[int]:
    """Return the label column, or several 0/1 columns, as far as their names or that form show them."""
    found = _named_columns(table, name, LABEL_NAMES)
    if name or (found and not multi_label):
        return found
    indicators = indicator_columns(table, texts)
    if indicators and set(found) <= set(indicators):  # one of them may be called "target" or the like
        return indicators
    target = find(table.header, _TARGET_NAMES) if len(table.header) == 2 else None
    return found or ([] if target is None or target in texts else [target])


def choose_columns(table: Table, options: DataOptions, multi_label: bool = False) -> Data:
    """Return the table's texts and labels, with notes on what was inferred or skipped."""
    path, header, notes = table.path, table.header, []
    if not table.rows:
        raise EdgeclfError(f"{path} has no rows. Pass a --data file with at least one text.")
    named = named_text_columns(table, options.text_column)
    text = named[0] if named else None
    unlabelled = options.label_column == "" or (not options.label_column and sum(map(bool, header)) == 1)
    label_columns = [] if unlabelled else _label_columns(table, options.label_column, named, multi_label)
    label = label_columns[0] if label_columns else None
    indicators = tuple(" ".join(header[column].split()) for column in label_columns if len(label_columns) > 1)
    misnamed = (text is None and options.text_column) or (label is None and options.label_column)
    if indicators:
        text = _only_prose_column(table) if text is None and not misnamed else text
        notes.append(f"Used these 0/1 columns of {path} as the labels: {listed(indicators)}.")
    elif not misnamed and not unlabelled and None in (text, label):
        text, label = _by_content(table, text, label)
        if text is not None and label is not None:
            notes.append(f"Used column {text + 1} of {path} as the text and column {label + 1} as the label.")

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
        notes.append(f"Used line {table.header_line} of {path} as the header.")
    if not table.header_line or table.rows[0][1] is not header:
        rows = [row for row in table.rows if row[1] != header]  # concatenated files repeat the header
        table.skipped["repeated headers"] += len(table.rows) - len(rows)
        table = replace(table, rows=rows)
    if not table.rows:
        raise EdgeclfError(f"{path} has no rows besides its header. Add at least one text.")
    if not options.text_column:
        _check_other_prose(table, text, label, notes)
    if label is not None:
        check_for_swallowed_rows(table, text, label)
    if indicators:
        labels: list[str] | None = indicator_labels(table, label_columns)
    else:
        labels = None if label is None else column_labels(table, label, multi_label)
    texts = _texts(table, named or [text])
    if table.spilled_rows:
        notes.append(f"Rejoined {table.spilled_rows:,} texts of {path} that spilled into unnamed columns.")
    if empty := sum(not each.strip() for each in texts):
        notes.append(f"Rows of {path} that have no text and are kept as empty texts: {empty:,}.")
    return Data(path, texts, labels, None, (*notes, *skipped_note(path, table.skipped)), indicators)


def _starts_with_data(table: Table, text: int, label: int | None, options: DataOptions) -> bool:
    """Return whether the presumed header is a data row: its label is a number, or occurs in other rows."""
    flags = (options.text_column, options.label_column)
    if any(flag and not flag.replace(",", "").isdecimal() for flag in flags):
        return False  # a column was selected by its name
    if label is None:
        return True
    first = table.header[label].strip().casefold()
    others = (cells[label].strip().casefold() for _, cells in table.rows if cells[text] != table.header[text])
    return bool(NUMBER.fullmatch(first)) or first in others

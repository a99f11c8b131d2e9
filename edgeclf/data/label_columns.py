"""Reads the labels from a table: from one column, or from a 0/1 column for each label."""

from collections.abc import Sequence

from edgeclf.data.label_values import first_missing, first_object
from edgeclf.data.rows import Nested, Table
from edgeclf.data.tags import as_label, first_with_several, indicator, is_list, normalized
from edgeclf.runtime.errors import EdgeclfError, shortened


def column_labels(table: Table, column: int, may_be_empty: bool) -> list[str]:
    """Return each row's label. An empty cell is an error, unless the data is multi-label."""
    labels = [" ".join(cells[column].split()) for _, cells in table.rows]
    nested = (row for row, (_, cells) in enumerate(table.rows) if type(cells[column]) is Nested)
    row = next((each for each in nested if not is_list(labels[each])), first_object(labels))
    if row is not None:
        raise EdgeclfError(
            f"{table.location(table.rows[row][0])} has an object or nested list as its label, "
            f"{shortened(labels[row])}. Give each text a name, a number, or a list of names."
        )
    if (
        (row := first_missing(labels)) is not None
        and not labels[row]
        and (may_be_empty or first_with_several(labels))
    ):
        labels = [label or as_label([]) for label in labels]
        row = first_missing(labels)
    if row is not None:
        raise EdgeclfError(f"{table.location(table.rows[row][0])} has no label. Add one, or remove the row.")
    return normalized(labels)


def _is_mostly_indicators(table: Table, column: int) -> bool:
    """A column with some other cells is still meant as a 0/1 column, so those must be errors."""
    filled = [cells[column] for _, cells in table.rows if cells[column].strip()]
    return 2 * sum(indicator(cell) is not None for cell in filled) > len(filled)


def indicator_columns(table: Table, texts: Sequence[int]) -> list[int]:
    """Return the named columns of zeros and ones, if there are several. They hold one label each."""
    named = [column for column, name in enumerate(table.header) if name.strip() and indicator(name) is None]
    found = [column for column in named if column not in texts and _is_mostly_indicators(table, column)]
    return found if len(found) > 1 else []


def indicator_labels(table: Table, columns: Sequence[int]) -> list[str]:
    """Return each row's label, from the names of the 0/1 columns in which it has a 1."""
    names, labels = [" ".join(table.header[column].split()) for column in columns], []
    for number, cells in table.rows:
        marks = [indicator(cells[column]) for column in columns]
        if None in marks:
            at = marks.index(None)
            raise EdgeclfError(
                f"{table.location(number)} has {shortened(cells[columns[at]])!r} in the label column "
                f"{shortened(names[at])!r}. Use 0 or 1, or remove the row."
            )
        labels.append(as_label([name for name, mark in zip(names, marks, strict=True) if mark]))
    return normalized(labels)

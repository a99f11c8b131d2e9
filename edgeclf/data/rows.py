"""The types that data files are read into."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import Side

Row = tuple[int, list[str]]  # a row's line or record number, and its cells


class Nested(str):
    """The text of a cell that held a list or an object."""


@dataclass
class Table:
    """A file's rows of cells, before the text and label columns are chosen."""

    path: Path
    header: list[str]
    rows: list[Row]
    unit: str = "Line"  # what messages call a row
    skipped: Counter[str] = field(default_factory=Counter)  # counts by the kind of thing skipped
    header_line: int | None = None  # set only while the header could still be a row of data
    delimiter: str = ""  # only in CSV and TSV
    spilled_rows: int = 0  # the number of rows whose text continued in unnamed columns

    def location(self, number: int) -> str:
        """Return how a message refers to a row, such as "Line 3 of data.csv"."""
        return f"{self.unit} {number} of {self.path}"


@dataclass(frozen=True)
class Ids:
    """Texts that the user's own code has converted to token ids."""

    rows: list[Array]  # without their padding
    length: int  # the sequence length, including padding
    padding: Side | None  # None if no row is padded


@dataclass(frozen=True)
class Data:
    """The texts or token ids of a data file, with their labels if it has any."""

    path: Path
    texts: list[str]  # empty if the file holds ids
    labels: list[str] | None
    ids: Ids | None = None
    notes: tuple[str, ...] = ()  # for the user: what was skipped or inferred
    label_columns: tuple[str, ...] = ()  # the names of the 0/1 columns, if the labels came from such

    @cached_property
    def _hashes(self) -> list[bytes]:
        if self.ids:
            return [hashlib.sha256(row.tobytes()).digest() for row in self.ids.rows]
        return [hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest() for text in self.texts]

    @property
    def digest(self) -> str:
        """A hash of the texts that does not depend on their order or the file format."""
        return hashlib.sha256(b"".join(sorted(self._hashes))).hexdigest()

    @property
    def different_texts(self) -> int:
        return len(set(self._hashes))

    def sample(self, count: int | None) -> "Data":
        """Return up to `count` rows, shuffled by a hash of their content so that file order has no effect."""
        # Each copy of a repeated text gets its own key. Otherwise a sample would hold all copies or none.
        copies: dict[bytes, int] = {}
        keys = []
        for text_hash in self._hashes:
            copies[text_hash] = copies.get(text_hash, 0) + 1
            keys.append(hashlib.sha256(b"%d %b" % (copies[text_hash], text_hash)).digest())
        return self.part(sorted(range(len(keys)), key=keys.__getitem__)[:count])

    def part(self, rows: slice | Iterable[int]) -> "Data":
        """Return the data of the given rows."""
        rows = range(len(self._hashes))[rows] if isinstance(rows, slice) else list(rows)

        def chosen(column: Any) -> Any:
            return column and [column[row] for row in rows]

        ids = self.ids and replace(self.ids, rows=chosen(self.ids.rows))
        return replace(self, texts=chosen(self.texts), labels=chosen(self.labels), ids=ids)

    def check_ids(self, id_count: int) -> None:
        """Raise if a token id is too large for a model that accepts `id_count` ids."""
        highest = max(row.max(initial=0) for row in self.ids.rows) if self.ids else 0
        if highest >= id_count:
            raise EdgeclfError(
                f"{self.path} has the token id {highest}, but the model accepts 0 to {id_count - 1}. "
                "Encode the texts with the model's own vocabulary."
            )


def skipped_note(path: Path, skipped: Counter[str]) -> tuple[str, ...]:
    """Return one note that counts what was skipped, or no note if nothing was."""
    counts = ", ".join(f"{kind}: {count:,}" for kind, count in skipped.items() if count)
    return (f"Skipped in {path}: {counts}.",) if counts else ()

"""What a data file is read into."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import Side

Row = tuple[int, list[str]]  # its line or record number, and its cells


class Nested(str):
    """A cell that holds a list or an object, as text."""


@dataclass
class Table:
    path: Path
    header: list[str]
    rows: list[Row]
    unit: str = "Line"
    skipped: Counter[str] = field(default_factory=Counter)  # by kind
    header_line: int | None = None  # where nothing yet shows that the header is not a row of data
    delimiter: str = ""  # only in CSV and TSV
    spilled_rows: int = 0  # whose text ran on into unnamed columns


@dataclass(frozen=True)
class Ids:
    """Texts that the user's own code has turned into ids."""

    rows: list[Array]  # without their padding
    length: int  # with it
    padding: Side | None  # None if no row has any


@dataclass(frozen=True)
class Data:
    path: Path
    texts: list[str]  # empty if the file holds ids
    labels: list[str] | None
    ids: Ids | None = None
    notes: tuple[str, ...] = ()  # what was skipped or worked out

    @cached_property
    def _hashes(self) -> list[bytes]:
        if self.ids:
            return [hashlib.sha256(row.tobytes()).digest() for row in self.ids.rows]
        return [hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest() for text in self.texts]

    @property
    def digest(self) -> str:
        """The same for the same texts, in any order or file format."""
        return hashlib.sha256(b"".join(sorted(self._hashes))).hexdigest()

    @property
    def different_texts(self) -> int:
        return len(set(self._hashes))

    def sample(self, count: int | None) -> "Data":
        """Up to `count` rows, shuffled by their content: the same rows however the file is sorted."""
        # A repeated text gets a new place each time, or a sample would hold all of its copies or none.
        copies: dict[bytes, int] = {}
        keys = []
        for text_hash in self._hashes:
            copies[text_hash] = copies.get(text_hash, 0) + 1
            keys.append(hashlib.sha256(b"%d %b" % (copies[text_hash], text_hash)).digest())
        return self.part(sorted(range(len(keys)), key=keys.__getitem__)[:count])

    def part(self, rows: slice | Iterable[int]) -> "Data":
        rows = range(len(self._hashes))[rows] if isinstance(rows, slice) else list(rows)

        def chosen(column: Any) -> Any:
            return column and [column[row] for row in rows]

        ids = self.ids and replace(self.ids, rows=chosen(self.ids.rows))
        return replace(self, texts=chosen(self.texts), labels=chosen(self.labels), ids=ids)

    def check_ids(self, id_count: int) -> None:
        highest = max(row.max(initial=0) for row in self.ids.rows) if self.ids else 0
        if highest >= id_count:
            raise EdgeclfError(f"{self.path} has the id {highest}, but the model takes 0 to {id_count - 1}.")


def skipped_note(path: Path, skipped: Counter[str]) -> tuple[str, ...]:
    counts = ", ".join(f"{kind}: {count:,}" for kind, count in skipped.items() if count)
    return (f"Skipped in {path}: {counts}.",) if counts else ()

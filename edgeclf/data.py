"""Data files: texts, with or without labels, as CSV, TSV or JSON Lines."""

import csv
import gzip
import hashlib
import io
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from edgeclf.runtime.errors import EdgeclfError

_TEXT_NAMES = ("text", "review", "sentence", "title", "message", "content")
_LABEL_NAMES = ("label", "labels", "class", "category", "target", "sentiment", "intent")
_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 20

Row = tuple[int, list[str]]  # its line number and its cells


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    data: Path | None = None
    text_column: str | None = None
    label_column: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Data:
    path: Path
    texts: list[str]
    labels: list[str] | None

    @cached_property
    def _hashes(self) -> list[bytes]:
        return [hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest() for text in self.texts]

    @property
    def digest(self) -> str:
        """The same for the same texts, in any order or file format."""
        return hashlib.sha256(b"".join(sorted(self._hashes))).hexdigest()

    def sample(self, count: int | None) -> "Data":
        """Up to `count` rows, shuffled by their content: the same rows however the file is sorted."""
        # A repeated text gets a new place each time, or a sample would hold all of its copies or none.
        copies: dict[bytes, int] = {}
        keys = []
        for text_hash in self._hashes:
            copies[text_hash] = copies.get(text_hash, 0) + 1
            keys.append(hashlib.sha256(b"%d %b" % (copies[text_hash], text_hash)).digest())
        rows = sorted(range(len(keys)), key=keys.__getitem__)[:count]
        labels = self.labels and [self.labels[row] for row in rows]
        return replace(self, texts=[self.texts[row] for row in rows], labels=labels)


def unreadable(path: Path | str, encoding: str | None, error: Exception) -> EdgeclfError:
    if isinstance(error, UnicodeError):
        return EdgeclfError(f"{path} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding.")
    return EdgeclfError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.")


def _read_text(path: Path, encoding: str | None) -> str:
    try:
        content = path.read_bytes()
        content = gzip.decompress(content) if path.suffix.lower() == ".gz" else content
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except (OSError, EOFError, zlib.error, LookupError, UnicodeError) as error:
        raise unreadable(path, encoding, error) from None


def read_data(options: DataOptions) -> Data | None:
    if options.data is None:
        return None
    path = Path(options.data)
    content = _read_text(path, options.encoding)
    text_names = [options.text_column] if options.text_column else _TEXT_NAMES
    is_json = content.lstrip().startswith("{")
    header, rows = _json_lines(path, content) if is_json else _table(path, content, text_names)

    columns = f"Its columns are: {', '.join(map(repr, header))[:300]}."
    text = _find(header, text_names)
    unlabelled = options.label_column == "" or (not options.label_column and sum(map(bool, header)) == 1)
    label = (
        None
        if unlabelled
        else _find(header, [options.label_column] if options.label_column else _LABEL_NAMES)
    )
    if text is None:
        raise EdgeclfError(f"Cannot tell which column of {path} is the text: pass --text-column. {columns}")
    if label is None and not unlabelled:
        raise EdgeclfError(
            f"Cannot tell which column of {path} is the label: pass --label-column, or "
            f"--label-column '' for none. {columns}"
        )

    texts, labels = [], []
    named = max(index for index, name in enumerate(header) if name.strip()) + 1
    for line, cells in rows:
        if any(cell.strip() for cell in cells[named:]):
            raise EdgeclfError(f"Line {line} of {path} has more cells than the header. Is a text unquoted?")
        if cells == header:  # where files were joined
            continue
        cells += [""] * (named - len(cells))
        texts.append(cells[text])
        if label is not None:
            labels.append(" ".join(cells[label].split()))
            if not labels[-1]:
                raise EdgeclfError(f"Line {line} of {path} has no label.")
    if not texts:
        raise EdgeclfError(f"{path} has no rows.")
    return Data(path, texts, labels or None)


def _find(header: Sequence[str], names: Sequence[str]) -> int | None:
    """The column with the first of `names`, or else the only column with any of them."""
    cleaned = [name.strip().casefold() for name in header]
    wanted = [name.strip().casefold() for name in names]
    for accepted in (wanted[:1], wanted):
        found = [index for index, name in enumerate(cleaned) if name in accepted]
        if len(found) == 1:
            return found[0]
    return None


def _rows(path: Path, content: str, delimiter: str, strict: bool) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise EdgeclfError(f"Line {line} of {path} has a stray or unclosed quote: {error}.") from None


def _table(path: Path, content: str, text_names: Sequence[str]) -> tuple[list[str], Iterator[Row]]:
    """The header is the first row that names the text column, under any of the delimiters."""
    start = content[:100_000]
    candidates = [
        (_find(cells, text_names) is None, line, -len(cells), position, delimiter, cells)
        for delimiter in _DELIMITERS
        for position, (line, cells) in enumerate(
            islice(_rows(path, start, delimiter, False), _ROWS_ABOVE_HEADER)
        )
    ]
    if not candidates:
        raise EdgeclfError(f"{path} is empty.")
    *_, position, delimiter, header = min(candidates)
    return header, islice(_rows(path, content, delimiter, True), position + 1, None)


def _json_lines(path: Path, content: str) -> tuple[list[str], Iterator[Row]]:
    records = {}
    for line, text in enumerate(content.split("\n"), 1):
        try:
            if text.strip():
                records[line] = {**json.loads(text)}
        except (ValueError, TypeError):
            raise EdgeclfError(f"Line {line} of {path} is not a JSON object.") from None
    header = list(dict.fromkeys(key for record in records.values() for key in record))
    return header, (
        (line, ["" if record.get(key) is None else str(record[key]) for key in header])
        for line, record in records.items()
    )

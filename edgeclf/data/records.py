"""Files of records with named fields: JSON Lines, JSON and Parquet."""

import json
import math
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from edgeclf.data.rows import Data, Nested, Table
from edgeclf.data.tags import is_list, parse_tags
from edgeclf.runtime.errors import EdgeclfError, require
from edgeclf.support.errors import COPY_AGAIN, reported_as
from edgeclf.support.limits import check_table_size, check_unpacked_size

_RARE_KEY = 0.01  # a key in a smaller share of the records than this cannot be the text or the label


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""  # pandas writes a missing value as NaN
    if isinstance(value, list | dict):
        return Nested(json.dumps(value, ensure_ascii=False, default=str))
    return value.decode() if isinstance(value, bytes) else str(value)


def _table(path: Path, records: dict[int, dict[str, Any]], unit: str) -> Table:
    keys = Counter(key for record in records.values() for key in record)
    header = [key for key, count in keys.items() if count >= _RARE_KEY * len(records)]
    check_table_size(path, len(records), len(header))
    rows = [(number, [_cell(record.get(key)) for key in header]) for number, record in records.items()]
    return Table(path, header, rows, unit)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)


def read_json(path: Path, content: str) -> Table:
    """Read a JSON list of records, an object that holds exactly one such list, or JSON Lines."""
    whole: Any = None
    with suppress(ValueError, RecursionError):
        whole = json.loads(content)
    lists = list(filter(_is_records, whole.values() if isinstance(whole, dict) else [whole]))
    if len(lists) != 1:
        return _json_lines(path, content)
    records = lists[0]
    if all("tag" in each and isinstance(each.get("patterns"), list) for each in records):
        # A chatbot's intents file lists the texts of each label under "patterns".
        records = [{"text": text, "label": each["tag"]} for each in records for text in each["patterns"]]
    return _table(path, dict(enumerate(records, 1)), "Record")


def _json_lines(path: Path, content: str) -> Table:
    records, lines = {}, content.removesuffix("\n").split("\n")
    check_table_size(path, len(lines) - lines.count(""), 1)
    for line, text in enumerate(lines, 1):
        try:
            if text.strip():
                records[line] = {**json.loads(text)}
        except (ValueError, TypeError, RecursionError):
            raise EdgeclfError(
                f"Line {line} of {path} is not a JSON object. Save one object per line, or one JSON list."
            ) from None
    table = _table(path, records, "Line")
    table.skipped = Counter({"blank rows": len(lines) - len(records)})
    return table


def write_json_lines(data: Data, path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        for text, label in zip(data.texts, data.labels or (), strict=True):
            record = {"text": text, "label": parse_tags(label) if is_list(label) else label}
            file.write(json.dumps(record, ensure_ascii=False) + "\n")


def read_parquet(path: Path, content: bytes) -> Table:
    require("parquet", "pyarrow")
    import pyarrow
    from pyarrow.parquet import ParquetFile

    errors = (pyarrow.ArrowException, OSError, UnicodeError)
    with reported_as(f"{path} is a damaged or truncated Parquet file", COPY_AGAIN, errors):
        file = ParquetFile(pyarrow.BufferReader(content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked_size(path, sum(group.total_byte_size for group in groups))
        check_table_size(path, file.metadata.num_rows, file.metadata.num_columns)
        # Parquet stores a repeated value once, so the size in the metadata can be far too low.
        records, size = [], 0
        for batch in file.iter_batches(1024):
            size += batch.nbytes
            check_unpacked_size(path, size)
            records += batch.to_pylist()
        return _table(path, dict(enumerate(records, 1)), "Row")

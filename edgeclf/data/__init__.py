"""Readers for data files, which hold texts or token ids, with or without labels."""

from pathlib import Path

from edgeclf.data.columns import choose_columns
from edgeclf.data.delimited import read_delimited
from edgeclf.data.fasttext import is_fasttext, read_fasttext
from edgeclf.data.folders import read_folder
from edgeclf.data.id_arrays import read_ids
from edgeclf.data.options import DataOptions
from edgeclf.data.records import read_json, read_parquet
from edgeclf.data.rows import Data
from edgeclf.data.spreadsheets import is_workbook, read_workbook
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.files import decode, read_bytes

__all__ = ["Data", "DataOptions", "read_data"]

_OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read_data(options: DataOptions, multi_label: bool = False) -> Data | None:
    """Read `options.data`, detecting its format from the content. Return None if no file is given.

    With `multi_label`, an empty label is always taken to mean that the text has none.
    """
    if options.data is None:
        return None
    path = Path(options.data)
    if path.is_dir():
        return read_folder(path, options.encoding)
    content = read_bytes(path)
    if content.startswith(b"PK\x03\x04"):
        if is_workbook(path, content):
            return choose_columns(read_workbook(path, content, options), options, multi_label)
        return read_ids(path, content)
    if content.startswith(_OLD_OFFICE_SIGNATURE):
        raise EdgeclfError(f"{path} is an .xls file or has a password. Save it as plain .xlsx or CSV.")
    if content.startswith(b"PAR1"):
        return choose_columns(read_parquet(path, content), options, multi_label)
    text = decode(path, content, options.encoding)
    if is_fasttext(text) and not options.text_column:
        return choose_columns(read_fasttext(path, text), options, multi_label)
    is_json = text.lstrip().startswith("{") or ".json" in path.name.lower()
    return choose_columns(
        read_json(path, text) if is_json else read_delimited(path, text, options), options, multi_label
    )

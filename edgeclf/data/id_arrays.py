"""An .npz file with the arrays `ids` (one padded row of token ids per text) and `labels`."""

import io
import zipfile
import zlib
from pathlib import Path

import numpy as np

from edgeclf.data.rows import Data, Ids
from edgeclf.data.tags import as_label
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.errors import reported_as
from edgeclf.support.limits import check_unpacked_size

_LOAD_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, MemoryError)


def read_ids(path: Path, content: bytes) -> Data:
    problem, fix = f"{path} is damaged or holds Python objects", "Pad the ids, and save them as one array."
    with reported_as(problem, fix, _LOAD_ERRORS), np.load(io.BytesIO(content), allow_pickle=False) as file:
        check_unpacked_size(path, sum(member.file_size for member in file.zip.infolist()))
        if "ids" not in file:
            raise EdgeclfError(
                f"{path} is a zip file with no array named ids. Save a spreadsheet as .xlsx or CSV, "
                "or token ids with numpy.savez(file, ids=ids, labels=labels)."
            )
        ids, labels = file["ids"], file.get("labels")
    whole = ids.dtype.kind in "iu" or (ids.dtype.kind == "f" and (ids == np.rint(ids)).all())
    if ids.ndim != 2 or not ids.size or not whole or ids.min() < 0 or ids.max() >= 2**31:
        raise EdgeclfError(
            f"The ids in {path} must be whole numbers from 0, one row per text, not {ids.dtype} {ids.shape}."
        )
    names = None if labels is None else _label_names(path, labels, len(ids))
    return Data(path, [], names, _unpadded(ids.astype(np.int32)))


def _label_names(path: Path, labels: Array, rows: int) -> list[str]:
    if labels.ndim == 2 and labels.shape[1] > 1 and len(labels) == rows:
        if (np.count_nonzero(labels, axis=1) == 1).all():
            labels = (labels != 0).argmax(axis=1)  # one-hot
        elif np.isin(labels, (0, 1)).all():
            return [as_label(list(map(str, np.flatnonzero(row)))) for row in labels]
    if labels.size != rows:
        raise EdgeclfError(f"{path} has {rows:,} rows but labels of shape {labels.shape}. Save one per row.")
    if labels.dtype.kind == "f" and not (finite := np.isfinite(labels)).all():
        raise EdgeclfError(f"Row {finite.argmin() + 1} of {path} has no label. Add one, or remove the row.")
    if labels.dtype == bool:
        labels = labels.astype(int)
    return [str(label).strip() for label in labels.astype(str).ravel()]


def _unpadded(ids: Array) -> Ids:
    """Remove the padding, which is on the side that has more zeros in total."""
    is_token, length = ids != 0, ids.shape[1]
    leading = np.where(is_token.any(axis=1), is_token.argmax(axis=1), length)
    trailing = np.where(is_token.any(axis=1), is_token[:, ::-1].argmax(axis=1), length)
    if leading.sum() == trailing.sum():
        return Ids(list(ids), length, None)
    if leading.sum() > trailing.sum():
        return Ids([row[zeros:] for row, zeros in zip(ids, leading, strict=True)], length, "pre")
    return Ids([row[: length - zeros] for row, zeros in zip(ids, trailing, strict=True)], length, "post")

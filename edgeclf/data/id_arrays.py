"""An .npz file with `ids`, one padded row a text, and `labels`."""

import io
import zipfile
import zlib
from pathlib import Path

import numpy as np

from edgeclf.data.rows import Data, Ids
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError, root_cause
from edgeclf.runtime.tokenizer import Side
from edgeclf.support.limits import check_unpacked_size


def read_ids(path: Path, content: bytes) -> Data:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            check_unpacked_size(path, sum(member.file_size for member in file.zip.infolist()))
            if "ids" not in file:
                raise EdgeclfError(
                    f"{path} is a zip file with no array named ids. Save a spreadsheet as .xlsx or CSV, "
                    "or ids with numpy.savez(file, ids=ids, labels=labels)."
                )
            ids, labels = file["ids"], file.get("labels")
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, MemoryError) as error:
        raise EdgeclfError(
            f"{path} is damaged, or holds objects instead of plain arrays: {root_cause(error)}"
        ) from None
    whole = ids.dtype.kind in "iu" or (ids.dtype.kind == "f" and (ids == np.rint(ids)).all())
    if ids.ndim != 2 or not ids.size or not whole or ids.min() < 0 or ids.max() >= 2**31:
        raise EdgeclfError(
            f"The ids in {path} must be whole numbers from 0, one row a text; not {ids.dtype} {ids.shape}."
        )
    return Data(
        path, [], None if labels is None else _names(path, labels, len(ids)), _unpadded(ids.astype(np.int32))
    )


def _names(path: Path, labels: Array, rows: int) -> list[str]:
    if labels.ndim == 2 and labels.shape[1] > 1 and (np.count_nonzero(labels, axis=1) == 1).all():
        labels = (labels != 0).argmax(axis=1)  # one-hot
    if labels.size != rows:
        raise EdgeclfError(f"{path} has {rows:,} rows of ids, but labels of shape {labels.shape}.")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise EdgeclfError(f"Row {np.isfinite(labels).ravel().argmin() + 1} of {path} has no label.")
    return [
        str(each).strip()
        for each in labels.astype(int if labels.dtype == bool else labels.dtype).astype(str).ravel()
    ]


def _unpadded(ids: Array) -> Ids:
    real = ids != 0
    leading, trailing = (
        np.where(real.any(axis=1), side.argmax(axis=1), ids.shape[1]) for side in (real, real[:, ::-1])
    )
    if leading.sum() == trailing.sum():
        return Ids(list(ids), ids.shape[1], None)
    side: Side = "pre" if leading.sum() > trailing.sum() else "post"
    if side == "pre":
        return Ids([row[zeros:] for row, zeros in zip(ids, leading, strict=True)], ids.shape[1], side)
    return Ids(
        [row[: len(row) - zeros] for row, zeros in zip(ids, trailing, strict=True)], ids.shape[1], side
    )

"""HDF5 weights in the layouts of Keras 2 and 3, as a separate file or inside a .keras archive."""

import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from edgeclf.importers.containers.compression import decompressed, is_compressed
from edgeclf.importers.containers.pickles import pickled_model
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.errors import COPY_AGAIN, explained
from edgeclf.support.files import read_bytes
from edgeclf.support.limits import MAX_MODEL_BYTES, check_unpacked_size

_LAYERS_IN_2_13 = "_layer_checkpoint_dependencies"


def attribute(group: Any, name: str) -> str:
    """Return an HDF5 attribute as text, or an empty string if it is missing."""
    value = group.attrs.get(name, "")
    return value.decode() if isinstance(value, bytes) else str(value)


def _members(file: Any) -> dict[str, Any]:
    members: dict[str, Any] = {}
    file.visititems(members.__setitem__)
    return members


def open_archive(path: Path) -> zipfile.ZipFile | None:
    """Open the .keras archive that the file is or that its pickled model wraps, or else return None."""
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith(b"PK"):
        return zipfile.ZipFile(path)
    if start.startswith(b"\x80") or is_compressed(start):
        return zipfile.ZipFile(io.BytesIO(pickled_model(path, decompressed(path, read_bytes(path)))))
    return None


@contextmanager
def open_weights(path: Path) -> Iterator[Any]:
    """Yield the open HDF5 file. Raise if it is damaged, too large, or refers to other files."""
    try:
        source: Path | io.BytesIO = path
        if archive := open_archive(path):
            with archive:
                check_unpacked_size(path, archive.getinfo("model.weights.h5").file_size, MAX_MODEL_BYTES)
                source = io.BytesIO(archive.read("model.weights.h5"))
        file = h5py.File(source, "r", locking=False)
        linked = file.visititems_links(lambda _, link: isinstance(link, h5py.ExternalLink) or None)
        arrays = [member for member in _members(file).values() if isinstance(member, h5py.Dataset)]
    except (OSError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError) as error:
        if isinstance(error, OSError) and error.filename:
            raise EdgeclfError(f"Cannot read {path}: {error.strerror}.") from None
        raise explained(f"{path} is damaged or holds no Keras weights", error, COPY_AGAIN) from None
    with file:
        if linked or any(array.external or array.is_virtual for array in arrays):
            # Loading it would copy the content of those files into the bundle.
            raise EdgeclfError(f"{path} refers to other files, which Keras never writes. Do not trust it.")
        check_unpacked_size(path, sum(array.nbytes for array in arrays), MAX_MODEL_BYTES)
        yield file


def find_idf(path: Path) -> list[float] | None:
    """Return the IDF weights of a TextVectorization layer, or None."""
    with open_weights(path) as file:
        found = [array for name, array in _members(file).items() if name.endswith("idf_weights")]
        return found[0][()].tolist() if found else None


def count_stored_values(path: Path) -> int:
    """Return the number of values in the file's weights, without those of the optimizer and the metrics."""
    with open_weights(path) as file:
        arrays = {name: each for name, each in _members(file).items() if isinstance(each, h5py.Dataset)}
        return sum(each.size for name, each in arrays.items() if not re.search("optimizer|metric", name))


def loadable_copy(path: Path, folder: Path) -> Path:
    """Copy the weights into `folder`, with the layout and file name that the installed Keras expects."""
    with open_weights(path) as file:
        if "layer_names" in file.attrs or "model_weights" in file:
            return Path(shutil.copyfile(path, folder / "model.h5"))
        members = {tuple(re.split(r"[/\\]", name)): member for name, member in _members(file).items()}
        with h5py.File(folder / "model.weights.h5", "w") as copy:
            for parts, name in _current_names(list(members)).items():
                if isinstance(members[parts], h5py.Group):
                    copy.require_group(name)
                elif parts[0] != "optimizer":
                    copy[name] = members[parts][()]
                    copy[name].attrs.update(members[parts].attrs)
    return folder / "model.weights.h5"


def _current_names(paths: list[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """Map each HDF5 path to its name in the current Keras layout.

    Keras 2.13 counted each layer with weights twice, so its dense_2 and dense_4 are now dense_1 and dense_2.
    """
    numbers: dict[tuple[str, ...], set[int]] = {}

    def kind_and_number(parts: tuple[str, ...], depth: int) -> tuple[tuple[str, ...], int]:
        kind, _, number = parts[depth].rpartition("_")
        return ((*parts[:depth], kind), int(number)) if number.isdigit() else (parts[: depth + 1], 0)

    def layer_depths(parts: tuple[str, ...]) -> list[int]:
        return [depth for depth in range(1, len(parts)) if parts[depth - 1] == _LAYERS_IN_2_13]

    for parts in paths:
        for depth in layer_depths(parts):
            kind, number = kind_and_number(parts, depth)
            numbers.setdefault(kind, set()).add(number)
    names = {}
    for parts in paths:
        renamed = ["layers" if part == _LAYERS_IN_2_13 else part for part in parts]
        for depth in layer_depths(parts):
            kind, number = kind_and_number(parts, depth)
            rank = sorted(numbers[kind]).index(number)
            renamed[depth] = f"{kind[-1]}_{rank}" if rank else kind[-1]
        names[parts] = "/".join(renamed)
    return names


def saved_by_theano(path: Path) -> bool:
    with open_weights(path) as file:
        return attribute(file, "backend") == "theano"

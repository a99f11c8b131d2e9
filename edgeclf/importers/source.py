"""A bundle's record of the model that it was made from, so that bench can run that again."""

import hashlib
import os
from pathlib import Path
from typing import Any

from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.errors import EdgeclfError


def _files(path: Path) -> list[Path]:
    folder = path.parent if path.name == "saved_model.pb" else path
    if not folder.is_dir():
        return [path]
    return [folder / "saved_model.pb", *sorted(folder.glob("variables/variables.*"))]


def checksum_and_size(model: Path, weights: Path | None) -> tuple[str, int]:
    digest, files = hashlib.sha256(), _files(model) + ([weights] if weights else [])
    for file in files:
        if not file.is_file():  # a manifest could name a pipe or a device
            raise FileNotFoundError(0, "No such file", file)
        digest.update(file.read_bytes())
    return digest.hexdigest(), sum(file.stat().st_size for file in files)


def _relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return path.name


def source_record(model: Any, weights: Path | None, bundle: Path) -> dict[str, str]:
    if not isinstance(model, Path):
        return {"path": "", "checksum": ""}
    record = {"path": _relative(model, bundle), "checksum": checksum_and_size(model, weights)[0]}
    return record | ({"weights": _relative(weights, bundle)} if weights else {})


def source_files(bundle: Bundle) -> tuple[Path, Path | None]:
    """Return where the bundle's model and any separate weights were at export."""
    path = bundle.entry(str, "keras", "path")
    if not path:
        raise EdgeclfError("The bundle was exported from a live model, not a file.")
    has_weights = "weights" in bundle.entry(dict, "keras")
    return bundle.folder / path, bundle.folder / bundle.entry(
        str, "keras", "weights"
    ) if has_weights else None


def find_source(bundle: Bundle) -> tuple[Path, Path | None, int]:
    """The model, any separate weights, and their size."""
    model, weights = source_files(bundle)
    try:
        checksum, size = checksum_and_size(model, weights)
    except OSError as error:
        raise EdgeclfError(f"{error.filename} is not there.") from None
    if checksum != bundle.entry(str, "keras", "checksum"):
        raise EdgeclfError(f"{model} has changed since the export.")
    return model, weights, size

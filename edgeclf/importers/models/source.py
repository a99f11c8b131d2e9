"""A bundle's record of the Keras model that it was exported from, so that bench can run that model."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from edgeclf.runtime.errors import EdgeclfError


def _files(path: Path) -> list[Path]:
    folder = path.parent if path.name == "saved_model.pb" else path
    if not folder.is_dir():
        return [path]
    return [folder / "saved_model.pb", *sorted(folder.glob("variables/variables.*"))]


def checksum_and_size(model: Path, weights: Path | None) -> tuple[str, int]:
    """Return the SHA-256 and the total size in bytes of a model's files."""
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


@dataclass(frozen=True)
class SourceModel:
    """The source model's paths, relative to the bundle, and its checksum. All are empty for a live model."""

    path: str = ""
    checksum: str = ""
    weights: str | None = None

    @classmethod
    def of(cls, model: Path, weights: Path | None, bundle: Path) -> "SourceModel":
        checksum = checksum_and_size(model, weights)[0]
        return cls(_relative(model, bundle), checksum, _relative(weights, bundle) if weights else None)

    def find(self, bundle: Path) -> tuple[Path, Path | None, int]:
        """Return the model, any separate weights, and their size. Raise if they have moved or changed."""
        if not self.path:
            raise EdgeclfError("The bundle was exported from a live model. Export from a file to run Keras.")
        model, weights = bundle / self.path, bundle / self.weights if self.weights else None
        try:
            checksum, size = checksum_and_size(model, weights)
        except OSError as error:
            raise EdgeclfError(f"{error.filename} is not there. Restore it, or export again.") from None
        if checksum != self.checksum:
            raise EdgeclfError(f"{model} has changed since the export. Export again.")
        return model, weights, size

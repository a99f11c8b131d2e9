"""A bundle's record of the Keras model that it was exported from, so that bench can run that model."""

import glob
import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from edgeclf.runtime.errors import EdgeclfError


def builder_file(model: Path) -> Path | None:
    """Return the Python file if the model is given as FILE.py:FUNCTION, or else None."""
    found = re.fullmatch(r"(.+\.py):\w+", model.name)
    return model.with_name(found[1]) if found else None


def checkpoint_prefix(weights: Path) -> str | None:
    """Return the prefix of a TensorFlow checkpoint's files, if `weights` is that prefix or its index file."""
    prefix = str(weights).removesuffix(".index")
    return prefix if os.path.isfile(f"{prefix}.index") else None  # noqa: PTH113 - it never raises


def files_of(path: Path) -> list[Path]:
    """Return the files that make up a model, or its weights."""
    if prefix := checkpoint_prefix(path):
        shards = path.parent.glob(f"{glob.escape(Path(prefix).name)}.data-*")
        return [Path(f"{prefix}.index"), *sorted(shards)]
    folder = path.parent if path.name == "saved_model.pb" else path
    if not folder.is_dir():
        return [builder_file(path) or path]
    return [folder / "saved_model.pb", *sorted(folder.glob("variables/variables.*"))]


def checksum_and_size(model: Path, weights: Path | None) -> tuple[str, int]:
    """Return the SHA-256 and the total size in bytes of a model's files."""
    digest, files = hashlib.sha256(), files_of(model) + (files_of(weights) if weights else [])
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
    output: str | None = None  # the name of the exported one, if the model has several

    @classmethod
    def of(cls, model: Path, weights: Path | None, output: str | None, bundle: Path) -> "SourceModel":
        checksum = checksum_and_size(model, weights)[0]
        return cls(
            _relative(model, bundle), checksum, _relative(weights, bundle) if weights else None, output
        )

    def find(self, bundle: Path, trust_code: bool) -> tuple[Path, Path | None, int]:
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
        if builder_file(model) and not trust_code:  # the bundle, and not the user, has named this code
            raise EdgeclfError(f"Building the model runs {model}. If you trust it, pass --trust-code.")
        return model, weights, size

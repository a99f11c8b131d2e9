"""Reads a bundle folder. The format is specified in docs/bundle.md."""

import json
import os
import re
from pathlib import Path

from edgeclf.runtime.c_source import C_FORMAT, DEFAULT_C_NAME, header_of
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.manifest import FORMAT, FORMAT_VERSION, Manifest, QuantizationMode, checksum
from edgeclf.runtime.tokenizer import Tokenizer

MANIFEST = "manifest.json"
VOCABULARY = "vocabulary.json"
SELF_CHECK = "selfcheck.json"
BAG = "baseline/bag.json"
PENDING_FILES = ".edgeclf-pending/new"  # files that a killed export had not yet moved into place

_PARSE_ERRORS = (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError, re.error)


def model_file(format: str, *, baseline: bool = False, c_name: str | None = DEFAULT_C_NAME) -> str:
    """Return the name of a format's model file in a bundle, or that of its float32 baseline."""
    name = f"c/{c_name}.c" if format == C_FORMAT else f"model.{format}"
    return f"baseline/{name}" if baseline else name


def parts_of(file: str) -> list[str]:
    """Return the names of the files that make up a model file. C has a header beside its source."""
    return [header_of(file), file] if file.endswith(".c") else [file]


def _read_file(path: Path) -> bytes:
    if path.exists() and not path.is_file():  # reading a pipe or a device might never end
        raise OSError(0, "Not a plain file")
    return path.read_bytes()


class Bundle:
    """A bundle folder. The manifest is read and validated at once, and the other files on demand."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self._vocabulary_file = b""
        try:
            record = json.loads(_read_file(self.path(MANIFEST)))
            if record["format"] != FORMAT:
                raise ValueError(f"its format is not {FORMAT}")
            if (version := record["format_version"]) > FORMAT_VERSION:
                raise EdgeclfError(
                    f"{self.folder} has bundle format {version}, but this edgeclf reads only formats up to "
                    f"{FORMAT_VERSION}. Upgrade edgeclf on this machine."
                )
            self.manifest = manifest = Manifest.from_json(record)
        except OSError as error:
            raise EdgeclfError(f"{self.folder} is not a bundle: {MANIFEST}: {error.strerror}.") from None
        except _PARSE_ERRORS as error:
            raise self.damaged(repr(error)) from None
        self.labels, self.text, self.id_count = manifest.labels, manifest.text, manifest.id_count
        self.formats = [*manifest.backends, C_FORMAT] if manifest.c_name else manifest.backends
        self.checksums, self.rule = manifest.checksums, manifest.rule

    def damaged(self, cause: str) -> EdgeclfError:
        """Return the error for a damaged manifest."""
        return EdgeclfError(f"{self.folder / MANIFEST} is damaged or not an edgeclf manifest: {cause}.")

    @property
    def quantization(self) -> QuantizationMode:
        if self.manifest.quantize is None:
            raise self.damaged("its 'quantize' entry is missing or invalid")
        return self.manifest.quantize

    def path(self, name: str) -> Path:
        """Return a file's path, preferring the new version that a killed export left pending."""
        pending = self.folder / PENDING_FILES / name
        return pending if os.path.isfile(pending) else self.folder / name  # noqa: PTH113 - it never raises

    def read(self, name: str) -> bytes:
        """Return a file's content after verifying its checksum."""
        path = self.path(name)
        if name not in self.checksums:
            raise self.damaged(f"it has no checksum for {name}")
        try:
            content = _read_file(path)
        except OSError as error:
            raise EdgeclfError(f"Cannot read {path}: {error.strerror}. Copy the whole bundle.") from None
        if checksum(content) != self.checksums[name]:
            raise EdgeclfError(
                f"{path} does not match its checksum: it was damaged or changed after export. "
                "Copy or export the bundle again."
            )
        return content

    def model_file(self, format: str, *, baseline: bool = False) -> str:
        return model_file(format, baseline=baseline, c_name=self.manifest.c_name)

    def model_parts(self) -> list[str]:
        """Return every name that a model file of this bundle, or a part of one, can have."""
        files = [self.model_file(format, baseline=each) for format in self.formats for each in (False, True)]
        return [part for file in files for part in parts_of(file)]

    def read_model(self, file: str) -> bytes:
        """Return a model file in the form that `open_backend` takes."""
        return b"".join(map(self.read, parts_of(file)))

    def vocabulary(self) -> dict[str, int]:
        # The bytes are cached so that a pickled bundle still works on a machine without the folder.
        self._vocabulary_file = self._vocabulary_file or self.read(VOCABULARY)
        try:
            words: dict[str, int] = json.loads(self._vocabulary_file)
            if not 0 <= min(words.values(), default=0) <= max(words.values(), default=0) < self.id_count:
                raise ValueError("it has token ids outside the model's range")
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise EdgeclfError(f"{self.folder / VOCABULARY} is damaged: {error}.") from None
        return words

    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.text, self.vocabulary())

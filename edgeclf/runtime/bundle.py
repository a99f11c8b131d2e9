"""Reading a bundle folder. The format is specified in docs/bundle.md."""

import json
import os
import re
from pathlib import Path

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.manifest import FORMAT, FORMAT_VERSION, Manifest, QuantizationMode, checksum
from edgeclf.runtime.tokenizer import Tokenizer

MANIFEST = "manifest.json"
VOCABULARY = "vocabulary.json"
SELF_CHECK = "selfcheck.json"
BAG = "baseline/bag.json"
PENDING_FILES = ".edgeclf-pending/new"  # those that a killed export had yet to move into place


def model_file(format: str, *, baseline: bool = False) -> str:
    return f"baseline/model.{format}" if baseline else f"model.{format}"


def _content(path: Path) -> bytes:
    if path.exists() and not path.is_file():  # a pipe or a device would never end
        raise OSError(0, "Not a plain file")
    return path.read_bytes()


class Bundle:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self._vocabulary_file = b""
        try:
            record = json.loads(_content(self.path(MANIFEST)))
            if record["format"] != FORMAT:
                raise ValueError(f"its format is not {FORMAT}")
            if (version := record["format_version"]) > FORMAT_VERSION:
                raise EdgeclfError(
                    f"{self.folder} has bundle format {version}, and this edgeclf reads up to "
                    f"{FORMAT_VERSION}. Upgrade edgeclf."
                )
            self.manifest = manifest = Manifest.from_json(record)
        except OSError as error:
            raise EdgeclfError(f"{self.folder} is not a bundle: {MANIFEST}: {error.strerror}.") from None
        except (
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            RecursionError,
            OverflowError,
            re.error,
        ) as error:
            raise self.damaged(repr(error)) from None
        self.labels, self.text, self.id_count = manifest.labels, manifest.text, manifest.id_count
        self.formats, self.checksums = manifest.backends, manifest.checksums

    def damaged(self, cause: str) -> EdgeclfError:
        return EdgeclfError(f"{self.folder / MANIFEST} is damaged or not an edgeclf manifest: {cause}.")

    @property
    def quantization(self) -> QuantizationMode:
        if self.manifest.quantize is None:
            raise self.damaged("its entry quantize is missing or wrong")
        return self.manifest.quantize

    def path(self, name: str) -> Path:
        pending = self.folder / PENDING_FILES / name
        return pending if os.path.isfile(pending) else self.folder / name  # noqa: PTH113 - it never raises

    def read(self, name: str) -> bytes:
        """A file of the bundle, as export wrote it."""
        path = self.path(name)
        if name not in self.checksums:
            raise self.damaged(f"it has no checksum for {name}")
        try:
            content = _content(path)
        except OSError as error:
            raise EdgeclfError(f"Cannot read {path}: {error.strerror}. Copy the whole bundle.") from None
        if checksum(content) != self.checksums[name]:
            raise EdgeclfError(f"{path} does not match its checksum: it was damaged or changed after export.")
        return content

    def vocabulary(self) -> dict[str, int]:
        # Kept, so that a pickled bundle has its words on a machine without the folder.
        self._vocabulary_file = self._vocabulary_file or self.read(VOCABULARY)
        try:
            words: dict[str, int] = json.loads(self._vocabulary_file)
            if not 0 <= min(words.values(), default=0) <= max(words.values(), default=0) < self.id_count:
                raise ValueError("it has ids that the model lacks")
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise EdgeclfError(f"{self.folder / VOCABULARY} is damaged: {error}.") from None
        return words

    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.text, self.vocabulary())

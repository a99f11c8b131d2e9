"""Reading a bundle folder. The format is specified in docs/bundle.md."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any, TypeVar

from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import TextSpec, Tokenizer

FORMAT = "edgeclf-bundle"
FORMAT_VERSION = 3
MANIFEST = "manifest.json"
VOCABULARY = "vocabulary.json"
SELF_CHECK = "selfcheck.json"
BAG = "baseline/bag.json"
PENDING_FILES = ".edgeclf-pending/new"  # those that a killed export had yet to move into place

_INSIDE = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")  # a path that stays in its folder
_Value = TypeVar("_Value")


def model_file(format: str, *, baseline: bool = False) -> str:
    return f"baseline/model.{format}" if baseline else f"model.{format}"


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def settings_checksum(manifest: dict[str, Any]) -> str:
    """Return the checksum of the manifest's own entries that decide an answer."""
    return checksum(json.dumps([manifest["labels"], manifest["text"]], sort_keys=True).encode())


def _content(path: Path) -> bytes:
    if path.exists() and not path.is_file():  # a pipe or a device would never end
        raise OSError(0, "Not a plain file")
    return path.read_bytes()


class Bundle:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self._vocabulary_file = b""
        path = self.path(MANIFEST)
        try:
            self.manifest: dict[str, Any] = json.loads(_content(path))
            if self.manifest["format"] != FORMAT:
                raise ValueError(f"its format is not {FORMAT}")
            if (version := self.manifest["format_version"]) > FORMAT_VERSION:
                raise EdgeclfError(
                    f"{self.folder} has bundle format {version}, and this edgeclf reads up to "
                    f"{FORMAT_VERSION}. Upgrade edgeclf."
                )
            self.labels: list[str] = self.manifest["labels"]
            self.formats: list[str] = self.manifest["backends"]
            self.id_count: int = self.manifest["id_count"]
            self.checksums: dict[str, str] = dict(self.manifest["checksums"])
            self.text = TextSpec.from_manifest(self.manifest["text"])
            self._check_settings()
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
            raise EdgeclfError(f"{path} is damaged or not an edgeclf manifest: {error!r}") from None

    def _check_settings(self) -> None:
        text, labels = self.text, self.labels
        ids = (text.start_id or 0, text.unknown_id or 0)
        sound = {
            "labels": isinstance(labels, list) and len(set(map(str.__str__, labels))) == len(labels) > 1,
            "backends": self.formats and set(self.formats) <= set(FORMATS),
            "id_count": type(self.id_count) is int,
            "checksums": all(map(_INSIDE.fullmatch, self.checksums)),
            "text": text.is_sound and all(type(each) is int and 0 <= each < self.id_count for each in ids),
        }
        if wrong := [key for key, holds in sound.items() if not holds]:
            raise ValueError(f"wrong {wrong[0]}")

    def path(self, name: str) -> Path:
        pending = self.folder / PENDING_FILES / name
        return pending if os.path.isfile(pending) else self.folder / name  # noqa: PTH113 - it never raises

    def entry(self, kind: type[_Value], *keys: str) -> _Value:
        """Return an entry of the manifest that classifying does not need, and loading has not checked."""
        value: Any = self.manifest
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if not isinstance(value, kind):
            raise EdgeclfError(f"{self.folder / MANIFEST} is damaged: {'.'.join(keys)} is missing or wrong.")
        return value

    def read(self, name: str) -> bytes:
        """A file of the bundle, as export wrote it."""
        path = self.path(name)
        if name not in self.checksums:
            raise EdgeclfError(f"{self.folder / MANIFEST} is damaged: it has no checksum for {name}.")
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

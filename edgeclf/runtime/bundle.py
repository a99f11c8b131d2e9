"""Reading a bundle folder. The format is specified in docs/bundle.md."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import TextSpec, Tokenizer

FORMAT = "edgeclf-bundle"
FORMAT_VERSION = 2
MANIFEST = "manifest.json"
VOCABULARY = "vocabulary.json"
SELF_CHECK = "selfcheck.json"
BAG = "baseline/bag.json"


def model_file(format: str, *, baseline: bool = False) -> str:
    return f"baseline/model.{format}" if baseline else f"model.{format}"


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Bundle:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        path = self.folder / MANIFEST
        try:
            self.manifest: dict[str, Any] = json.loads(path.read_bytes())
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
        except OSError as error:
            raise EdgeclfError(f"{self.folder} is not a bundle: {MANIFEST}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise EdgeclfError(f"{path} is damaged or not an edgeclf manifest: {error!r}") from None

    def read(self, name: str) -> bytes:
        """A file of the bundle, as export wrote it."""
        path = self.folder / name
        try:
            content = path.read_bytes()
        except OSError as error:
            raise EdgeclfError(f"Cannot read {path}: {error.strerror}.") from None
        if checksum(content) != self.checksums.get(name):
            raise EdgeclfError(f"{path} does not match its checksum: it was damaged or changed after export.")
        return content

    def vocabulary(self) -> dict[str, int]:
        words: dict[str, int] = json.loads(self.read(VOCABULARY))
        return words

    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.text, self.vocabulary())

"""What a .keras file holds, read without running any of it."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeclf.runtime.errors import EdgeclfError, brief

Config = dict[str, Any]


@dataclass(frozen=True)
class Archive:
    path: Path
    config: Config
    version: tuple[int, ...]  # of the Keras that saved it
    vocabularies: list[bytes]

    def objects(self) -> Iterator[Config]:
        """Every serialized object: the model, its layers, and what they hold."""
        pending: list[Any] = [self.config]
        while pending:
            value = pending.pop()
            if isinstance(value, dict):
                if "class_name" in value and isinstance(value.get("config"), dict):
                    yield value
                value = [inner for key, inner in value.items() if key != "compile_config"]
            if isinstance(value, list):
                pending += reversed(value)

    def layers(self, class_name: str) -> list[Config]:
        """The settings of the layers of one class. Changes to them reach `config`."""
        return [each["config"] for each in self.objects() if each["class_name"] == class_name]

    @property
    def loss(self) -> str:
        """The name of the training loss, in lower case; empty if it is not recorded."""
        loss = (self.config.get("compile_config") or {}).get("loss")
        if isinstance(loss, dict):
            loss = loss.get("config") if loss.get("class_name") == "function" else loss.get("class_name")
        return loss.replace("_", "").lower() if isinstance(loss, str) else ""


def _without_training_settings(settings: Config) -> Config:
    """They change no score, and may name classes that are custom, or that Keras has since renamed."""
    unused = ("_initializer", "_regularizer", "_constraint")
    return {key: value for key, value in settings.items() if not key.endswith(unused)}


def read_archive(path: Path) -> Archive:
    try:
        with zipfile.ZipFile(path) as file:
            saved_by = json.loads(file.read("metadata.json"))["keras_version"]
            version = tuple(map(int, saved_by.split(".")[:2]))
            config = dict(json.loads(file.read("config.json"), object_hook=_without_training_settings))
            vocabularies = [file.read(name) for name in file.namelist() if name.endswith("vocabulary.txt")]
    except OSError as error:
        raise EdgeclfError(f"Cannot read the model {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError) as error:
        raise EdgeclfError(
            f"{path} is damaged or not a .keras file ({brief(error)}). "
            'Save the model in Keras 3 with model.save("model.keras").'
        ) from None
    if version < (3,):
        raise EdgeclfError(f"{path} was saved by Keras {saved_by}. edgeclf reads the files of Keras 3.")
    return Archive(path, config, version, vocabularies)

"""text.json, in which `edgeclf train` records everything about a model that its .keras file lacks."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edgeclf.importers.bag import Bag
from edgeclf.importers.source import checksum_and_size
from edgeclf.importers.words import Words
from edgeclf.runtime.tokenizer import TextSpec

TEXT_FILE = "text.json"
_FORMAT, _VERSION = "edgeclf-text", 1


def write_text_file(words: Words, model: Path, validation: str) -> None:
    """Beside the model. The path `validation` starts there."""
    record = {
        "format": _FORMAT,
        "format_version": _VERSION,
        "model_checksum": checksum_and_size(model, None)[0],
        "validation": validation,
        "labels": words.labels,
        "text": words.spec.to_manifest()[0],
        "bag": words.bag and asdict(words.bag),
        "vocabulary": words.vocabulary,
    }
    model.with_name(TEXT_FILE).write_text(json.dumps(record) + "\n")


def is_text_file(content: Any) -> bool:
    return isinstance(content, dict) and content.get("format") == _FORMAT


def from_text_file(content: dict[str, Any]) -> Words:
    if content["format_version"] > _VERSION:
        raise ValueError("a later edgeclf wrote it")
    spec, bag = TextSpec.from_manifest(content["text"]), content["bag"] and Bag(**content["bag"])
    labels = list(map(str, content["labels"]))
    return Words(spec, content["vocabulary"], bag, 1, fixes_sides=True, length=spec.length, labels=labels)


def files_of_training(model: Path) -> tuple[Path, Path] | None:
    """The text settings and the validation split, if `train` wrote this very model."""
    file = model.parent / TEXT_FILE
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        content = json.loads(file.read_bytes())
        if is_text_file(content) and content["model_checksum"] == checksum_and_size(model, None)[0]:
            return file, model.parent / content["validation"]
    return None

"""text.json, in which `edgeclf train` records everything about a model that its .keras file lacks."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from edgeclf.importers.bag import Bag
from edgeclf.importers.source import checksum_and_size
from edgeclf.importers.words import Words
from edgeclf.runtime.tokenizer import TextSpec

TEXT_FILE, RECORD = "text.json", "training.json"
_FORMAT, _VERSION = "edgeclf-text", 1
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def text_file_content(words: Words, model: Path, validation: str, training_digest: str) -> bytes:
    """The file goes beside the model, and the path `validation` starts there."""
    record = {
        "format": _FORMAT,
        "format_version": _VERSION,
        "model_checksum": checksum_and_size(model, None)[0],
        "validation": validation,
        "training_digest": training_digest,
        "labels": words.labels,
        "text": words.spec.to_manifest()[0],
        "bag": words.bag and asdict(words.bag),
        "vocabulary": words.vocabulary,
    }
    return json.dumps(record).encode() + b"\n"


def is_text_file(content: Any) -> bool:
    return isinstance(content, dict) and content.get("format") == _FORMAT


def from_text_file(content: dict[str, Any]) -> Words:
    if content["format_version"] > _VERSION:
        raise ValueError("a later edgeclf wrote it")
    spec, bag = TextSpec.from_manifest(content["text"]), content["bag"] and Bag(**content["bag"])
    if not spec.is_sound:
        raise ValueError("its text settings are damaged")
    labels = list(map(str, content["labels"]))
    return Words(spec, content["vocabulary"], bag, 1, fixes_sides=True, length=spec.length, labels=labels)


@dataclass(frozen=True)
class TrainingRun:
    """What a text.json says about the run of `train` that wrote it."""

    text_file: Path
    model_checksum: str
    validation: Path
    training_digest: str | None  # None before version 0.4

    def wrote(self, model: Path) -> bool:
        with suppress(OSError):
            return self.model_checksum == checksum_and_size(model, None)[0]
        return False

    @property
    def training_split(self) -> Path:
        return self.validation.with_stem("train")

    @property
    def splits_were_redrawn(self) -> bool:
        """Whether a later run, of other architectures, has replaced the splits and left this model."""
        with suppress(*_UNREADABLE):
            latest = json.loads(self.validation.with_name(RECORD).read_bytes())
            return bool(latest.get("training_digest") != self.training_digest)
        return False


def read_training_run(file: Path) -> TrainingRun | None:
    """Return None if `file` is not a text.json of `train`."""
    with suppress(*_UNREADABLE):
        if (
            file.is_file()
            and file.suffix == ".json"
            and is_text_file(content := json.loads(file.read_bytes()))
        ):
            validation = file.parent / content["validation"]
            return TrainingRun(file, content["model_checksum"], validation, content.get("training_digest"))
    return None


def run_that_wrote(model: Path) -> TrainingRun | None:
    run = read_training_run(model.parent / TEXT_FILE)
    return run if run and run.wrote(model) else None

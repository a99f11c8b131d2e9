"""text.json, in which `edgeclf train` records everything about a model that its .keras file lacks."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgeclf.importers.bag import Bag
from edgeclf.importers.models.source import checksum_and_size
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.importers.tokenizers.training_run import TEXT_FORMAT, TrainingRun
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import TextSpec

_VERSION = 2


def text_file_content(words: ImportedTokenizer, model: Path, **run: object) -> bytes:
    """Return the content of text.json, which is saved next to the model. `run` has TrainingRun's fields."""
    record = {
        "format": TEXT_FORMAT,
        "format_version": _VERSION,
        "model_checksum": checksum_and_size(model, None)[0],
        **run,
        "labels": words.labels,
        "text": words.spec.to_manifest()[0],
        "bag": words.bag and words.bag.as_json(),
        "vocabulary": words.vocabulary,
    }
    return json.dumps(record).encode() + b"\n"


def from_text_file(file: Path, content: dict[str, Any]) -> ImportedTokenizer:
    """Return the tokenizer that a parsed text.json describes."""
    if content["format_version"] > _VERSION:
        raise EdgeclfError(f"{file} was written by a newer version of edgeclf. Upgrade edgeclf.")
    spec, bag = TextSpec.from_manifest(content["text"]), content["bag"] and Bag(**content["bag"])
    if not spec.is_valid:
        raise ValueError("its text settings are damaged")
    labels, run = list(map(str, content["labels"])), TrainingRun.of(file, content)
    words = ImportedTokenizer(spec, content["vocabulary"], bag, first_id=1, has_known_sides=True)
    return replace(words, length=spec.length, labels=labels, training_run=run)

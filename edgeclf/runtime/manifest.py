"""The entries of manifest.json that a device needs. docs/bundle.md specifies the whole file."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.tokenizer import TextSpec

FORMAT = "edgeclf-bundle"
FORMAT_VERSION = 3
_INSIDE = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")  # a path that stays in its folder


class QuantizationMode(str, Enum):
    """The values of `--quantize`, from the fewest bits to the most."""

    INT8_FULL = "int8-full"  # integer weights and activations
    INT8 = "int8"  # integer weights, and integer arithmetic where that is faster
    FP16 = "fp16"
    NONE = "none"

    def __str__(self) -> str:
        return self.value

    @property
    def label(self) -> str:
        return "float32" if self is QuantizationMode.NONE else self.value

    @property
    def is_integer(self) -> bool:
        return self in (QuantizationMode.INT8_FULL, QuantizationMode.INT8)

    @property
    def with_more_bits(self) -> "QuantizationMode":
        modes = list(QuantizationMode)
        return modes[modes.index(self) + 1]


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Manifest:
    format_version: int
    labels: list[str]
    text: TextSpec
    id_count: int
    backends: list[str]  # the formats present, the faster first
    checksums: dict[str, str]
    quantize: QuantizationMode | None  # None if the entry is damaged, which need not stop a classifier
    settings_checksum: str | None = None  # as stored; bundles from before version 0.4 have none
    unparsed: object = field(default=None, repr=False)  # the whole file, for `reports.export_record`

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Manifest":
        """Raise ValueError, KeyError or TypeError if an entry that decides the answers is damaged."""
        labels, backends, id_count = record["labels"], record["backends"], record["id_count"]
        text, checksums = TextSpec.from_manifest(record["text"]), dict(record["checksums"])
        ids = (text.start_id or 0, text.unknown_id or 0)
        valid = {
            "labels": isinstance(labels, list) and len(set(map(str.__str__, labels))) == len(labels) > 1,
            "backends": backends and set(backends) <= set(FORMATS),
            "id_count": type(id_count) is int,
            "checksums": all(map(_INSIDE.fullmatch, checksums)),
            "text": text.is_valid and all(type(each) is int and 0 <= each < id_count for each in ids),
        }
        if wrong := [key for key, holds in valid.items() if not holds]:
            raise ValueError(f"wrong {wrong[0]}")
        mode = next((each for each in QuantizationMode if each == record.get("quantize")), None)
        stored = record.get("settings_checksum")
        return cls(
            record["format_version"], labels, text, id_count, backends, checksums, mode, stored, record
        )

    def as_json(self) -> dict[str, Any]:
        entries = {"format": FORMAT, **vars(self), "text": self.text.to_manifest()[0]}
        del entries["unparsed"]
        return entries | {"settings_checksum": self.current_settings_checksum}

    @property
    def current_settings_checksum(self) -> str:
        """The checksum of the entries that decide an answer, and that no file's checksum covers."""
        return checksum(json.dumps([self.labels, self.text.to_manifest()[0]], sort_keys=True).encode())

"""The entries of manifest.json that a device needs. docs/bundle.md specifies the whole file."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.c_source import C_NAME
from edgeclf.runtime.decision import DecisionRule
from edgeclf.runtime.text_spec import TextSpec

FORMAT = "edgeclf-bundle"
FORMAT_VERSION = 6
_SAFE_PATH = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")  # a relative path that cannot leave its folder


class QuantizationMode(StrEnum):
    """The values of `--quantize`, from the fewest bits to the most."""

    INT8_FULL = "int8-full"  # integer weights and activations
    INT8 = "int8"  # integer weights, and integer arithmetic where that is faster
    FP16 = "fp16"
    NONE = "none"

    @property
    def label(self) -> str:
        """The name to show for this precision."""
        return "float32" if self is QuantizationMode.NONE else self.value

    @property
    def is_integer(self) -> bool:
        return self in (QuantizationMode.INT8_FULL, QuantizationMode.INT8)

    @property
    def with_more_bits(self) -> "QuantizationMode":
        """The mode with the next higher precision."""
        modes = list(QuantizationMode)
        return modes[modes.index(self) + 1]


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Manifest:
    """The parsed entries of manifest.json that are needed to run the bundle."""

    format_version: int
    labels: list[str]
    text: TextSpec
    id_count: int
    backends: list[str]  # the formats in the bundle other than C, fastest first
    checksums: dict[str, str]
    quantize: QuantizationMode | None  # None if the entry is damaged; a classifier can run without it
    settings_checksum: str | None = None  # as stored; bundles from before version 0.4 have none
    c_name: str | None = None  # the name of the C files, if the bundle has them
    rule: DecisionRule = field(default_factory=DecisionRule)
    unparsed: object = field(default=None, repr=False)  # the whole file, for `reports.export_record`

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Manifest":
        """Parse manifest.json. Raise ValueError, KeyError or TypeError if a required entry is damaged."""
        labels, backends, id_count = record["labels"], record["backends"], record["id_count"]
        text, checksums = TextSpec.from_manifest(record["text"]), dict(record["checksums"])
        ids = (text.start_id or 0, text.unknown_id or 0)
        c_name, rule = record.get("c_name"), DecisionRule.from_manifest(record)
        valid = {
            "labels": isinstance(labels, list) and len(set(map(str.__str__, labels))) == len(labels),
            "labels or thresholds": rule.fits(len(labels)),
            "c_name": c_name is None or C_NAME.fullmatch(c_name),
            "backends": (backends or c_name) and set(backends) <= set(FORMATS),
            "id_count": type(id_count) is int,
            "checksums": all(map(_SAFE_PATH.fullmatch, checksums)),
            "text": text.is_valid and all(type(each) is int and 0 <= each < id_count for each in ids),
        }
        if wrong := [key for key, holds in valid.items() if not holds]:
            raise ValueError(f"invalid {wrong[0]}")
        mode = next((each for each in QuantizationMode if each == record.get("quantize")), None)
        stored = record.get("settings_checksum")
        version = record["format_version"]
        return cls(version, labels, text, id_count, backends, checksums, mode, stored, c_name, rule, record)

    def as_json(self) -> dict[str, Any]:
        entries = {"format": FORMAT, **vars(self), "text": self.text.to_manifest()[0]}
        del entries["unparsed"], entries["rule"]
        if self.c_name is None:
            del entries["c_name"]
        return entries | self.rule.to_manifest() | {"settings_checksum": self.current_settings_checksum}

    @property
    def current_settings_checksum(self) -> str:
        """The checksum of the settings that affect predictions but are in no other file."""
        settings = [self.labels, self.text.to_manifest()[0], *self.rule.to_manifest().values()]
        return checksum(json.dumps(settings, sort_keys=True).encode())

"""Converts reports to JSON values."""

from dataclasses import asdict
from typing import Any


def asdict_without(report: Any, *omitted: str) -> dict[str, Any]:
    """Convert a dataclass to a dict, leaving out the fields with these names at every depth."""
    return asdict(report, dict_factory=lambda pairs: {key: each for key, each in pairs if key not in omitted})

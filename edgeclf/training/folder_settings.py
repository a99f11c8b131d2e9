"""Writes the edgeclf.toml of a training folder. The user may edit it, and a later run keeps those edits."""

import re

_TEMPLATE = """# Written by edgeclf {command}

[export]
model = "{model}model.keras"
tokenizer = "{model}text.json"
data = "{splits}validation{suffix}"
out = "bundle"

[bench]
bundles = ["bundle"]
data = "{splits}test{suffix}"
"""


def new_settings(command: str, suffix: str, model: str = "", splits: str = "") -> bytes:
    """Return a new settings file. `model` and `splits` are the relative folders that hold those files."""
    return _TEMPLATE.format(command=command, model=model, splits=splits, suffix=suffix).encode()


def written_by(settings: bytes, command: str) -> bool:
    """Return whether a settings file has the header that `command` writes."""
    return f"# Written by edgeclf {command}".encode() in settings


def updated_settings(
    settings: bytes, earlier_best: str, suffix: str, model: str = "", splits: str = ""
) -> bytes:
    """Point the paths that the earlier run wrote at this run's files, and change nothing else."""
    changes = {
        rf"(?:{re.escape(earlier_best)}/)?(model\.keras|text\.json)": rf"{model}\2",
        rf"{re.escape(splits)}(validation|test)\.(?:jsonl|npz)": rf"{splits}\2{suffix}",
    }
    for path, replacement in changes.items():
        settings = re.sub(rf"""(["']){path}\1""".encode(), rf"\g<1>{replacement}\g<1>".encode(), settings)
    return settings

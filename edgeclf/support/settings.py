"""The settings file, edgeclf.toml. It has one table per command, whose keys are that command's flags."""

import os
from pathlib import Path
from typing import Any

from edgeclf.runtime.errors import EdgeclfError

DEFAULT_FILE = Path("edgeclf.toml")
# The settings whose values are always paths.
_MODEL_KEYS = {"model", "path", "weights", "tokenizer", "bundle", "bundles"}
_PATH_KEYS = _MODEL_KEYS | {"data", "word_list", "test", "input", "out", "json", "html"}


def read_toml(file: Path) -> dict[str, Any]:
    import tomllib  # imported late, so that `predict` starts fast

    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise EdgeclfError(f"Cannot read {file}: {error.strerror}.") from None
    except ValueError as error:
        raise EdgeclfError(f"{file} is not valid TOML: {error}.") from None
    except RecursionError:
        raise EdgeclfError(f"{file} is nested too deeply to be a settings file. Flatten its lists.") from None


def read_settings(file: Path, command: str) -> dict[str, Any]:
    """Return one command's settings, with underscores in the keys and paths resolved against the file."""
    tables = read_toml(file)
    if loose := [key for key, table in tables.items() if not isinstance(table, dict)]:
        raise EdgeclfError(f"{file}: {loose[0]} is outside any table. Move it under one such as [{command}].")

    def located(value: Any) -> Any:
        if isinstance(value, list):
            return [each if isinstance(each, list) else located(each) for each in value]
        if not isinstance(value, str) or value == "-":
            return value
        return file.parent / os.path.expanduser(value)  # noqa: PTH111 - Path.expanduser raises for unknown users

    settings = {key.replace("-", "_"): value for key, value in tables.get(command, {}).items()}
    settings = {key: located(value) if key in _PATH_KEYS else value for key, value in settings.items()}
    if isinstance(labels := settings.get("labels"), str) and os.path.isfile(located(labels)):  # noqa: PTH113
        settings["labels"] = located(labels)
    if isinstance(rules := settings.get("cleaning"), dict):
        settings["cleaning"] = {
            key: located(value) if key.startswith("stop") and isinstance(value, str) else value
            for key, value in rules.items()
        }
    if devices := settings.get("device"):
        found = [str(located(each)) if str(each).endswith(".toml") else each for each in _as_list(devices)]
        settings["device"] = found if isinstance(devices, list) else found[0]
    if references := settings.get("custom_objects"):
        found = [str(located(each)) if ".py:" in str(each) else each for each in _as_list(references)]
        settings["custom_objects"] = found
    if ".py:" in str(settings.get("preprocess")):
        settings["preprocess"] = located(settings["preprocess"])
    return settings


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]

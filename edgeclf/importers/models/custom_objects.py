"""The user's own layers and functions, named as MODULE:NAME."""

import importlib
import runpy
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgeclf.importers.options import CustomObjects
from edgeclf.runtime.errors import EdgeclfError, root_cause
from edgeclf.support.attributes import replaced_attribute


def resolve(custom: CustomObjects, framework: Any) -> dict[str, Any]:
    """By every name that a file may use for them, with those that their modules have registered."""
    found: dict[str, Any] = {}
    if isinstance(custom, Mapping):
        found |= custom
    else:
        for reference in custom:
            found |= _imported(reference)
    registered = framework.utils.get_custom_objects()
    by_short_name = {name.rpartition(">")[2]: value for name, value in registered.items()}
    return {**by_short_name, **registered, **found}


def _imported(reference: str) -> dict[str, Any]:
    source, _, name = reference.rpartition(":")
    if not source or not name:
        raise EdgeclfError(f"--custom-objects takes MODULE:NAME or FILE.py:NAME, not {reference!r}.")
    is_file = source.endswith(".py")
    try:
        with replaced_attribute(
            sys, "path", [*sys.path, str(Path(source).parent if is_file else Path.cwd())]
        ):
            names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    except Exception as error:
        raise EdgeclfError(f"--custom-objects cannot import {source}: {root_cause(error)}") from None
    if name not in names:
        raise EdgeclfError(f"--custom-objects: {source} defines no {name!r}.")
    return dict(names[name]) if isinstance(names[name], Mapping) else {name: names[name]}

"""The user's own layers and functions, named as MODULE:NAME."""

import importlib
import runpy
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgeclf.importers.options import CustomObjects
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.attributes import replaced_attribute
from edgeclf.support.errors import reported_as


def resolve(custom: CustomObjects, framework: Any) -> dict[str, Any]:
    """Return the given and the registered custom objects, under every name that a model file may use."""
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
    """Import MODULE:NAME or FILE.py:NAME, where NAME is one object or a dict of them."""
    source, _, name = reference.rpartition(":")
    if not source or not name:
        raise EdgeclfError(f"--custom-objects needs MODULE:NAME or FILE.py:NAME, not {reference!r}.")
    is_file = source.endswith(".py")
    import_path = [*sys.path, str(Path(source).parent if is_file else Path.cwd())]
    problem, fix = f"--custom-objects cannot import {source}", "Check that it runs in this Python."
    with reported_as(problem, fix), replaced_attribute(sys, "path", import_path):
        names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    if name not in names:
        raise EdgeclfError(f"{source} does not define {name!r}. Correct the name in --custom-objects.")
    return dict(names[name]) if isinstance(names[name], Mapping) else {name: names[name]}

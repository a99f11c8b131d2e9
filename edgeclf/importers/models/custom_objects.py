"""The user's own layers and functions, named as MODULE:NAME."""

import inspect
from collections.abc import Mapping
from typing import Any

from edgeclf.importers.models.description import ModelDescription
from edgeclf.importers.options import CustomObjects
from edgeclf.importers.user_code import import_object

_SAVED_FOR_EVERY_LAYER = {"name", "trainable", "dtype"}


def resolve(custom: CustomObjects, framework: Any) -> dict[str, Any]:
    """Return the given and the registered custom objects, under every name that a model file may use."""
    found: dict[str, Any] = {}
    if isinstance(custom, Mapping):
        found |= custom
    else:
        for reference in custom:
            value = import_object(reference, "--custom-objects")
            found |= dict(value) if isinstance(value, Mapping) else {reference.rpartition(":")[2]: value}
    registered = framework.utils.get_custom_objects()
    by_short_name = {name.rpartition(">")[2]: value for name, value in registered.items()}
    return {**by_short_name, **registered, **found}


def drop_unaccepted_settings(saved: ModelDescription, custom: Mapping[str, Any]) -> None:
    """Remove what Keras saves for every layer from those whose `__init__` lacks `**kwargs` to accept it."""
    for entry in saved.objects():
        kind, settings = custom.get(str(entry["class_name"])), entry.get("config")
        if isinstance(kind, type) and isinstance(settings, dict):
            accepted = inspect.getfullargspec(inspect.unwrap(kind.__init__))  # type: ignore[misc]
            for name in (
                () if accepted.varkw else _SAVED_FOR_EVERY_LAYER - {*accepted.args, *accepted.kwonlyargs}
            ):
                settings.pop(name, None)

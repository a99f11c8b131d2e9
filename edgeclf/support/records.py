"""Conversion of parsed JSON to dataclasses. It runs on devices, so it uses only the standard library."""

from dataclasses import fields, is_dataclass
from enum import Enum
from types import NoneType
from typing import Any, Literal, get_args, get_origin


def from_json(kind: Any, value: Any) -> Any:
    """Return `value` as the type `kind`. Keys that a dataclass lacks are ignored.

    Raises TypeError, ValueError or AttributeError if the value does not match the type.
    """
    origin, arguments = get_origin(kind), get_args(kind)
    if NoneType in arguments:
        return None if value is None else from_json(arguments[0], value)
    if isinstance(kind, type) and is_dataclass(kind):
        types = {each.name: each.type for each in fields(kind)}
        return kind(**{key: from_json(types[key], each) for key, each in value.items() if key in types})
    if origin is dict:
        return {key: from_json(arguments[1], each) for key, each in value.items()}
    if origin in (list, tuple):
        return origin(from_json(arguments[0], each) for each in value)
    if origin is not Literal and issubclass(kind, Enum):
        return kind(value)
    if value in arguments if origin is Literal else isinstance(value, int | float if kind is float else kind):
        return value
    raise TypeError(f"it has the unexpected value {value!r:.40}")

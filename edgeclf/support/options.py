"""The base of every command's options. Each field is both a Python argument and a command-line flag."""

import os
from dataclasses import Field, dataclass, field, fields
from enum import Enum
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from edgeclf.runtime.errors import EdgeclfError, check_choice

ENCODING_HELP = "The file's text encoding. Default: UTF-8."


@dataclass(frozen=True)
class Flag:
    """The command-line form of an options field."""

    group: str  # its heading in --help
    help: str
    metavar: str = ""  # if empty, it is derived from the field's type
    bounds: tuple[int, int] | None = None  # the minimum and maximum, inclusive
    many: Literal["repeated", "commas"] | None = None  # how the command line gives several values
    positional: bool = False
    advanced: bool = False  # its group comes last in --help


@dataclass(frozen=True)
class FlagGroup:
    """A heading in --help. Calling it declares a flag under that heading."""

    title: str
    advanced: bool = False

    def __call__(self, default: Any, help: str, metavar: str = "", **settings: Any) -> Any:
        """Return a dataclass field that is also a flag of this group."""
        flag = Flag(self.title, help, metavar, advanced=self.advanced, **settings)
        return field(default=default, metadata={"flag": flag})


def flag_name(field_name: str) -> str:
    return f"--{field_name.replace('_', '-')}"


def value_types(annotation: Any) -> list[Any]:
    """Return the plain types in an annotation, in order: `Sequence[str] | None` gives str and NoneType."""
    if get_origin(annotation) in (None, Literal):
        return [annotation]
    return [kind for argument in get_args(annotation) for kind in value_types(argument)]


def choices_of(option: Field[Any]) -> list[Any]:
    """Return the values that a Literal or Enum field allows. The list is empty for any other field."""
    kind = value_types(option.type)[0]
    return list(kind if isinstance(kind, type) and issubclass(kind, Enum) else get_args(kind))


@dataclass(frozen=True, kw_only=True)
class Options:
    """A command's options, which are validated on creation.

    Strings are converted to the field's path or enum type, and a single value to a list where the field
    accepts several.
    """

    def __post_init__(self) -> None:
        for option in fields(self):
            value, flag = getattr(self, option.name), option.metadata.get("flag")
            if value is None or flag is None:
                continue
            if choices := choices_of(option):
                check_choice(flag_name(option.name), value, choices)
                value = choices[choices.index(value)]
            elif isinstance(value, str | os.PathLike):
                kinds = value_types(option.type)
                value = Path(value) if Path in kinds else value
                value = [value] if flag.many and isinstance(value, kinds[0]) else value
            elif flag.bounds and not flag.bounds[0] <= value <= flag.bounds[1]:
                low, high = flag.bounds
                raise EdgeclfError(f"{flag_name(option.name)} must be from {low} to {high:,}, not {value}.")
            object.__setattr__(self, option.name, value)

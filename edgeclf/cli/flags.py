"""Flags that several commands share, and the settings file behind all of them."""

import csv
from pathlib import Path
from typing import Annotated, Any

import typer

from edgeclf.labels import joined
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.settings import DEFAULT_FILE, read_settings


def _apply_settings(context: typer.Context, named: Path | None) -> None:
    if named is None and not DEFAULT_FILE.exists():
        return
    file, command = named or DEFAULT_FILE, str(context.command.name)
    settings = read_settings(file, command)
    if named is None:
        # A folder that came with a stranger's model must not be able to vouch for it.
        settings.pop("trust_code", None)
        settings.pop("custom_objects", None)
    if command == "export" and "cleaning" in settings:
        context.meta["cleaning"] = settings.pop("cleaning")  # the one setting that is no flag
    parameters = {str(parameter.name): parameter for parameter in context.command.params}
    context.default_map = {}
    for key, value in settings.items():
        if key not in parameters or key == "config":
            raise EdgeclfError(
                f"{file}: [{command}] has no setting {key!r}. It takes the flags of that command."
            )
        values = value if isinstance(value, list) else [value]
        if parameters[key].multiple or parameters[key].nargs == -1:
            context.default_map[key] = list(map(str, values))
        else:
            context.default_map[key] = joined(values) if isinstance(value, list) else str(value)


def split_list(text: str) -> list[str]:
    """At commas. An item that holds one goes in double quotes."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), [])]


def option(help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar)


Config = Annotated[
    Path | None,
    typer.Option(
        help=f"Settings file, instead of ./{DEFAULT_FILE}. Flags win.",
        metavar="FILE",
        is_eager=True,
        callback=_apply_settings,
    ),
]
DataFile = Annotated[
    Path | None, option("Texts that the model was not trained on: a table, JSON, a folder, or ids.", "FILE")
]
TextColumn = Annotated[str | None, option("The data's column of texts, by name or number.", "NAME")]
LabelColumn = Annotated[str | None, option("The data's column of labels, by name or number.", "NAME")]
Encoding = Annotated[str | None, option("The file's encoding, if it is not UTF-8.", "NAME")]
TrustCode = Annotated[
    bool, option("Run the code that the model file holds, as in Lambda layers.", None, "--trust-code")
]
Weights = Annotated[Path | None, option("The weights, for a model that is JSON.", "FILE")]
CustomObjects = Annotated[
    list[str] | None, option("A custom layer or function, or a dict of them. May be repeated.", "MODULE:NAME")
]

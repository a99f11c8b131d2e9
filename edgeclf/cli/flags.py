"""Flags that several commands share."""

import csv
from pathlib import Path
from typing import Annotated, Any

import typer

from edgeclf.cli.settings_file import apply_settings
from edgeclf.settings import DEFAULT_FILE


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
        callback=apply_settings,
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

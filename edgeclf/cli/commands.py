"""Builds a click command from a function that takes one dataclass of options."""

import csv
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from pathlib import Path
from typing import Any

import click

from edgeclf.cli.settings_file import apply_settings, select_export_settings
from edgeclf.support.options import choices_of, flag_name, value_types
from edgeclf.support.settings import DEFAULT_FILE

INTERRUPTED = 130  # the exit status after Ctrl-C

_METAVARS = {int: "N", Path: "FILE", str: "NAME"}
_GENERAL_HELP = [
    ("--config FILE", f"Read settings from this file instead of ./{DEFAULT_FILE}. Flags override them."),
    ("--help", "Show this help and exit."),
]


def _parameter(option: Field[Any]) -> click.Parameter:
    """Return the click argument or option for a field of an options class."""
    flag, kind = option.metadata["flag"], value_types(option.type)[0]
    name, repeated = flag_name(option.name), flag.many == "repeated"
    if flag.positional:
        required = option.default is MISSING
        return click.Argument([option.name], type=kind, nargs=-1 if repeated else 1, required=required)
    if kind is bool:  # a switch whose default depends on other settings also has a --no- form
        declaration = f"{name}/--no-{name[2:]}" if option.default is None else name
        return click.Option([declaration], is_flag=True, default=None)
    return click.Option([name], type=kind if kind in (int, float, Path) else str, multiple=repeated)


def _help_row(option: Field[Any], parameter: click.Parameter) -> tuple[str, str]:
    """Return the two columns of an option's line in --help."""
    flag, default = option.metadata["flag"], option.default
    metavar = flag.metavar or "|".join(choices_of(option)) or _METAVARS.get(value_types(option.type)[0], "")
    usage = f"{' / '.join(parameter.opts + parameter.secondary_opts)} {metavar}"
    text = flag.help + " May be repeated." * (flag.many == "repeated" and not flag.positional)
    if not any(default is each for each in (MISSING, None, False)) and default != ():
        text += f" Default: {','.join(map(str, default)) if isinstance(default, tuple) else default}."
    return option.name.upper() if flag.positional else usage, text


def _help_order(option: Field[Any]) -> int:
    """Put the groups of the arguments and the data first, and those that few users need last."""
    flag = option.metadata["flag"]
    return -2 if flag.positional else -1 if option.name == "data" else int(flag.advanced)


def _from_commas(text: str, option: Field[Any]) -> Path | list[str]:
    """Split a comma-separated value as CSV. If the flag also accepts a file and one exists, return that."""
    if Path in value_types(option.type) and os.path.isfile(text):  # noqa: PTH113 - is_file rejects long names
        return Path(text)
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), [])]


def build_command(name: str, run: Callable[[Any], None]) -> click.Command:
    """Return a click command whose flags are the fields of the dataclass that `run` accepts."""
    options_class = run.__annotations__["options"]
    flags = {each: _parameter(each) for each in fields(options_class) if "flag" in each.metadata}

    class Command(click.Command):
        def format_arguments(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
            """Print nothing, because `format_options` lists the arguments in their groups."""

        def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
            groups = defaultdict(list)
            for option in sorted(flags, key=_help_order):
                groups[option.metadata["flag"].group].append(_help_row(option, flags[option]))
            groups["General"] = _GENERAL_HELP
            for title, rows in groups.items():
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=28)

    def call(**values: Any) -> None:
        given = {key: each for key, each in values.items() if each not in (None, ())}
        if name == "export":
            given = select_export_settings(given)
        for option in flags:
            if option.metadata["flag"].many == "commas" and option.name in given:
                given[option.name] = _from_commas(given[option.name], option)
        try:
            run(options_class(**given))
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)

    config = click.Option(["--config"], type=Path, is_eager=True, expose_value=False, callback=apply_settings)
    return Command(name, None, call, [*flags.values(), config], run.__doc__, short_help=run.__doc__)

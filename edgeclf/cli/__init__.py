"""The command line. Commands parse, call the library and print; heavy imports wait until one runs."""

import io
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from edgeclf.cli.printing import printable
from edgeclf.runtime.errors import EdgeclfError

_COMMANDS = ("demo", "train", "inspect", "export", "bench", "predict", "verify", "devices")

app = typer.Typer(
    help="Put trained Keras text classifiers on small devices.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"edgeclf {version('edgeclf')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    # As an exception, so that an export that is told to stop puts the earlier bundle back.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's encoding
    for name in set(sys.argv[1:2]).intersection(_COMMANDS) or _COMMANDS:  # only the one that runs is imported
        app.command()(getattr(import_module(f"edgeclf.cli.{name}"), name))
    try:
        app(prog_name="edgeclf")
    except EdgeclfError as error:
        print(printable(f"edgeclf: {error}"), file=sys.stderr)
        sys.exit(error.exit_status)
    except MemoryError:
        print("edgeclf: This machine ran out of memory. Use a smaller data file or model.", file=sys.stderr)
        sys.exit(EdgeclfError.exit_status)

"""The command line. Each command has a module with a `run` function that calls the library and prints."""

import atexit
import gc
import io
import os
import signal
import sys
from importlib import import_module

import click

from edgeclf.cli.commands import build_command
from edgeclf.reports.tables import printable
from edgeclf.runtime.errors import EdgeclfError

_COMMANDS = ("demo", "train", "inspect", "export", "bench", "predict", "verify", "devices")
_OBJECTS_PER_COLLECTION = 50_000


class _Commands(click.Group):
    """A command group that imports a command's module only when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return build_command(cmd_name, import_module(f"edgeclf.cli.{cmd_name}").run)


@click.group(cls=_Commands, context_settings={"max_content_width": 110})
@click.version_option(package_name="edgeclf", message="edgeclf %(version)s")
def _edgeclf() -> None:
    """Put trained Keras text classifiers on small devices."""


def main() -> None:
    """Run the command line, and turn expected errors into a short message and an exit status."""
    # Turn SIGTERM into an exception, so that a terminated export restores the previous bundle.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    # Garbage collections during the imports and at shutdown would take a tenth of a short run.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    if sys.argv[1:2] == ["predict"]:  # it multiplies no matrix in NumPy, which would start a thread per core
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's encoding
    try:
        _edgeclf(prog_name="edgeclf")
    except EdgeclfError as error:
        print(printable(f"edgeclf: {error}"), file=sys.stderr)
        sys.exit(error.exit_status)
    except MemoryError:
        print("edgeclf: This machine ran out of memory. Use a smaller data file or model.", file=sys.stderr)
        sys.exit(EdgeclfError.exit_status)

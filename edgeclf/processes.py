"""This process's standard error, and child processes."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


@contextmanager
def silenced() -> Iterator[None]:
    """TensorFlow and LiteRT write start-up notes straight to the file descriptor."""
    sys.stderr.flush()
    saved, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(nowhere)


def module_command(module: str, python: Sequence[str] = (), paths: Sequence[str] = ()) -> list[str]:
    """As `python -m`, which would import from the working folder.

    By default with this Python and its import path; else with `paths` before that Python's own.
    """
    path = f"[*{list(paths)!r}, *filter(None, sys.path)]" if python else repr(sys.path)
    start = f"import runpy; runpy.run_module({module!r}, run_name='__main__')"
    return [*(python or [sys.executable]), "-c", f"import sys; sys.path[:] = {path}; {start}"]

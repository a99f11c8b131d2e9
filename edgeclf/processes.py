"""This process's standard error, and child processes."""

import os
import sys
from collections.abc import Iterator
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


def module_command(module: str) -> list[str]:
    """As `python -m`, but with this process's import path: `-m` would import from the working folder."""
    start = f"import runpy; runpy.run_module({module!r}, run_name='__main__')"
    return [sys.executable, "-c", f"import sys; sys.path[:] = {sys.path!r}; {start}"]

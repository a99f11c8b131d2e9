"""This process's standard error and signals, and child processes."""

import os
import signal
import sys
import threading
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


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C takes effect only afterwards."""
    if threading.current_thread() is not threading.main_thread():  # no other thread is interrupted
        yield
        return
    pressed = []
    before = signal.signal(signal.SIGINT, lambda number, frame: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if pressed:
        signal.raise_signal(signal.SIGINT)


def module_command(module: str, python: Sequence[str] = (), paths: Sequence[str] = ()) -> list[str]:
    """As `python -m`, which would import from the working folder.

    By default with this Python and its import path; else with `paths` before that Python's own.
    """
    path = f"[*{list(paths)!r}, *filter(None, sys.path)]" if python else repr(sys.path)
    start = f"import runpy; runpy.run_module({module!r}, run_name='__main__')"
    return [*(python or [sys.executable]), "-c", f"import sys; sys.path[:] = {path}; {start}"]

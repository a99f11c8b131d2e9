"""Control of this process's standard error and signals, and commands for child processes."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


@contextmanager
def silenced() -> Iterator[None]:
    """Discard standard error at the file descriptor, where TensorFlow and LiteRT write start-up logs."""
    sys.stderr.flush()
    saved, devnull = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(devnull, 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(devnull)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Defer Ctrl-C until the block ends."""
    if threading.current_thread() is not threading.main_thread():  # only the main thread gets signals
        yield
        return
    pressed = []
    previous_handler = signal.signal(signal.SIGINT, lambda number, frame: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    if pressed:
        signal.raise_signal(signal.SIGINT)


def module_command(module: str, python: Sequence[str] = (), paths: Sequence[str] = ()) -> list[str]:
    """Return a command that runs `module` like `python -m`, but never imports from the working folder.

    By default, it uses this interpreter and its import path. If `python` names another interpreter, `paths`
    are put before that interpreter's own import path.
    """
    path = f"[*{list(paths)!r}, *filter(None, sys.path)]" if python else repr(sys.path)
    start = f"import runpy; runpy.run_module({module!r}, run_name='__main__')"
    return [*(python or [sys.executable]), "-c", f"import sys; sys.path[:] = {path}; {start}"]

"""Errors whose message is meant for the user."""

from collections.abc import Collection, Sequence
from importlib.util import find_spec


class EdgeclfError(Exception):
    """An error in the input or the installation. Its message is meant for the user."""

    exit_status = 2


class LimitError(EdgeclfError):
    """An accuracy or latency limit was missed."""

    exit_status = 1


def check_choice(option: str, value: str, choices: Collection[str]) -> None:
    """Raise an error if `value` is not one of the choices of `option`."""
    if value not in choices:
        raise EdgeclfError(f"{option} must be one of {', '.join(choices)}, but it is {value!r}.")


def listed(names: Sequence[str], room: int = 200) -> str:
    """Join as many whole names as fit in `room` characters, and count the rest."""
    shown = [shortened(name, room) for name in names[:1]]
    for name in names[1:]:
        if len(", ".join([*shown, name])) > room:
            break
        shown.append(name)
    return ", ".join(shown) + (f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else "")


def shortened(text: str, room: int = 80) -> str:
    """Truncate `text` after the last whole word that fits in `room` characters, and append "..."."""
    return text if len(text) <= room else f"{text[: room + 1].rpartition(' ')[0] or text[:room]}..."


def install_line(extra: str) -> str:
    return f'pip install "edgeclf[{extra}]"'


def require(extra: str, *modules: str) -> None:
    """Raise an error with the command that installs `extra`, unless all `modules` are installed."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise EdgeclfError(f"Not installed: {', '.join(missing)}. Run: {install_line(extra)}")


def root_cause(error: BaseException) -> str:
    """Return the innermost cause of another library's error, as one line."""
    while (cause := error.__cause__ or error.__context__) and not isinstance(cause, StopIteration):
        error = cause
    lines = str(error).strip().splitlines()
    return shortened(lines[0], 200) if lines else type(error).__name__

"""Progress reporting for long tasks. The callback receives plain strings, so `print` works as one."""

from collections.abc import Callable

Progress = Callable[[str], None]


class Detail(str):
    """One of many small updates within a stage. A terminal shows them all, and a log only a few."""

    fraction: float | None  # the share of the work that is done, if known

    def __new__(cls, text: str, fraction: float | None = None) -> "Detail":
        detail = super().__new__(cls, text)
        detail.fraction = fraction
        return detail


def ignore_progress(step: str) -> None:
    """Show nothing. This is the default callback."""


def prefixed(progress: Progress, prefix: str) -> Progress:
    """Return a callback that names the device or model that each message is about."""

    def report(step: str) -> None:
        text = f"{prefix}: {step}"
        progress(Detail(text, step.fraction) if isinstance(step, Detail) else text)

    return report

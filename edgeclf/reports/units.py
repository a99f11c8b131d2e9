"""Formats sizes, percentages and times. A missing value is shown as a dash."""


def size(count: int | None) -> str:
    """Format a number of bytes, in KiB or MiB unless it is small."""
    if count is None:
        return "-"
    if count < 1024:
        return f"{count:,} bytes"
    return f"{count / 1024:,.0f} KiB" if count < 10 * 2**20 else f"{count / 2**20:,.0f} MiB"


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}%"


def micros(value: float) -> str:
    """Format microseconds without the unit, and with one decimal below 100."""
    return f"{value:,.1f}" if value < 100 else f"{value:,.0f}"

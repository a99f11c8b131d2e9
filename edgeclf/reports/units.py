"""Sizes, percentages and times as text."""


def size(count: int | None) -> str:
    if count is None:
        return "-"
    return f"{count / 1024:,.0f} KiB" if count < 10 * 2**20 else f"{count / 2**20:,.0f} MiB"


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}%"


def micros(value: float) -> str:
    return f"{value:,.1f}" if value < 100 else f"{value:,.0f}"

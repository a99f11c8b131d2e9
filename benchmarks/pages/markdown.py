"""Formats Markdown tables, in which a figure that misses its target is bold."""


def bold_if_missed(text: str, met: bool) -> str:
    """Return `text`, in bold unless its target was `met`."""
    return text if met else f"**{text}**"


def ratio(value: float, target: float = 0) -> str:
    """Format a speed-up, in bold if it is below `target`."""
    return bold_if_missed(f"{value:.2f}x", value >= target)


def table(title: str, header: list[str], rows: list[list[str]], note: str = "") -> str:
    """Return a section with a title, an optional note that explains the columns, and a table."""
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n\n".join(filter(None, [f"## {title}", note, "\n".join(lines)]))

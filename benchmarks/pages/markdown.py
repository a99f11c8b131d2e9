"""Tables, with the figures that miss their targets in bold."""


def held(text: str, met: bool) -> str:
    return text if met else f"**{text}**"


def ratio(value: float, target: float = 0) -> str:
    return held(f"{value:.2f}x", value >= target)


def table(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"## {title}\n", *lines])

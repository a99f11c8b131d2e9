"""Our files' speed beside the stock files', from the times that `benchmarks.speed` saved."""

from benchmarks.measurements import Figures
from edgeclf.runtime.backends import FORMATS


def peer(speed: Figures, format: str) -> str:
    """Return the fastest stock route that our file of `format` is held against."""
    same_format = [route for route in speed["stock"] if route.endswith(format)]
    # Stock ONNX is so slow on a masked recurrence that it would flatter us.
    routes: list[str] = same_format if same_format and not speed["masked"] else speed["stock"]
    return min(routes, key=speed["mean"].__getitem__)


def speed_up(speed: Figures, export: str, format: str, texts: str = "mean") -> float:
    return float(speed[texts][peer(speed, format)] / speed[texts][f"{export}.{format}"])


def speed_ups(speeds: list[Figures], export: str) -> list[float]:
    return [speed_up(speed, export, format) for speed in speeds for format in FORMATS]

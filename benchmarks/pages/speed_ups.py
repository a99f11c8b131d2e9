"""Computes the speed-ups over the stock files, from the latencies that `benchmarks.speed` saved."""

from benchmarks.measurements import Figures
from edgeclf.runtime.backends import FORMATS


def baseline_route(speed: Figures, format: str) -> str:
    """Return the fastest stock route that edgeclf's file of this format is compared with."""
    same_format = [route for route in speed["stock"] if route.endswith(format)]
    # Stock ONNX is so slow on masked recurrent layers that it would inflate the speed-up.
    # For those models, the fastest file of either format is the baseline.
    routes: list[str] = same_format if same_format and not speed["masked"] else speed["stock"]
    return min(routes, key=speed["mean"].__getitem__)


def speed_up(speed: Figures, export: str, format: str, texts: str = "mean") -> float:
    """Return the baseline's latency divided by the export's. `texts` is "mean" or "full_length"."""
    return float(speed[texts][baseline_route(speed, format)] / speed[texts][f"{export}.{format}"])


def speed_ups(speeds: list[Figures], export: str) -> list[float]:
    return [speed_up(speed, export, format) for speed in speeds for format in FORMATS]

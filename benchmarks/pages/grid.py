"""The page for a grid of sizes beside the reference models."""

from statistics import geometric_mean

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.markdown import ratio, table
from edgeclf.runtime.backends import FORMATS

TITLE = "Results on a grid of sizes"
_SLOWEST, _MEAN = 1 / 1.1, 2


def _over_stock(figures: Figures, format: str) -> float:
    """Return the speed-up over the fastest stock file of the same format."""
    times = figures["mean"]
    return float(
        min(times[route] for route in figures["stock"] if route.endswith(format)) / times[f"int8.{format}"]
    )


def _row(name: str, figures: Figures) -> list[str]:
    cells, times = [name, figures["quantize"]], figures["mean"]
    for format in FORMATS:
        own = times[f"int8.{format}"]
        cells += [
            f"{own:,.0f}",
            ratio(_over_stock(figures, format), _SLOWEST),
            ratio(times[f"float.{format}"] / own, _SLOWEST),
        ]
    return cells


def _table(title: str, runs: dict[str, Figures], note: str) -> str:
    header, means = ["model", "precision"], ["geometric mean", ""]
    for format in FORMATS:
        header += [f"{format} (µs)", "speed-up over stock", "over edgeclf's float32"]
        means += ["", ratio(geometric_mean(_over_stock(each, format) for each in runs.values()), _MEAN), ""]
    return table(title, header, [*(_row(*each) for each in runs.items()), means], note)


def sections(measured: Measurements) -> list[str]:
    note = (
        "A name gives the layer, the embedding dimension, the filters or units, the length and the padding. "
        f"No file may be over 10% slower than either peer, and the target for each mean is {_MEAN}x."
    )
    tables = {
        "speed": ("Latency of the model only, on IMDB reviews", note),
        "held_out": ("The same for sizes that nothing was tuned on", "A name starts with the data set."),
    }
    return [
        _table(title, runs, note)
        for kind, (title, note) in tables.items()
        if (runs := measured.figures(kind))
    ]

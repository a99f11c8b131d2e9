"""The page with the accuracy, speed, instruction counts and size after --slim."""

from benchmarks.measurements import Figures, Measurements
from benchmarks.models import DEFAULT, SLIM
from benchmarks.pages.markdown import bold_if_missed, ratio, table
from benchmarks.pages.speed_ups import baseline_route, speed_up
from edgeclf.reports.export_tables import DIMENSION_NAMES
from edgeclf.runtime.backends import FORMATS

TITLE = "Results of --slim"
# By model: the target speed-up over the stock file, and the target reduction factor for instructions.
TARGETS = {
    "imdb_lstm": (8, 5),
    "imdb_cnn_lstm": (8, 5),
    "imdb_bilstm": (10, 5),
    "imdb_bilstm2": (10, 5),
    "imdb_cnn": (3, 2),
}
HALF_THE_SIZE = ("imdb_lstm", "imdb_cnn_lstm", "imdb_cnn")  # these should be at most half the stock size
MAX_EXPORT_SECONDS = 300
_ACCURACY_HEADER = [
    "model",
    "test texts",
    "accuracy drop (points)",
    "agreement",
    "export time (s)",
    "dimensions kept",
]
_ACCURACY_NOTE = "Each figure is for the whole test file, and is the worse of the two formats."
_SPEED_NOTE = (
    "All figures are for the model only, without tokenizing. Instructions are counted on an emulated "
    "Cortex-A72. Size is relative to the smallest stock int8 file."
)


def lowest_agreement(figures: Figures) -> float:
    """Return the agreement with Keras of the worse of the two formats."""
    return float(min(each["agreement"] for each in figures["on_test"].values()))


def _kept(layer: Figures) -> str:
    return f"{DIMENSION_NAMES.get(layer['what'], layer['what'])}: {layer['after']} of {layer['before']}"


def _accuracy_row(name: str, figures: Figures) -> list[str]:
    tests, seconds = list(figures["on_test"].values()), figures["export_seconds"]
    drop, agreement = max(each["drop"]["points"] for each in tests), lowest_agreement(figures)
    kept = "; ".join(map(_kept, figures["layers"]))
    return [
        name,
        f"{tests[0]['rows']:,}",
        bold_if_missed(f"{drop:+.2f}", drop <= 0.5),
        bold_if_missed(f"{agreement:.2f}%", agreement >= figures["allowed_agreement"]),
        bold_if_missed(f"{seconds:.0f}", seconds < MAX_EXPORT_SECONDS),
        kept or f"Not slimmed: {figures['refusal']}",
    ]


def _speed_row(name: str, format: str, speed: Figures) -> list[str]:
    (times, fewer), route = TARGETS.get(name, (0, 0)), baseline_route(speed, format)
    counts, share = speed["instructions"][format], speed["bytes"][format] / speed["bytes"]["stock"]
    return [
        name,
        format,
        f"{route}, {speed['mean'][route]:,.1f}",
        ratio(speed_up(speed, DEFAULT, format)),
        ratio(speed_up(speed, SLIM, format), times),
        ratio(counts["stock"] / counts["ours"], fewer),
        f"{times}x, {fewer}x" if times else "",
        bold_if_missed(f"{share:.0%}", share <= 0.5 or name not in HALF_THE_SIZE),
    ]


def sections(measured: Measurements) -> list[str]:
    speeds = measured.figures("speed")
    return [
        table(
            "Accuracy compared with Keras",
            _ACCURACY_HEADER,
            [_accuracy_row(*each) for each in sorted(measured.figures("accuracy").items())],
            _ACCURACY_NOTE,
        ),
        table(
            "Speed, instructions and size compared with the best stock files",
            [
                "model",
                "format",
                "fastest stock file and its latency (µs)",
                "speed-up without --slim",
                "speed-up with --slim",
                "stock instructions / slimmed",
                "targets (speed-up, instructions)",
                "size",
            ],
            [_speed_row(name, format, speed) for name, speed in sorted(speeds.items()) for format in FORMATS],
            _SPEED_NOTE,
        ),
    ]

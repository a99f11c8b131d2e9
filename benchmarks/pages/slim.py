"""Accuracy, speed, instructions and size after --slim, and their targets."""

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.markdown import held, ratio, table
from benchmarks.pages.speed_ups import peer, speed_up
from benchmarks.subjects import DEFAULT, SLIM
from edgeclf.runtime.backends import FORMATS

TITLE = "Results of --slim"
# Times the speed of the stock file, and times fewer instructions.
TARGETS = {
    "imdb_lstm": (8, 5),
    "imdb_cnn_lstm": (8, 5),
    "imdb_bilstm": (10, 5),
    "imdb_bilstm2": (10, 5),
    "imdb_cnn": (3, 2),
}
HALF_THE_SIZE = ("imdb_lstm", "imdb_cnn_lstm", "imdb_cnn")
SECONDS = 300


def lowest_agreement(figures: Figures) -> float:
    return float(min(each["agreement"] for each in figures["on_test"].values()))


def _accuracy_row(name: str, figures: Figures) -> list[str]:
    tests, seconds = list(figures["on_test"].values()), figures["export_seconds"]
    drop, agreement = max(each["drop"]["points"] for each in tests), lowest_agreement(figures)
    kept = ", ".join(f"{each['after']} of {each['before']} {each['what']}" for each in figures["layers"])
    return [
        name,
        f"{tests[0]['rows']:,}",
        held(f"{drop:+.2f}", drop <= 0.5),
        held(f"{agreement:.2f}%", agreement >= figures["allowed_agreement"]),
        held(f"{seconds:.0f}", seconds < SECONDS),
        kept or f"all: {figures['refusal']}",
    ]


def _speed_row(name: str, format: str, speed: Figures) -> list[str]:
    (times, fewer), route = TARGETS.get(name, (0, 0)), peer(speed, format)
    counts, share = speed["instructions"][format], speed["bytes"][format] / speed["bytes"]["stock"]
    return [
        name,
        format,
        f"{route}, {speed['mean'][route]:,.1f}",
        ratio(speed_up(speed, DEFAULT, format)),
        ratio(speed_up(speed, SLIM, format), times),
        ratio(counts["stock"] / counts["ours"], fewer),
        f"{times}x, {fewer}x" if times else "",
        held(f"{share:.0%}", share <= 0.5 or name not in HALF_THE_SIZE),
    ]


def sections(measured: Measurements) -> list[str]:
    speeds = measured.figures("speed")
    return [
        table(
            "Accuracy on the whole test file, the worse of the two formats",
            ["model", "test texts", "drop", "agreement", "export, s", "kept"],
            [_accuracy_row(*each) for each in sorted(measured.figures("accuracy").items())],
        ),
        table(
            "Speed, emulated instructions and size beside the best stock files, ids in",
            [
                "model",
                "file",
                "fastest stock file, us",
                "plain",
                "--slim",
                "fewer instructions, A72",
                "targets",
                "size",
            ],
            [_speed_row(name, format, speed) for name, speed in sorted(speeds.items()) for format in FORMATS],
        ),
    ]

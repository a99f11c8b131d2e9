"""The page with the time and memory of each command and Python call."""

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.markdown import bold_if_missed, ratio, table

TITLE = "Time and memory of each command and call"
_CALL_HEADER = [
    "model",
    "format",
    "bare start-up (ms)",
    "Classifier start-up / bare",
    "edgeclf predict / bare",
    "extra memory (MB)",
    "predict (µs)",
    "predict overhead (µs)",
    "predict_batch (µs per text)",
    "speed-up on two threads",
]
_CALL_NOTE = (
    "The bare runtime is a script that only imports the runtime and runs the file. The overhead is the time "
    "of `predict` minus that of tokenizing and calling the bare runtime. The targets are at most 1.3x for "
    "start-up, 15 MB of extra memory and 3 µs of overhead. Two threads must be 1.6x as fast as one for the "
    "recurrent IMDB models, and never over 5% slower."
)
_TEXT_HEADER = [
    "model",
    "load (ms)",
    "encode (µs)",
    "encode speed-up over Keras (target 2x)",
    "predict on a 50 MB text (µs)",
]


def _call_row(name: str, format: str, figures: Figures) -> list[str]:
    bare, ours, call, batch = (
        figures[key] for key in ("bare_start", "our_start", "call_us", "batch_us_a_text")
    )
    slower, more = ours["seconds"] / bare["seconds"], ours["megabytes"] - bare["megabytes"]
    as_command = figures["command_start"]["seconds"] / bare["seconds"]
    added, recurrent = call["predict"] - call["bare"], name.startswith("imdb") and "lstm" in name
    return [
        name,
        format,
        f"{1000 * bare['seconds']:.0f}",
        bold_if_missed(f"{slower:.2f}x", slower <= 1.3),
        bold_if_missed(f"{as_command:.2f}x", as_command <= 1.3),
        bold_if_missed(f"{more:+.1f}", more <= 15),
        f"{call['predict']:,.1f}",
        bold_if_missed(f"{added:+.1f}", added <= 3),
        f"{batch['one_thread']:,.1f}",
        ratio(batch["one_thread"] / batch["two_threads"], 1.6 if recurrent else 1 / 1.05),
    ]


def _text_row(name: str, us: Figures) -> list[str]:
    speed_up = ratio(us["keras"] / us["encode"], 2)
    return [name, f"{us['load'] / 1000:.1f}", f"{us['encode']:.1f}", speed_up, f"{us['huge']:,.0f}"]


def _command_rows(measured: Measurements) -> list[list[str]]:
    rows = [
        [
            "",
            name,
            bold_if_missed(f"{usage['seconds']:.2f}", usage["seconds"] < 0.3),
            f"{usage['megabytes']:.0f}",
        ]
        for name, usage in measured.figures("help").items()
    ]
    for name, usages in measured.figures("commands").items():
        for command, usage in usages.items():
            memory = f"{usage['megabytes']:,.0f}" if "megabytes" in usage else ""
            rows.append([name, command, f"{usage['seconds']:.2f}", memory])
    for key, figures in measured.figures("growth").items():
        (name, format), (few, many) = key.split("/"), figures["runs"]
        more = many["megabytes"] - few["megabytes"]
        growth = bold_if_missed(f"{more:+.1f} compared with {few['calls']:,} calls", more < 2)
        rows.append([name, f"{many['calls']:,} calls of predict, {format}", f"{many['seconds']:.2f}", growth])
    return rows


def sections(measured: Measurements) -> list[str]:
    calls = [_call_row(*key.rpartition("/")[::2], each) for key, each in measured.figures("calls").items()]
    return [
        table("Classifier compared with the bare runtime", _CALL_HEADER, calls, _CALL_NOTE),
        table(
            "Loading and tokenizing",
            _TEXT_HEADER,
            [_text_row(*each) for each in measured.figures("text").items()],
        ),
        table(
            "Commands, on the smallest and the largest model",
            ["model", "command", "time (s)", "peak memory (MB)"],
            _command_rows(measured),
        ),
    ]

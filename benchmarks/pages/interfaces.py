"""The time and memory of each command and call, and their targets."""

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.markdown import held, ratio, table

TITLE = "Results by interface"
_CALL_HEADER = [
    "model",
    "file",
    "bare start, ms",
    "ours (1.3x)",
    "more MB (15)",
    "predict, us",
    "over tokenizing and the bare call (3)",
    "predict_batch, us a text",
    "two threads (1.6x on recurrent IMDB)",
]


def _call_row(name: str, format: str, figures: Figures) -> list[str]:
    bare, ours, call, batch = (
        figures[key] for key in ("bare_start", "our_start", "call_us", "batch_us_a_text")
    )
    slower, more = ours["seconds"] / bare["seconds"], ours["megabytes"] - bare["megabytes"]
    added, recurrent = call["predict"] - call["bare"], name.startswith("imdb") and "lstm" in name
    return [
        name,
        format,
        f"{1000 * bare['seconds']:.0f}",
        held(f"{slower:.2f}x", slower <= 1.3),
        held(f"{more:+.1f}", more <= 15),
        f"{call['predict']:,.1f}",
        held(f"{added:+.1f}", added <= 3),
        f"{batch['one_thread']:,.1f}",
        ratio(batch["one_thread"] / batch["two_threads"], 1.6 if recurrent else 0),
    ]


def _text_row(name: str, us: Figures) -> list[str]:
    beside_keras = ratio(us["keras"] / us["encode"], 2)
    return [name, f"{us['load'] / 1000:.1f}", f"{us['encode']:.1f}", beside_keras, f"{us['huge']:,.0f}"]


def _command_rows(measured: Measurements) -> list[list[str]]:
    rows = [
        ["", name, held(f"{usage['seconds']:.2f}", usage["seconds"] < 0.3), f"{usage['megabytes']:.0f}"]
        for name, usage in measured.figures("help").items()
    ]
    for name, usages in measured.figures("commands").items():
        for command, usage in usages.items():
            memory = f"{usage['megabytes']:,.0f}" if "megabytes" in usage else ""
            rows.append([name, command, f"{usage['seconds']:.2f}", memory])
    for key, figures in measured.figures("growth").items():
        (name, format), (few, many) = key.split("/"), figures["runs"]
        more = many["megabytes"] - few["megabytes"]
        growth = held(f"{more:+.1f} beside {few['calls']:,}", more < 2)
        rows.append([name, f"{many['calls']:,} calls of predict, {format}", f"{many['seconds']:.2f}", growth])
    return rows


def sections(measured: Measurements) -> list[str]:
    calls = [_call_row(*key.rpartition("/")[::2], each) for key, each in measured.figures("calls").items()]
    return [
        table("Classifier beside the bare runtime, with the targets in brackets", _CALL_HEADER, calls),
        table(
            "Loading and tokenizing",
            ["model", "load, ms", "encode, us", "beside Keras (2x)", "predict on 50 MB, us"],
            [_text_row(*each) for each in measured.figures("text").items()],
        ),
        table(
            "Commands, on the smallest and the largest model",
            ["model", "command", "seconds", "peak MB"],
            _command_rows(measured),
        ),
    ]

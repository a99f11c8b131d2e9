"""Renders the README's headline figures, from the same measurements as the results pages."""

import re
import textwrap
from collections.abc import Mapping
from statistics import geometric_mean

from benchmarks.measurements import Measurements
from benchmarks.models import DEFAULT, SLIM
from benchmarks.pages import c, defaults, instructions, slim
from benchmarks.pages.speed_ups import speed_up, speed_ups
from edgeclf.runtime.backends import FORMATS

_BETWEEN_MARKS = re.compile(r"(?<=<!-- make results -->\n).*(?=<!-- end -->)", re.DOTALL)
_RECURRENT = instructions.RECURRENT_IMDB
_WIDTH = 118


def _span(ratios: list[float]) -> str:
    """Format the range of some speed-ups, such as "2.3x to 19x"."""
    return " to ".join(
        f"{each:.0f}x" if each >= 10 else f"{each:.1f}x" for each in (min(ratios), max(ratios))
    )


def _default_export(results: Measurements, counted: Measurements) -> str:
    speeds = results.figures("speed")
    tflite, onnx = (
        geometric_mean(speed_up(each, DEFAULT, format) for each in speeds.values()) for format in FORMATS
    )
    files = [file for each in results.figures("accuracy").values() for file in each["files"]]
    share = max(
        counts["default"] / counts["stock"]
        for board in instructions.CORES
        for name in _RECURRENT
        for counts in counted.figures(board)[name].values()
    )
    recurrent = _span(speed_ups([speeds[name] for name in _RECURRENT], DEFAULT))
    drop = max(file["on_test"]["drop"]["points"] for file in files)
    return f"""Over {len(speeds)} reference models, the exported files are **{tflite:.1f}x** (TFLite) and
        **{onnx:.1f}x** (ONNX) as fast as the fastest file from the stock converters, by geometric mean on one
        x86 core. The recurrent IMDB models are {recurrent} as fast, mostly because padding is skipped
        inside the graph. Tiny models, and texts without padding, gain little or nothing. int8 quantization
        cost at most {drop:.2f} points of accuracy. See [all results](benchmarks/results.md), including missed
        targets. On emulated Raspberry Pi cores, the recurrent IMDB models need [at most {share:.0%} of the
        instructions](benchmarks/instructions.md) of the best stock file."""


def _slimmed(measured: Measurements) -> str:
    speeds, accuracies = measured.figures("speed"), measured.figures("accuracy")
    if not speeds.keys() >= slim.TARGETS.keys():  # a range over only some models could mislead
        return "The [results of `--slim`](benchmarks/slim.md) do not cover all the reference models yet."
    missed = sum(
        speed_up(speeds[name], SLIM, format) < target
        for name, (target, _) in slim.TARGETS.items()
        for format in FORMATS
    )
    agreement = min(slim.lowest_agreement(accuracies[name]) for name in slim.TARGETS)
    recurrent = _span(speed_ups([speeds[name] for name in _RECURRENT], SLIM))
    return f"""With `--slim`, those files are **{recurrent}** as fast as stock for the recurrent IMDB
        models, and {_span(speed_ups([speeds["imdb_cnn"]], SLIM))} for the IMDB CNN, at {agreement:.2f}%
        agreement or more;
        [{missed} of the {len(FORMATS) * len(slim.TARGETS)} speed targets are missed](benchmarks/slim.md)."""


def _generated_c(measured: Measurements) -> str:
    plain, slimmed = c.split_by_slim(measured.figures("speed"))
    model_only, from_text, _ = zip(*map(c.speed_ups, plain.values()), strict=True)
    held_out = [c.speed_ups(each)[0] for each in measured.figures("held_out").values()]
    return f"""The generated C is **{geometric_mean(model_only):.1f}x** as fast as the fastest stock file of
        any format ({_span(list(model_only))}), and {geometric_mean(from_text):.1f}x with tokenizing, on a
        core with {c.vector_instructions(plain)}. On {len(held_out)} models that it was not tuned on, it is
        {geometric_mean(held_out):.1f}x. With `--slim`, the recurrent IMDB models reach
        **{_span([c.speed_ups(each)[0] for each in slimmed.values()])}**. See
        [the results and their targets](benchmarks/c.md)."""


def _trained(measured: Measurements) -> str:
    imdb, intents = (
        defaults.lowest_quality(measured.figures("default")[name]) for name in ("imdb", "intents")
    )
    return f"""With default settings, `train` reaches [{imdb:.1f}% accuracy on IMDB and {intents:.1f}% on
        150 intents](benchmarks/defaults.md)."""


def with_headline(readme: str, measured: Mapping[str, Measurements]) -> str:
    """Return the README with its marked block replaced by the current headline figures."""
    paragraphs = [
        _default_export(measured["results"], measured["instructions"]),
        f"{_slimmed(measured['slim'])} {_trained(measured['defaults'])}",
        _generated_c(measured["c"]),
    ]
    text = "\n\n".join(
        textwrap.fill(" ".join(each.split()), _WIDTH, break_long_words=False, break_on_hyphens=False)
        for each in paragraphs
    )
    return _BETWEEN_MARKS.sub(lambda _: text + "\n", readme)

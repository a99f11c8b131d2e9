"""The page on `train` with default settings."""

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.markdown import bold_if_missed, ratio, table
from edgeclf.reports.units import size
from edgeclf.runtime.backends import ALL_FORMATS

TITLE = "The default model of edgeclf train"
# By data set: the target for the accuracy, or for emotions the micro-F1, in percent.
TARGETS = {
    "intents_few": 90.4,
    "intents": 92.9,
    "titles": 82.8,
    "emotions": 66.0,
    "imdb": 90.57,
    "c50": 72.34,
}
SHORT_TEXTS = ("intents_few", "intents", "titles")
_PEERS = {
    "c": "edgeclf as C",
    "python": "edgeclf in Python",
    "scikit-learn": "scikit-learn",
    "fastText": "fastText",
}
_FASTER_THAN = {"c": ("fastText", 2), "python": ("scikit-learn", 10)}
_AUROC, _CALIBRATION, _INTENTS_SECONDS, _MANY_SECONDS, _MANY_MEGABYTES, _MICROSECONDS = (
    0.95,
    0.05,
    60,
    300,
    3000,
    40,
)


def lowest_quality(figures: Figures) -> float:
    """Return the test accuracy, or micro-F1, of the worst exported file."""
    return float(min(each["quality"] for each in figures["files"].values()))


def _default_row(name: str, figures: Figures) -> list[str]:
    files, quality = figures["files"].values(), lowest_quality(figures)
    calibration, auroc = (
        max(each["calibration_error"] for each in files),
        min(each["auroc"] or 0 for each in files),
    )
    return [
        name,
        bold_if_missed(figures["quantize"], figures["quantize"] == "int8"),
        bold_if_missed(f"{quality:.2f}%", quality >= TARGETS[name]),
        f"{TARGETS[name]:g}%",
        bold_if_missed(f"{calibration:.3f}", calibration < _CALIBRATION),
        bold_if_missed(f"{auroc:.3f}", auroc >= _AUROC) if auroc else "",
        bold_if_missed(
            f"{figures['seconds']:.0f}", name != "intents" or figures["seconds"] < _INTENTS_SECONDS
        ),
    ]


def _peer_row(name: str, peer: str, figures: Figures) -> list[str]:
    own, (rival, target) = figures[peer], _FASTER_THAN.get(peer, ("", 0))
    is_accurate = peer != "c" or own["accuracy"] > figures[rival]["accuracy"]
    return [
        name,
        _PEERS[peer],
        bold_if_missed(f"{own['accuracy']:.2f}%", is_accurate),
        f"{own['with_typo']:.2f}%",
        size(own["bytes"]),
        f"{own['microseconds']:,.1f}",
        f"{ratio(figures[rival]['microseconds'] / own['microseconds'], target)} {rival}" if rival else "",
    ]


def _latency_row(format: str, times: Figures) -> list[str]:
    own, cnn = times[f"default.{format}"], times[f"imdb_cnn.{format}"]
    return [format, bold_if_missed(f"{own:.1f}", own < _MICROSECONDS or own <= cnn), f"{cnn:.1f}"]


def _scale_row(figures: Figures) -> list[str]:
    return [
        bold_if_missed(f"{figures['seconds']:.0f}", figures["seconds"] < _MANY_SECONDS),
        bold_if_missed(f"{figures['megabytes']:,.0f}", figures["megabytes"] < _MANY_MEGABYTES),
        f"{figures['test']['accuracy']:.2f}%",
    ]


def sections(measured: Measurements) -> list[str]:
    return [
        table(
            "Accuracy of the exported bundle",
            [
                "data set",
                "weights",
                "test accuracy",
                "target",
                "calibration error",
                "AUROC against intents_none",
                "training time (s)",
            ],
            [_default_row(*each) for each in measured.figures("default").items()],
            "Each figure is that of the worst of the three formats. For emotions, which is multi-label, it "
            "is micro-F1 with `--threshold auto`. The other targets are a calibration error under "
            f"{_CALIBRATION}, an AUROC of {_AUROC}, and {_INTENTS_SECONDS} s for intents.",
        ),
        table(
            "Beside scikit-learn and fastText",
            [
                "data set",
                "model",
                "test accuracy",
                "with one typo a text",
                "size",
                "text to label (µs)",
                "speed-up",
            ],
            [
                _peer_row(name, peer, each)
                for name, each in measured.figures("peers").items()
                for peer in _PEERS
            ],
            "The targets are that the C is more accurate than fastText and twice as fast, and that Python "
            "is ten times as fast as scikit-learn.",
        ),
        table(
            "Latency on an IMDB review, for the model only",
            ["format", "default model (µs)", "imdb_cnn (µs)"],
            [
                _latency_row(format, each)
                for each in measured.figures("latency").values()
                for format in ALL_FORMATS
            ],
            f"The target is {_MICROSECONDS} µs, or else the time of imdb_cnn.",
        ),
        table(
            "1,000 labels on 25,000 synthetic texts",
            ["training time (s)", "peak memory (MB)", "test accuracy"],
            list(map(_scale_row, measured.figures("scale").values())),
            f"The targets are {_MANY_SECONDS} s and {_MANY_MEGABYTES:,} MB.",
        ),
    ]

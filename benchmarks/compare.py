"""Exports a folder of models, converts them by the stock routes, and holds the results to the targets.

It prints Markdown, with a missed target in bold, and exits with 1 if there is one.
"""

import argparse
import sys
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from benchmarks.accuracy import measure_accuracy
from benchmarks.speed import Speed, measure_speed
from benchmarks.subjects import Subject, find_subjects
from edgeclf.bench.local import describe_machine
from edgeclf.runtime.backends import FORMATS

DEVICES = ("any", "pi4")  # the default, which the targets apply to, and a board whose ONNX file can differ
SPEED_UP: dict[str, dict[str, float]] = {
    "imdb_lstm": {"tflite": 2.5, "onnx": 2.2},
    "imdb_cnn_lstm": {"tflite": 2.5, "onnx": 2.2},
    "imdb_bilstm": {"tflite": 5, "onnx": 5},
    "imdb_bilstm2": {"tflite": 5, "onnx": 5},
}
LIBRARIES = ("tensorflow", "keras", "tf2onnx", "ai-edge-litert", "onnxruntime")


def held(text: str, met: bool) -> str:
    return text if met else f"**{text}**"


def ratio(value: float, target: float = 0) -> str:
    return held(f"{value:.2f}x", value >= target)


def table(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"## {title}\n", *lines])


def speed_table(subjects: list[Subject], speeds: list[Speed], format: str) -> str:
    rows, ratios = [], []
    for subject, speed in zip(subjects, speeds, strict=True):
        # Stock ONNX is so slow on a masked recurrence that it would flatter us.
        masked = any(getattr(layer, "masked", False) for layer in subject.model.layers)
        peer = speed.fastest_stock(*(FORMATS if masked else [format]))
        ratios.append([speed.mean[peer] / speed.mean[f"{device}.{format}"] for device in DEVICES])
        full = speed.full_length[peer] / speed.full_length[f"{DEVICES[0]}.{format}"]
        target = SPEED_UP.get(subject.name, {}).get(format, 1)
        cells = [ratio(ratios[-1][0], target), f"{target:g}x", ratio(full, 1 / 1.1), ratio(ratios[-1][1])]
        rows.append([subject.name, peer, f"{speed.mean[peer]:,.1f}", *cells])
    default, board = map(geometric_mean, zip(*ratios, strict=True))
    rows.append(["geometric mean", "", "", ratio(default, 2), "2x", "", ratio(board)])
    header = [
        "model",
        "fastest stock file",
        "its us",
        "ours",
        "target",
        "full length",
        f"--device {DEVICES[1]}",
    ]
    return table(f"Speed of model.{format}, ids in", header, rows)


def predict_table(subjects: list[Subject], speeds: list[Speed]) -> str:
    rows = [
        [subject.name, f"{speed.stock_text_in:,.1f}", ratio(speed.stock_text_in / speed.text_in, 2)]
        for subject, speed in zip(subjects, speeds, strict=True)
    ]
    header = ["model", "Keras's tokenizer and the fastest stock file, us", "ours (target 2x)"]
    return table("Speed of Classifier.predict, text in", header, rows)


def accuracy_table(subjects: list[Subject], export_seconds: dict[tuple[str, str], float]) -> str:
    rows = []
    for subject in subjects:
        measured: set[bytes] = set()
        for device in DEVICES:
            for format in FORMATS:
                if (content := subject.bundle(device).read(f"model.{format}")) in measured:
                    continue
                measured.add(content)
                result, seconds = (
                    measure_accuracy(subject, device, format),
                    export_seconds[subject.name, device],
                )
                test = result.on_test
                assert test.drop is not None
                rows.append(
                    [
                        subject.name,
                        format if device == DEVICES[0] else f"{format}, {device}",
                        f"{test.accuracy:.2f}%",
                        held(f"{test.drop.points:+.2f}", test.drop.points <= 0.5),
                        held(f"{test.agreement:.2f}%", test.agreement >= result.allowed_agreement),
                        held(f"{result.float_difference:.0e}", result.float_difference <= 1e-4),
                        held(f"{result.int8_weights:.0f}%", result.int8_weights >= 90),
                        held(f"{result.size:.0f}%", result.size <= 35 or not subject.name.startswith("imdb")),
                        held(f"{seconds:.0f}", seconds < 60),
                    ]
                )
    header = [
        "model",
        "file",
        "accuracy",
        "drop",
        "agreement",
        "float error",
        "int8 weights",
        "size",
        "export, s",
    ]
    return table("Accuracy and size of the int8 files", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="folder with models.toml and NAME/model.keras")
    parser.add_argument("data", type=Path, help="folder with SET_train.csv.gz and SET_test.csv.gz")
    parser.add_argument("names", nargs="*", help="default: every model")
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="keeps the stock files")
    arguments = parser.parse_args()
    subjects = find_subjects(arguments.models, arguments.data, arguments.work, arguments.names)
    seconds = {(subject.name, device): subject.export(device) for subject in subjects for device in DEVICES}
    speeds = [measure_speed(subject, DEVICES) for subject in subjects]
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    tables = [speed_table(subjects, speeds, format) for format in FORMATS]
    tables += [predict_table(subjects, speeds), accuracy_table(subjects, seconds)]
    about = (
        "The method is in [docs/benchmarks.md](../docs/benchmarks.md). A figure in bold misses its target."
    )
    print("# Results", f"Measured on {describe_machine()}, with {libraries}.", about, *tables, sep="\n\n")
    sys.exit(any("**" in each for each in tables))


if __name__ == "__main__":
    main()

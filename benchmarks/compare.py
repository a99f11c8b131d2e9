"""Exports a folder of models, converts them by the stock routes, and holds the results to the targets.

It prints Markdown, with a missed target in bold, and exits with 1 if there is one.
"""

from importlib.metadata import version
from statistics import geometric_mean

from benchmarks.accuracy import measure_accuracy
from benchmarks.command import held, publish, subjects_from_arguments, table
from benchmarks.speed import Speed, measure_speed
from benchmarks.subjects import Subject
from edgeclf.bench.agent import Agent
from edgeclf.bench.places.local import describe
from edgeclf.runtime.backends import FORMATS

DEVICES = ("any", "pi4")  # the default, which the targets apply to, and a board whose ONNX file can differ
SPEED_UP: dict[str, dict[str, float]] = {
    "imdb_lstm": {"tflite": 2.5, "onnx": 2.2},
    "imdb_cnn_lstm": {"tflite": 2.5, "onnx": 2.2},
    "imdb_bilstm": {"tflite": 5, "onnx": 5},
    "imdb_bilstm2": {"tflite": 5, "onnx": 5},
}
LIBRARIES = ("tensorflow", "keras", "tf2onnx", "ai-edge-litert", "onnxruntime")


def ratio(value: float, target: float = 0) -> str:
    return held(f"{value:.2f}x", value >= target)


def speed_table(subjects: list[Subject], speeds: list[Speed], format: str) -> str:
    rows, ratios = [], []
    for subject, speed in zip(subjects, speeds, strict=True):
        peer = speed.peer(subject, format)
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


def measured_on() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return f"Measured on {describe(Agent().facts())}, with {libraries}."


def main() -> None:
    subjects = subjects_from_arguments(__doc__)
    seconds = {(subject.name, device): subject.export(device) for subject in subjects for device in DEVICES}
    speeds = [measure_speed(subject, DEVICES) for subject in subjects]
    tables = [speed_table(subjects, speeds, format) for format in FORMATS]
    tables += [predict_table(subjects, speeds), accuracy_table(subjects, seconds)]
    publish("Results", measured_on(), tables)


if __name__ == "__main__":
    main()

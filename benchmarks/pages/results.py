"""Speed, accuracy and size beside the stock converters, and their targets."""

from statistics import geometric_mean

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.markdown import held, ratio, table
from benchmarks.pages.speed_ups import peer, speed_up
from benchmarks.subjects import DEFAULT
from edgeclf.runtime.backends import FORMATS

TITLE = "Results"
BOARD = "pi4"  # whose ONNX file can differ from the default one, which the targets apply to
SPEED_UP: dict[str, dict[str, float]] = {
    "imdb_lstm": {"tflite": 2.5, "onnx": 2.2},
    "imdb_cnn_lstm": {"tflite": 2.5, "onnx": 2.2},
    "imdb_bilstm": {"tflite": 5, "onnx": 5},
    "imdb_bilstm2": {"tflite": 5, "onnx": 5},
}


def _speed_table(speeds: dict[str, Figures], format: str) -> str:
    rows = []
    for name, speed in speeds.items():
        route, target = peer(speed, format), SPEED_UP.get(name, {}).get(format, 1)
        ours = [ratio(speed_up(speed, DEFAULT, format), target), f"{target:g}x"]
        full_length = ratio(speed_up(speed, DEFAULT, format, "full_length"), 1 / 1.1)
        rows.append(
            [
                name,
                route,
                f"{speed['mean'][route]:,.1f}",
                *ours,
                full_length,
                ratio(speed_up(speed, BOARD, format)),
            ]
        )
    if speeds:
        default, board = (
            geometric_mean(speed_up(speed, device, format) for speed in speeds.values())
            for device in (DEFAULT, BOARD)
        )
        rows.append(["geometric mean", "", "", ratio(default, 2), "2x", "", ratio(board)])
    header = ["model", "fastest stock file", "its us", "ours", "target", "full length", f"--device {BOARD}"]
    return table(f"Speed of model.{format}, ids in", header, rows)


def _predict_table(speeds: dict[str, Figures]) -> str:
    rows = [
        [name, f"{speed['stock_text_in']:,.1f}", ratio(speed["stock_text_in"] / speed["text_in"], 2)]
        for name, speed in speeds.items()
    ]
    header = ["model", "Keras's tokenizer and the fastest stock file, us", "ours (target 2x)"]
    return table("Speed of Classifier.predict, text in", header, rows)


def _accuracy_row(name: str, file: Figures) -> list[str]:
    test = file["on_test"]
    return [
        name,
        file["format"] if file["device"] == DEFAULT else f"{file['format']}, {file['device']}",
        f"{test['accuracy']:.2f}%",
        held(f"{test['drop']['points']:+.2f}", test["drop"]["points"] <= 0.5),
        held(f"{test['agreement']:.2f}%", test["agreement"] >= file["allowed_agreement"]),
        held(f"{file['float_difference']:.0e}", file["float_difference"] <= 1e-4),
        held(f"{file['int8_weights']:.0f}%", file["int8_weights"] >= 90),
        held(f"{file['size']:.0f}%", file["size"] <= 35 or not name.startswith("imdb")),
        held(f"{file['export_seconds']:.0f}", file["export_seconds"] < 60),
    ]


def sections(measured: Measurements) -> list[str]:
    speeds, accuracies = measured.figures("speed"), measured.figures("accuracy")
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
    rows = [_accuracy_row(name, file) for name, each in accuracies.items() for file in each["files"]]
    return [
        *(_speed_table(speeds, format) for format in FORMATS),
        _predict_table(speeds),
        table("Accuracy and size of the int8 files", header, rows),
    ]

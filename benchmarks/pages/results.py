"""The page that compares speed, accuracy and size with the stock converters."""

from statistics import geometric_mean

from benchmarks.measurements import Figures, Measurements
from benchmarks.models import DEFAULT
from benchmarks.pages.markdown import bold_if_missed, ratio, table
from benchmarks.pages.speed_ups import baseline_route, speed_up
from edgeclf.runtime.backends import FORMATS

TITLE = "Speed, accuracy and size compared with the stock converters"
BOARD = "pi4"  # its ONNX file can differ from the default export's; the targets apply to the default
SPEED_UP: dict[str, dict[str, float]] = {
    "imdb_lstm": {"tflite": 2.5, "onnx": 2.2},
    "imdb_cnn_lstm": {"tflite": 2.5, "onnx": 2.2},
    "imdb_bilstm": {"tflite": 5, "onnx": 5},
    "imdb_bilstm2": {"tflite": 5, "onnx": 5},
}
_INTRODUCTION = (
    "A speed-up is the latency of the fastest stock file divided by that of edgeclf's default int8 export. "
    "A full-length text has no padding to skip."
)
_ACCURACY_NOTE = (
    "Accuracy drop and agreement are relative to Keras. The float32 error is the largest difference between "
    "the scores of the float32 file and Keras. Size is relative to the float32 weights."
)


def _speed_table(speeds: dict[str, Figures], format: str) -> str:
    rows = []
    for name, speed in speeds.items():
        route, target = baseline_route(speed, format), SPEED_UP.get(name, {}).get(format, 1)
        ours = [ratio(speed_up(speed, DEFAULT, format), target), f"{target:g}x"]
        full_length = ratio(speed_up(speed, DEFAULT, format, "full_length"), 1 / 1.1)
        for_board = ratio(speed_up(speed, BOARD, format))
        over_float = ratio(speed["mean"][f"float.{format}"] / speed["mean"][f"{DEFAULT}.{format}"], 1 / 1.1)
        rows.append([name, route, f"{speed['mean'][route]:,.1f}", *ours, full_length, for_board, over_float])
    if speeds:
        default, board = (
            geometric_mean(speed_up(speed, device, format) for speed in speeds.values())
            for device in (DEFAULT, BOARD)
        )
        rows.append(["geometric mean", "", "", ratio(default, 2), "2x", "", ratio(board), ""])
    header = ["model", "fastest stock file", "stock latency (µs)", "speed-up", "target"]
    header += [
        "speed-up on full-length texts",
        f"speed-up with --device {BOARD}",
        "speed-up over edgeclf's float32",
    ]
    return table(f"Speed of model.{format}, model only", header, rows)


def _predict_table(speeds: dict[str, Figures]) -> str:
    rows = [
        [name, f"{speed['stock_text_in']:,.1f}", ratio(speed["stock_text_in"] / speed["text_in"], 2)]
        for name, speed in speeds.items()
    ]
    header = ["model", "Keras's tokenizer and the fastest stock file (µs)", "speed-up (target 2x)"]
    return table("Speed of Classifier.predict, with tokenizing", header, rows)


def _accuracy_row(name: str, file: Figures) -> list[str]:
    test = file["on_test"]
    return [
        name,
        file["format"] if file["device"] == DEFAULT else f"{file['format']}, {file['device']}",
        f"{test['accuracy']:.2f}%",
        bold_if_missed(f"{test['drop']['points']:+.2f}", test["drop"]["points"] <= 0.5),
        bold_if_missed(f"{test['agreement']:.2f}%", test["agreement"] >= file["allowed_agreement"]),
        bold_if_missed(f"{file['float_difference']:.0e}", file["float_difference"] <= 1e-4),
        bold_if_missed(f"{file['int8_weights']:.0f}%", file["int8_weights"] >= 90),
        bold_if_missed(f"{file['size']:.0f}%", file["size"] <= 35 or not name.startswith("imdb")),
        bold_if_missed(f"{file['export_seconds']:.0f}", file["export_seconds"] < 60),
    ]


def sections(measured: Measurements) -> list[str]:
    speeds, accuracies = measured.figures("speed"), measured.figures("accuracy")
    header = [
        "model",
        "file",
        "accuracy",
        "accuracy drop (points)",
        "agreement",
        "float32 error",
        "int8 weights",
        "size",
        "export time (s)",
    ]
    rows = [_accuracy_row(name, file) for name, each in accuracies.items() for file in each["files"]]
    return [
        _INTRODUCTION,
        *(_speed_table(speeds, format) for format in FORMATS),
        _predict_table(speeds),
        table("Accuracy and size of the int8 files", header, rows, _ACCURACY_NOTE),
    ]

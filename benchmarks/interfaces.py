"""Times everything that a user calls, on small and large inputs, and holds the runtime to its targets.

It prints Markdown, with a missed target in bold, and exits with 1 if there is one.
"""

import compileall
import shlex
import sys
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import edgeclf
from benchmarks.command import held, publish, subjects_from_arguments, table
from benchmarks.commands import EDGECLF, Command, measure_commands
from benchmarks.compare import measured_on, ratio
from benchmarks.instructions import DEFAULT
from benchmarks.speed import Job, interleaved, keras_tokenizer
from benchmarks.subjects import Subject
from edgeclf import Classifier
from edgeclf.importers.frameworks import keras
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import model_file

_LINES, _CALLS, _HUGE = 250_000, 1_000_000, 50_000_000
# Each leaves a function `run` of one row.
_BARE = {
    "tflite": """
from ai_edge_litert.interpreter import Interpreter
interpreter = Interpreter(file, num_threads=1)
interpreter.allocate_tensors()
given, result = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]
def run(row):
    interpreter.set_tensor(given, row)
    interpreter.invoke()
    return interpreter.get_tensor(result)
""",
    "onnx": """
import onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(file, options)
def run(row):
    return session.run(["scores"], {"ids": row})[0]
""",
}


def _python(code: str) -> Command:
    return [sys.executable, "-c", code]


def _ours(subject: Subject, format: str | None) -> str:
    return (
        f"from edgeclf import Classifier; it = Classifier.load({str(subject.work / DEFAULT)!r}, {format!r}); "
    )


def _start_row(subject: Subject, format: str) -> list[str]:
    bundle = subject.bundle(DEFAULT)
    script = f"import numpy; file = {str(bundle.folder / model_file(format))!r}" + _BARE[format]
    bare, ours = measure_commands(
        _python(script + f"run(numpy.ones((1, {bundle.text.length}), 'int32')).argmax()"),
        _python(_ours(subject, format) + f"it.predict({subject.sample_texts[0]!r})"),
        runs=9,
    )
    slower, more = ours.seconds / bare.seconds, ours.megabytes - bare.megabytes
    return [
        f"{1000 * bare.seconds:.0f}",
        held(f"{slower:.2f}x", slower <= 1.3),
        held(f"{more:+.1f}", more <= 15),
    ]


def _call_row(subject: Subject, format: str) -> list[str]:
    bundle, texts = subject.bundle(DEFAULT), subject.sample_texts
    bare: dict[str, Any] = {"file": str(bundle.folder / model_file(format))}
    exec(_BARE[format], bare)
    one, two = (Classifier.load(bundle.folder, format, threads) for threads in (1, 2))
    row = bundle.tokenizer().row
    # Tokenizing and running in one call, since each leaves the caches cold for the other.
    jobs: dict[str, Job] = {
        "bare": (lambda text: bare["run"](row(text)), texts),
        "predict": (one.predict, texts),
    }
    times = interleaved(jobs, runs=5, turn=10)
    batches = interleaved({"one": (one.predict_batch, [texts]), "two": (two.predict_batch, [texts])}, runs=3)
    added, recurrent = (
        times["predict"] - times["bare"],
        subject.name.startswith("imdb") and "lstm" in subject.name,
    )
    return [
        f"{times['predict']:,.1f}",
        held(f"{added:+.1f}", added <= 3),
        f"{batches['one'] / len(texts):,.1f}",
        ratio(batches["one"] / batches["two"], 1.6 if recurrent else 0),
    ]


def _text_row(subject: Subject) -> list[str]:
    bundle, texts = subject.bundle(DEFAULT), subject.sample_texts
    spec, classifier, theirs = bundle.text, Classifier.load(bundle.folder), keras_tokenizer(subject, DEFAULT)

    def with_keras(text: str) -> Any:
        return keras.utils.pad_sequences(theirs(text), spec.length, "int32", spec.padding, spec.truncating)

    joined = " ".join(texts)
    jobs: dict[str, Job] = {
        "keras": (with_keras, texts),
        "encode": (classifier.encode, texts),
        "huge": (classifier.predict, [joined * (_HUGE // len(joined))]),
        "load": (Classifier.load, [bundle.folder]),
    }
    times = interleaved(jobs, runs=3)
    figures = [f"{times['encode']:.1f}", ratio(times["keras"] / times["encode"], 2)]
    return [subject.name, f"{times['load'] / 1000:.1f}", *figures, f"{times['huge']:,.0f}"]


def _command_rows(subject: Subject) -> list[list[str]]:
    folder, lines = subject.work / DEFAULT, subject.work / "lines.txt"
    texts = (" ".join(text.split()) + "\n" for text in cycle(subject.test_data.texts))
    lines.write_text("".join(islice(texts, _LINES)), "utf-8")
    trust = [flag for flag in subject.flags if flag == "--trust-code"]
    predict = [EDGECLF, "predict", folder]
    commands: dict[str, Command] = {
        "inspect MODEL": [EDGECLF, "inspect", subject.model_file, *trust],
        "inspect BUNDLE": [EDGECLF, "inspect", folder],
        "verify": [EDGECLF, "verify", folder],
        "bench --limit 1000": [
            EDGECLF,
            "bench",
            folder,
            "--data",
            subject.test_file,
            "--limit",
            1000,
            *trust,
        ],
        "predict, one text": [*predict, subject.sample_texts[0]],
        f"predict --input, {_LINES:,} lines": [*predict, "--input", lines],
        "the same through a pipe": [
            "sh",
            "-c",
            f"cat {shlex.quote(str(lines))} | {shlex.join(map(str, predict))} --input -",
        ],
    }
    rows = [[subject.name, "export", f"{subject.export(DEFAULT):.2f}", ""]]
    for name, usage in zip(commands, measure_commands(*commands.values()), strict=True):
        rows.append([subject.name, name, f"{usage.seconds:.2f}", f"{usage.megabytes:,.0f}"])
    lines.unlink()
    return rows


def _growth(subject: Subject, format: str) -> list[str]:
    loop = _ours(subject, format) + "\nfor at in range({}): it.predict(f'word{{at}} of a text')"
    few, many = measure_commands(_python(loop.format(1000)), _python(loop.format(_CALLS)))
    more = many.megabytes - few.megabytes
    return [
        subject.name,
        f"{_CALLS:,} calls of predict, {format}",
        f"{many.seconds:.2f}",
        held(f"{more:+.1f} beside 1,000", more < 2),
    ]


def main() -> None:
    subjects = subjects_from_arguments(__doc__)
    for subject in subjects:
        subject.export(DEFAULT)
    compileall.compile_dir(Path(edgeclf.__file__).parent, quiet=1)  # as pip does for a wheel
    (helping,) = measure_commands([EDGECLF, "--help"], runs=9)
    commands = [
        ["", "--help", held(f"{helping.seconds:.2f}", helping.seconds < 0.3), f"{helping.megabytes:.0f}"]
    ]
    by_size = sorted(subjects, key=lambda each: each.model_file.stat().st_size)
    commands += [
        *_command_rows(by_size[0]),
        *_command_rows(by_size[-1]),
        *(_growth(by_size[0], each) for each in FORMATS),
    ]
    calls = [
        [subject.name, format, *_start_row(subject, format), *_call_row(subject, format)]
        for subject in subjects
        for format in FORMATS
    ]
    start = ["bare start, ms", "ours (1.3x)", "more MB (15)"]
    call = [
        "predict, us",
        "over tokenizing and the bare call (3)",
        "predict_batch, us a text",
        "two threads (1.6x on recurrent IMDB)",
    ]
    text = ["model", "load, ms", "encode, us", "beside Keras (2x)", "predict on 50 MB, us"]
    tables = [
        table(
            "Classifier beside the bare runtime, with the targets in brackets",
            ["model", "file", *start, *call],
            calls,
        ),
        table("Loading and tokenizing", text, list(map(_text_row, subjects))),
        table(
            "Commands, on the smallest and the largest model",
            ["model", "command", "seconds", "peak MB"],
            commands,
        ),
    ]
    publish("Results by interface", measured_on(), tables)


if __name__ == "__main__":
    main()

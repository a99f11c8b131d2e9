"""Times every command and Python call that users have, on small and large inputs."""

import compileall
import shlex
import sys
from dataclasses import asdict
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import edgeclf
from benchmarks import command
from benchmarks.measurements import Figures
from benchmarks.models import DEFAULT, BenchmarkModel
from benchmarks.processes import EDGECLF, Command, measure_commands
from benchmarks.speed import Job, interleaved, keras_tokenizer
from edgeclf import Classifier
from edgeclf.importers.frameworks import keras
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import model_file

_LINES, _CALLS, _HUGE = 250_000, (1000, 1_000_000), 50_000_000
# Scripts that use a runtime directly, without edgeclf. Each defines `run`, which scores one row of ids.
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


def _ours(model: BenchmarkModel, format: str | None) -> str:
    """Return Python code that loads the default bundle as `it`."""
    folder = str(model.bundle(DEFAULT).folder)
    return f"from edgeclf import Classifier; it = Classifier.load({folder!r}, {format!r}); "


def _start(model: BenchmarkModel, format: str) -> Figures:
    """Measure a whole process up to its first prediction, with the bare runtime, the API and the command."""
    bundle = model.bundle(DEFAULT)
    script = f"import numpy; file = {str(bundle.folder / model_file(format))!r}" + _BARE[format]
    bare, ours, as_command = measure_commands(
        _python(script + f"run(numpy.ones((1, {bundle.text.length}), 'int32')).argmax()"),
        _python(_ours(model, format) + f"it.predict({model.sample_texts[0]!r})"),
        [EDGECLF, "predict", bundle.folder, "--backend", format, "--", model.sample_texts[0]],
        runs=15,
    )
    return {"bare_start": asdict(bare), "our_start": asdict(ours), "command_start": asdict(as_command)}


def _calls(model: BenchmarkModel, format: str) -> Figures:
    """Time `predict` against the bare runtime, and `predict_batch` on one and two threads."""
    bundle, texts = model.bundle(DEFAULT), model.sample_texts
    bare: dict[str, Any] = {"file": str(bundle.folder / model_file(format))}
    exec(_BARE[format], bare)
    one, two = (Classifier.load(bundle.folder, format, threads) for threads in (1, 2))
    row = bundle.tokenizer().row
    # The baseline tokenizes and runs in one call too, because each step evicts the other from the CPU caches.
    jobs: dict[str, Job] = {
        "bare": (lambda text: bare["run"](row(text)), texts),
        "predict": (one.predict, texts),
    }
    times = interleaved(jobs, runs=5, turn=10)
    jobs = {"one_thread": (one.predict_batch, [texts]), "two_threads": (two.predict_batch, [texts])}
    batches = {name: us / len(texts) for name, us in interleaved(jobs, runs=3).items()}
    return _start(model, format) | {"call_us": times, "batch_us_a_text": batches}


def _text(model: BenchmarkModel) -> Figures:
    """Time loading a bundle, tokenizing compared with Keras, and predicting on a huge text."""
    bundle, texts = model.bundle(DEFAULT), model.sample_texts
    spec, classifier, theirs = bundle.text, Classifier.load(bundle.folder), keras_tokenizer(model, DEFAULT)

    def with_keras(text: str) -> Any:
        return keras.utils.pad_sequences(theirs(text), spec.length, "int32", spec.padding, spec.truncating)

    joined = " ".join(texts)
    jobs: dict[str, Job] = {
        "keras": (with_keras, texts),
        "encode": (classifier.encode, texts),
        "huge": (classifier.predict, [joined * (_HUGE // len(joined))]),
        "load": (Classifier.load, [bundle.folder]),
    }
    return interleaved(jobs, runs=3)


def _commands(model: BenchmarkModel) -> Figures:
    """Measure the time and peak memory of each edgeclf command."""
    folder, lines = model.bundle(DEFAULT).folder, model.work / "lines.txt"
    texts = (" ".join(text.split()) + "\n" for text in cycle(model.test_data.texts))
    lines.write_text("".join(islice(texts, _LINES)), "utf-8")
    trust = [flag for flag in model.flags if flag == "--trust-code"]
    predict = [EDGECLF, "predict", folder]
    commands: dict[str, Command] = {
        "inspect MODEL": [EDGECLF, "inspect", model.file, *trust],
        "inspect BUNDLE": [EDGECLF, "inspect", folder],
        "verify": [EDGECLF, "verify", folder],
        "bench --limit 1000": [
            EDGECLF,
            "bench",
            folder,
            "--data",
            model.test_file,
            "--limit",
            1000,
            *trust,
        ],
        "predict, one text": [*predict, model.sample_texts[0]],
        f"predict --input, {_LINES:,} lines": [*predict, "--input", lines],
        "the same through a pipe": [
            "sh",
            "-c",
            f"cat {shlex.quote(str(lines))} | {shlex.join(map(str, predict))} --input -",
        ],
    }
    usages = dict(zip(commands, map(asdict, measure_commands(*commands.values())), strict=True))
    lines.unlink()
    return {"export": {"seconds": model.export(DEFAULT)}, **usages}


def _growth(model: BenchmarkModel, format: str) -> Figures:
    """Measure the peak memory after few and after many predictions, to detect leaks."""
    loop = _ours(model, format) + "\nfor at in range({}): it.predict(f'word{{at}} of a text')"
    usages = measure_commands(*(_python(loop.format(calls)) for calls in _CALLS))
    return {"runs": [{"calls": calls, **asdict(usage)} for calls, usage in zip(_CALLS, usages, strict=True)]}


def main() -> None:
    arguments = command.argument_parser(__doc__).parse_args()
    run, models = command.start("interfaces", arguments), command.models_of(arguments)
    compileall.compile_dir(Path(edgeclf.__file__).parent, quiet=1)  # as pip does for a wheel
    run.measure("help/--help", lambda: asdict(measure_commands([EDGECLF, "--help"], runs=9)[0]))
    smallest, *_, largest = sorted(models, key=lambda each: each.file.stat().st_size)
    for model in (smallest, largest):
        run.measure(f"commands/{model.name}", _commands, model)
    for format in FORMATS:
        run.measure(f"growth/{smallest.name}/{format}", _growth, smallest, format)
    for model in models:
        for format in FORMATS:
            run.measure(f"calls/{model.name}/{format}", _calls, model, format)
        run.measure(f"text/{model.name}", _text, model)
    command.finish(run)


if __name__ == "__main__":
    main()

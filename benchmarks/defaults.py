"""Measures `train` with no flag but the data: accuracy, calibration, time, and its peers on short texts."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from benchmarks import command
from benchmarks.measurements import Figures
from benchmarks.models import BenchmarkModel, C, data_files, read_rows, scores_of
from benchmarks.pages.defaults import SHORT_TEXTS, TARGETS
from benchmarks.processes import EDGECLF, measure_commands
from benchmarks.speed import interleaved
from benchmarks.text_peers import compare_with_peers
from edgeclf import Classifier
from edgeclf.data import Data
from edgeclf.data.records import write_json_lines
from edgeclf.metrics.classification import auroc
from edgeclf.runtime.backends import ALL_FORMATS, open_backend
from edgeclf.runtime.bundle import Bundle
from edgeclf.tasks import TASKS

_LABELS, _TEXTS, _TIMED_TEXTS = 1000, 25_000, 500


def _train(folder: Path, *flags: object) -> Figures:
    (usage,) = measure_commands([EDGECLF, "train", *flags, "--out", folder, "--overwrite"])
    (model,) = json.loads((folder / "training.json").read_text())["models"]
    return asdict(usage) | {"test": model["scores"]["test"], "solution": model["solution"]}


def _train_and_export(folder: Path, data: Path, name: str) -> Figures:
    """Return the training's figures, and the test metrics of each exported file."""
    train_file, test_file = data_files(data, name)
    figures = _train(folder, "--data", train_file, "--test", test_file)
    test = read_rows(test_file)
    flags = ["--format", ",".join(ALL_FORMATS), *(["--threshold", "auto"] if test.label_columns else [])]
    measure_commands([EDGECLF, "export", folder / "model.keras", "--out", folder / "bundle", *flags])
    bundle, files = Bundle(folder / "bundle"), {}
    task = TASKS[bundle.rule.task](thresholds=bundle.rule.thresholds).for_text(bundle.text)
    for format in ALL_FORMATS:
        classifier = Classifier.load(bundle.folder, format)
        scores = task.screened(scores_of(classifier, test.texts), bundle.tokenizer().rows(test.texts))
        result = task.compare(scores, scores, task.truth(test, bundle.labels))
        if name.startswith("intents"):
            others = scores_of(classifier, read_rows(data / "intents_none.csv.gz").texts)
            result = replace(result, auroc=auroc(scores.max(axis=1), others.max(axis=1)))
        files[format] = {
            "quality": result.quality,
            "calibration_error": result.calibration_error,
            "auroc": result.auroc,
        }
    return figures | {"quantize": bundle.quantization, "files": files}


def _many_labels(folder: Path, data: Path) -> Figures:
    """Train on synthetic commands: eight words of a review, and two of the five that belong to the label."""
    random, reviews = np.random.default_rng(0), read_rows(data_files(data, "imdb")[0]).texts[:_TEXTS]
    keywords = random.choice(
        sorted({word for text in reviews[:1000] for word in text.lower().split()}), (_LABELS, 5)
    )
    labels = np.arange(_TEXTS) % _LABELS
    texts = [
        " ".join(random.permutation([*review.split()[:8], *random.choice(keywords[label], 2, replace=False)]))
        for review, label in zip(reviews, labels, strict=True)
    ]
    file = folder.with_suffix(".jsonl")
    write_json_lines(Data(file, texts, [f"label_{each}" for each in labels]), file)
    return _train(folder, "--data", file)


def _latency(folder: Path, cnn: BenchmarkModel) -> Figures:
    """Return the µs per IMDB review for the model only, in each format."""
    jobs = {}
    for name, bundle in (("default", Bundle(folder / "bundle")), (cnn.name, cnn.bundle(C))):
        rows = list(bundle.tokenizer().rows(cnn.sample_texts[:_TIMED_TEXTS])[:, None])
        for format in ALL_FORMATS:
            jobs[f"{name}.{format}"] = (
                open_backend(format, bundle.read_model(bundle.model_file(format))).run,
                rows,
            )
    return dict(interleaved(jobs))


def main() -> None:
    arguments = command.argument_parser(__doc__).parse_args()
    run, data, work = (
        command.start("defaults", arguments),
        arguments.data,
        arguments.work.resolve() / "defaults",
    )
    for name in TARGETS:
        run.measure(f"default/{name}", _train_and_export, work / name, data, name)
    cnn = next(model for model in command.models_of(arguments) if model.name == "imdb_cnn")
    run.measure("latency/imdb", _latency, work / "imdb", cnn)
    run.measure("scale/many-labels", _many_labels, work / "many-labels", data)
    for name in SHORT_TEXTS:
        run.measure(f"peers/{name}", compare_with_peers, work / name, *data_files(data, name))
    command.finish(run)


if __name__ == "__main__":
    main()

"""Trains the ten recipes, and their architectures with default settings. Exports and scores each."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks import command
from benchmarks.measurements import Figures
from benchmarks.models import data_files
from benchmarks.pages.training import PUBLISHED, data_of
from edgeclf import Classifier
from edgeclf.data import DataOptions, read_data
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import Bundle, model_file
from edgeclf.support.settings import read_settings

RECIPES = Path(__file__).parents[1] / "export"


def _edgeclf(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "edgeclf", *map(str, arguments)], check=True, stdout=sys.stderr)


def _train(folder: Path, files: tuple[Path, Path], *flags: object) -> Figures:
    _edgeclf("train", *flags, "--data", files[0], "--test", files[1], "--out", folder, "--overwrite")
    model = json.loads((folder / "training.json").read_text())["models"][0]
    accuracies = {split: scores["accuracy"] for split, scores in model["scores"].items()}
    return {"arch": model["design"]["arch"], "words": model["design"]["words"], **accuracies}


def _export(folder: Path, test_file: Path) -> Figures:
    _edgeclf("export", folder / "model.keras", "--out", folder / "bundle")
    test = read_data(DataOptions(data=test_file))
    files = ExportRecord.of(Bundle(folder / "bundle")).check.files
    assert test and test.labels
    accuracy = {}
    for format in FORMATS:
        results = Classifier.load(folder / "bundle", format, 2).predict_batch(test.texts)
        right = sum(each.label == label for each, label in zip(results, test.labels, strict=True))
        accuracy[format] = 100 * right / len(test.texts)
    int8_weights = {format: files[model_file(format)].int8_weights for format in FORMATS}
    return {"accuracy": accuracy, "int8_weights": int8_weights}


def main() -> None:
    arguments = command.argument_parser(__doc__, with_models=False).parse_args()
    run, work = command.start("training", arguments), arguments.work / "trained"
    for name in PUBLISHED:
        files, recipe = data_files(arguments.data, data_of(name)), RECIPES / f"{name}.toml"
        run.measure(f"recipe/{name}", _train, work / name, files, "--config", recipe)
        run.measure(f"exported/{name}", _export, work / name, files[1])
        arch = read_settings(recipe, "train")["arch"]
        default = f"{data_of(name)}-{arch}"
        if arch != "bow":  # which benchmarks.defaults measures
            run.measure(f"default/{default}", _train, work / default, files, "--arch", arch)
    command.finish(run)


if __name__ == "__main__":
    main()

"""Trains the ten recipes, and their architectures with default settings. Exports and scores each.

It prints Markdown, with a missed target in bold, and exits with 1 if there is one.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.command import held, publish, table
from benchmarks.compare import measured_on
from benchmarks.subjects import data_files
from edgeclf import Classifier
from edgeclf.data import DataOptions, read_data
from edgeclf.runtime.backends import FORMATS
from edgeclf.settings import read_settings

RECIPES = Path(__file__).parents[1] / "export"
# In percent, and on which texts.
PUBLISHED: dict[str, tuple[float, str] | None] = {
    "imdb_lstm": (85.72, "test"),
    "imdb_cnn_lstm": (86.72, "test"),
    "imdb_cnn": (88.64, "test"),
    "imdb_bilstm": (88, "1,920 test reviews"),
    "imdb_bilstm2": (85, "test"),
    "c50_crnn": (53.5, "train"),
    "c50_crnn_tuned": None,
    "titles_bow": (89, "other titles"),
    "titles_gru": (89, "other titles"),
    "titles_cnn": (88, "other titles"),
}
WITHOUT_ARCH = {"imdb": 89, "c50": 60, "titles": 0}


@dataclass(frozen=True)
class Accuracy:
    train: float
    test: float
    int8: float | None = None  # the worse of the two formats


def _edgeclf(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "edgeclf", *map(str, arguments)], check=True, stdout=sys.stderr)


def measure(
    folder: Path, files: tuple[Path, Path], training: list[object], exporting: list[object] | None
) -> Accuracy:
    """A model that is already in `folder` is not trained again."""
    if not (folder / "training.json").exists():
        _edgeclf("train", *training, "--data", files[0], "--test", files[1], "--out", folder)
    scores = json.loads((folder / "training.json").read_text())["models"][0]["scores"]
    if exporting is None:
        return Accuracy(scores["train"]["accuracy"], scores["test"]["accuracy"])
    _edgeclf("export", folder / "model.keras", *exporting, "--out", folder / "bundle")
    test = read_data(DataOptions(data=files[1]))
    assert test and test.labels
    right = [
        sum(each.label == label for each, label in zip(results, test.labels, strict=True))
        for results in (
            Classifier.load(folder / "bundle", each, 2).predict_batch(test.texts) for each in FORMATS
        )
    ]
    return Accuracy(
        scores["train"]["accuracy"], scores["test"]["accuracy"], 100 * min(right) / len(test.texts)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with SET_train.csv.gz and SET_test.csv.gz")
    parser.add_argument("--work", type=Path, default=Path("build/training"), help="keeps the trained models")
    arguments = parser.parse_args()
    recipes, plain, best = [], [], dict.fromkeys(WITHOUT_ARCH, 0.0)
    for name, published in PUBLISHED.items():
        data, recipe = name.partition("_")[0], RECIPES / f"{name}.toml"
        files, arch = data_files(arguments.data, data), read_settings(recipe, "train")["arch"]
        ours = measure(arguments.work / name, files, ["--config", recipe], ["--config", recipe])
        default = measure(arguments.work / f"{data}-{arch}", files, ["--arch", arch], None)
        best[data], floor = (
            max(best[data], ours.test),
            published[0] - 1 if published and data == "imdb" else 0,
        )
        recipes.append(
            [
                name,
                f"{published[0]:g}% ({published[1]})" if published else "-",
                f"{ours.train:.2f}%",
                held(f"{ours.test:.2f}%", ours.test >= floor),
                f"{ours.int8:.2f}%",
                held(f"{default.test:.2f}%", default.test >= ours.test) + f" ({arch})",
            ]
        )
    for data, target in WITHOUT_ARCH.items():
        ours = measure(arguments.work / f"{data}-bow", data_files(arguments.data, data), [], [])
        met = ours.test >= max(target, best[data])
        plain.append(
            [
                data,
                f"{best[data]:.2f}%",
                held(f"{ours.test:.2f}%", met),
                f"{ours.int8:.2f}%",
                f"{target}%" if target else "",
            ]
        )
    header = ["recipe", "published", "ours, train", "test, float", "test, int8", "test, default settings"]
    tables = [
        table("The recipes", header, recipes),
        table(
            "With no flag but the data", ["data", "best recipe", "test, float", "test, int8", "target"], plain
        ),
    ]
    publish("Results of train", measured_on(), tables)


if __name__ == "__main__":
    main()

"""Finds the models to benchmark, and exports them on demand."""

import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from edgeclf import Classifier
from edgeclf.data import Data, DataOptions, read_data
from edgeclf.data.records import write_json_lines
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.bundle import Bundle
from edgeclf.support.settings import read_settings, read_toml

if TYPE_CHECKING:
    from edgeclf.importers.models.keras_model import KerasModel

_TEXTS = 1000
DEFAULT = "any"  # the --device of the default export
# These are used in place of a device, to export with the flags below.
SLIM, FULL, C, C_SLIM = "slim", "int8-full", "c", "c-slim"
_FLAGS = {
    SLIM: ["--slim"],
    FULL: ["--quantize", FULL],
    C: ["--format", "tflite,onnx,c"],
    C_SLIM: ["--format", "tflite,c", "--slim"],
}
_WILD = Path(__file__).with_name("wild.toml")
_TEST_SHARE = 0.2


@dataclass(frozen=True)
class BenchmarkModel:
    """A model to benchmark, with its data and its export flags."""

    name: str
    file: Path
    flags: list[str]  # for export; paths in them are relative to the model's folder
    train_file: Path
    test_file: Path
    work: Path  # the folder for its bundles and cached results
    _export_seconds: dict[str, float] = field(default_factory=dict)

    def flag(self, name: str) -> Path | None:
        """Return the path that follows this export flag, or None if the flag is absent."""
        return self.file.parent / self.flags[self.flags.index(name) + 1] if name in self.flags else None

    @cached_property
    def keras(self) -> "KerasModel":
        # Imported late, so that rendering a page needs no TensorFlow.
        from edgeclf.importers.models.keras_model import load_keras_model

        return load_keras_model(self.file, "--trust-code" in self.flags, self.flag("--weights"))

    @cached_property
    def test_data(self) -> Data:
        return read_rows(self.test_file)

    @cached_property
    def sample_texts(self) -> list[str]:
        return self.test_data.sample(_TEXTS).texts

    def sample_ids(self, device: str) -> Array:
        return self.bundle(device).tokenizer().rows(self.sample_texts)

    def export(self, device: str) -> float:
        """Export the model once per run, checked on the training file. Return the export time in seconds."""
        if device in self._export_seconds:
            return self._export_seconds[device]
        command = [sys.executable, "-m", "edgeclf", "export", self.file.name, *self.flags]
        command += _FLAGS.get(device, ["--device", device])
        command += ["--data", str(self.train_file), "--out", str(self.work / device)]
        start = time.perf_counter()
        subprocess.run(command, cwd=self.file.parent, check=True, stdout=sys.stderr)
        return self._export_seconds.setdefault(device, time.perf_counter() - start)

    def bundle(self, device: str) -> Bundle:
        self.export(device)
        return Bundle(self.work / device)


def read_rows(file: Path, label_column: str | None = None) -> Data:
    data = read_data(DataOptions(data=file, label_column=label_column))
    assert data is not None
    return data


def scores_of(classifier: Classifier, texts: Sequence[str]) -> Array:
    return np.array([list(each.scores.values()) for each in classifier.predict_batch(texts)], np.float32)


def data_files(data: Path, name: str) -> tuple[Path, Path]:
    return data.resolve() / f"{name}_train.csv.gz", data.resolve() / f"{name}_test.csv.gz"


def find_models(models: Path, data: Path, work: Path) -> list[BenchmarkModel]:
    """Return the models in a folder, whose `models.toml` gives each one's `data` set and export `flags`."""
    found = []
    for name in sorted(path.parent.name for path in models.glob("*/model.keras")):
        table, model = read_settings(models / "models.toml", name), models.resolve() / name / "model.keras"
        files = data_files(data, table["data"].name)
        found.append(BenchmarkModel(name, model, shlex.split(table["flags"]), *files, work.resolve() / name))
    return found


def wild_models(folder: Path, work: Path) -> list[BenchmarkModel]:
    """Return the third-party models in wild.toml. A fifth of each one's texts is held out for testing."""
    found = []
    for name, table in read_toml(_WILD).items():
        model, own = folder.resolve() / table["model"], work.resolve() / name
        files = own / "train.jsonl", own / "test.jsonl"
        rows = read_rows(model.parent / table["data"], table.get("label-column"))
        first_rows = {text: row for row, text in reversed(list(enumerate(rows.texts)))}
        rows = rows.part(sorted(first_rows.values())).sample(None)
        own.mkdir(parents=True, exist_ok=True)
        last_of_each_label = {label: row for row, label in enumerate(rows.labels or ())}.values()
        test = set(range(int(_TEST_SHARE * len(rows.texts)))) - set(last_of_each_label)
        write_json_lines(rows.part(row for row in range(len(rows.texts)) if row not in test), files[0])
        write_json_lines(rows.part(sorted(test)), files[1])
        found.append(BenchmarkModel(name, model, shlex.split(table["flags"]), *files, own))
    return found

"""A folder of models to measure, and their exports."""

import shlex
import subprocess
import sys
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from edgeclf.data import Data, DataOptions, read_data
from edgeclf.data.records import write_json_lines
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.bundle import Bundle
from edgeclf.support.settings import read_settings, read_toml

if TYPE_CHECKING:
    from edgeclf.importers.models.keras_model import KerasModel

_TEXTS = 1000
DEFAULT = "any"  # the --device of the default export
SLIM, FULL = "slim", "int8-full"  # in the place of a device: the default export with other flags
_FLAGS = {SLIM: ["--slim"], FULL: ["--quantize", FULL]}
_WILD = Path(__file__).with_name("wild.toml")
_TEST_SHARE = 0.2


@dataclass(frozen=True)
class Subject:
    name: str
    model_file: Path
    flags: list[str]  # with paths from the model's folder
    train_file: Path
    test_file: Path
    work: Path
    _export_seconds: dict[str, float] = field(default_factory=dict)

    def flag(self, name: str) -> Path | None:
        return self.model_file.parent / self.flags[self.flags.index(name) + 1] if name in self.flags else None

    @cached_property
    def model(self) -> "KerasModel":
        from edgeclf.importers.models.keras_model import (
            load_keras_model,  # rendering a page needs no TensorFlow
        )

        return load_keras_model(self.model_file, "--trust-code" in self.flags, self.flag("--weights"))

    @cached_property
    def test_data(self) -> Data:
        return _read(self.test_file)

    @cached_property
    def sample_texts(self) -> list[str]:
        return self.test_data.sample(_TEXTS).texts

    def sample_ids(self, device: str) -> Array:
        return self.bundle(device).tokenizer().rows(self.sample_texts)

    def export(self, device: str) -> float:
        """Export once in each run, checked on the training file. Return the seconds that it took."""
        if device in self._export_seconds:
            return self._export_seconds[device]
        command = [sys.executable, "-m", "edgeclf", "export", self.model_file.name, *self.flags]
        command += _FLAGS.get(device, ["--device", device])
        command += ["--data", str(self.train_file), "--out", str(self.work / device)]
        start = time.perf_counter()
        subprocess.run(command, cwd=self.model_file.parent, check=True, stdout=sys.stderr)
        return self._export_seconds.setdefault(device, time.perf_counter() - start)

    def bundle(self, device: str) -> Bundle:
        self.export(device)
        return Bundle(self.work / device)


def _read(file: Path, label_column: str | None = None) -> Data:
    data = read_data(DataOptions(data=file, label_column=label_column))
    assert data is not None
    return data


def data_files(data: Path, name: str) -> tuple[Path, Path]:
    return data.resolve() / f"{name}_train.csv.gz", data.resolve() / f"{name}_test.csv.gz"


def find_subjects(models: Path, data: Path, work: Path) -> list[Subject]:
    """`models/models.toml` has a table per model: its `data` set and its export `flags`."""
    subjects = []
    for name in sorted(path.parent.name for path in models.glob("*/model.keras")):
        table, model = read_settings(models / "models.toml", name), models.resolve() / name / "model.keras"
        files = data_files(data, table["data"].name)
        subjects.append(Subject(name, model, shlex.split(table["flags"]), *files, work.resolve() / name))
    return subjects


def wild_subjects(folder: Path, work: Path) -> list[Subject]:
    """Other people's models. A fifth of the texts in each one's data file is the test."""
    subjects = []
    for name, table in read_toml(_WILD).items():
        model, own = folder.resolve() / table["model"], work.resolve() / name
        files = own / "train.jsonl", own / "test.jsonl"
        rows = _read(model.parent / table["data"], table.get("label-column"))
        first_rows = {text: row for row, text in reversed(list(enumerate(rows.texts)))}
        rows = rows.part(sorted(first_rows.values())).sample(None)
        own.mkdir(parents=True, exist_ok=True)
        last_of_each_label = {label: row for row, label in enumerate(rows.labels or ())}.values()
        test = set(range(int(_TEST_SHARE * len(rows.texts)))) - set(last_of_each_label)
        write_json_lines(rows.part(row for row in range(len(rows.texts)) if row not in test), files[0])
        write_json_lines(rows.part(sorted(test)), files[1])
        subjects.append(Subject(name, model, shlex.split(table["flags"]), *files, own))
    return subjects

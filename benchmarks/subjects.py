"""A folder of models to measure, and their exports."""

import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edgeclf.data import Data, DataOptions, read_data
from edgeclf.data.records import write_json_lines
from edgeclf.importers.keras_model import KerasModel, load_keras_model
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.bundle import Bundle
from edgeclf.settings import read_settings, read_toml

_TEXTS = 1000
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

    def flag(self, name: str) -> Path | None:
        return self.model_file.parent / self.flags[self.flags.index(name) + 1] if name in self.flags else None

    @cached_property
    def model(self) -> KerasModel:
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
        """Through the command line, checked on the training file. Returns the seconds that it took."""
        command = [sys.executable, "-m", "edgeclf", "export", self.model_file.name, *self.flags]
        command += _FLAGS.get(device, ["--device", device])
        command += ["--data", str(self.train_file), "--out", str(self.work / device)]
        start = time.perf_counter()
        subprocess.run(command, cwd=self.model_file.parent, check=True, stdout=sys.stderr)
        return time.perf_counter() - start

    def bundle(self, device: str) -> Bundle:
        return Bundle(self.work / device)


def _read(file: Path, label_column: str | None = None) -> Data:
    data = read_data(DataOptions(data=file, label_column=label_column))
    assert data is not None
    return data


def data_files(data: Path, name: str) -> tuple[Path, Path]:
    return data.resolve() / f"{name}_train.csv.gz", data.resolve() / f"{name}_test.csv.gz"


def find_subjects(models: Path, data: Path, work: Path, names: list[str]) -> list[Subject]:
    """`models/models.toml` has a table per model: its `data` set and its export `flags`."""
    subjects = []
    for name in sorted(path.parent.name for path in models.glob("*/model.keras")):
        table, model = read_settings(models / "models.toml", name), models.resolve() / name / "model.keras"
        files = data_files(data, table["data"].name)
        subjects.append(Subject(name, model, shlex.split(table["flags"]), *files, work.resolve() / name))
    return [subject for subject in subjects if subject.name in names or not names]


def wild_subjects(folder: Path, work: Path, names: list[str]) -> list[Subject]:
    """Other people's models. A fifth of the texts in each one's data file is the test."""
    subjects = []
    for name, table in read_toml(_WILD).items():
        if names and name not in names:
            continue
        model, own = folder.resolve() / table["model"], work.resolve() / name
        files = own / "train.jsonl", own / "test.jsonl"
        rows = _read(model.parent / table["data"], table.get("label-column")).unique().sample(None)
        own.mkdir(parents=True, exist_ok=True)
        last_of_each_label = {label: row for row, label in enumerate(rows.labels or ())}.values()
        test = set(range(int(_TEST_SHARE * len(rows.texts)))) - set(last_of_each_label)
        write_json_lines(rows.part(row for row in range(len(rows.texts)) if row not in test), files[0])
        write_json_lines(rows.part(sorted(test)), files[1])
        subjects.append(Subject(name, model, shlex.split(table["flags"]), *files, own))
    return subjects

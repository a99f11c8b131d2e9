"""A folder of models to measure, and their exports."""

import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edgeclf.data import Data, DataOptions, read_data
from edgeclf.importers.keras_model import KerasModel, load_keras_model
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.bundle import Bundle
from edgeclf.settings import read_settings

_TEXTS = 1000


@dataclass(frozen=True)
class Subject:
    folder: Path  # holds model.keras
    flags: list[str]
    train_file: Path
    test_file: Path
    work: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def model(self) -> KerasModel:
        return load_keras_model(self.folder / "model.keras", "--trust-code" in self.flags)

    @cached_property
    def test_data(self) -> Data:
        data = read_data(DataOptions(data=self.test_file))
        assert data is not None
        return data

    @cached_property
    def sample_texts(self) -> list[str]:
        return self.test_data.sample(_TEXTS).texts

    def sample_ids(self, device: str) -> Array:
        return self.bundle(device).tokenizer().rows(self.sample_texts)

    def export(self, device: str) -> float:
        """Through the command line, checked on the training file. Returns the seconds that it took."""
        command = [sys.executable, "-m", "edgeclf", "export", "model.keras", *self.flags, "--device", device]
        command += ["--data", str(self.train_file), "--out", str(self.work / device)]
        start = time.perf_counter()
        subprocess.run(command, cwd=self.folder, check=True, stdout=sys.stderr)
        return time.perf_counter() - start

    def bundle(self, device: str) -> Bundle:
        return Bundle(self.work / device)


def find_subjects(models: Path, data: Path, work: Path, names: list[str]) -> list[Subject]:
    """`models/models.toml` has a table per model: its `data` set and its export `flags`."""
    subjects = []
    for name in names or sorted(path.parent.name for path in models.glob("*/model.keras")):
        table = read_settings(models / "models.toml", name)
        train, test = (data.resolve() / f"{table['data'].name}_{part}.csv.gz" for part in ("train", "test"))
        flags = shlex.split(table["flags"])
        subjects.append(Subject((models / name).resolve(), flags, train, test, work.resolve() / name))
    return subjects

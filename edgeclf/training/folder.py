"""The folder that training writes, in which export and bench need no flags."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from edgeclf.data import Data
from edgeclf.data.records import write_json_lines
from edgeclf.importers.text_file import TEXT_FILE, write_text_file
from edgeclf.importers.words import Words
from edgeclf.processes import uninterrupted
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import TextSpec, Tokenizer
from edgeclf.settings import DEFAULT_FILE
from edgeclf.training.options import TrainOptions
from edgeclf.training.splits import Splits

MODEL, PAGE, RECORD = "model.keras", "report.html", "training.json"
_SETTINGS = """# Written by edgeclf {command}

[export]
model = "{model}model.keras"
tokenizer = "{model}text.json"
data = "{splits}validation{suffix}"
out = "bundle"

[bench]
bundles = ["bundle"]
data = "{splits}test{suffix}"
"""


def _write_split(data: Data, path: Path) -> None:
    """JSON Lines, since a spreadsheet would take some texts in a CSV file for formulas."""
    if data.ids:
        fit = Tokenizer(TextSpec(length=data.ids.length, padding=data.ids.padding or "post"), {}).fit
        np.savez_compressed(
            path, ids=np.concatenate(list(map(fit, data.ids.rows))), labels=np.array(data.labels)
        )
    else:
        write_json_lines(data, path)


class Folder:
    """With several architectures, each has a folder of its own inside, and they share the splits."""

    def __init__(self, options: TrainOptions, splits: Splits, command: str) -> None:
        """Refuses now what could not be written after hours of training."""
        self.path, self._command, self._unwritten = options.out, command, dict(splits.parts)
        self._several = len(options.arch) > 1
        self._suffix = ".npz" if splits.parts["train"].ids else ".jsonl"
        files = [self.of(arch) / name for arch in options.arch for name in (MODEL, TEXT_FILE, DEFAULT_FILE)]
        files += [self.path / name for name in (DEFAULT_FILE, PAGE, RECORD)] + list(
            map(self.split, splits.parts)
        )
        with self._reporting():
            if taken := [file for file in files if file.exists()]:
                self._check_replacing(taken, options)
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()

    def _check_replacing(self, taken: list[Path], options: TrainOptions) -> None:
        settings, mark = self.path / DEFAULT_FILE, f"# Written by edgeclf {self._command}"
        if not (settings.is_file() and settings.read_text(errors="replace").startswith(mark)):
            raise EdgeclfError(
                f"Will not write into {self.path}, which holds other files: {taken[0].name}. "
                "Choose another --out."
            )
        for given in filter(None, (options.data, options.test)):
            if any(map(given.samefile, taken)):
                raise EdgeclfError(f"Training would overwrite its own data, {given}. Choose another --out.")
        if not options.overwrite:
            raise EdgeclfError(
                f"{self.path} holds an earlier model. Choose another --out, or pass --overwrite."
            )

    def of(self, arch: str) -> Path:
        return self.path / arch if self._several else self.path

    def split(self, name: str) -> Path:
        return self.path / (name + self._suffix)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise EdgeclfError(f"Cannot write to {self.path}: {error.strerror or error}.") from None

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        """What is written there replaces the earlier files only once all of it is whole."""
        with self._reporting(), tempfile.TemporaryDirectory(prefix=".staging-", dir=self.path) as staging:
            yield Path(staging)
            for file in [each for each in Path(staging).rglob("*") if each.is_file()]:
                target = self.path / os.path.relpath(file, staging)
                target.parent.mkdir(exist_ok=True)
                file.replace(target)

    def _settings(self, model: str = "", splits: str = "") -> str:
        return _SETTINGS.format(command=self._command, model=model, splits=splits, suffix=self._suffix)

    @uninterrupted()  # people press it twice
    def save(self, arch: str, model: Any, words: Words) -> None:
        with self._staging() as staging:
            own, up = (staging / arch, "../") if self._several else (staging, "")
            own.mkdir(exist_ok=True)
            model.save(own / MODEL)
            write_text_file(words, own / MODEL, f"{up}validation{self._suffix}")
            (own / DEFAULT_FILE).write_text(self._settings(splits=up))
            if self._several and self._unwritten:
                (staging / DEFAULT_FILE).write_text(self._settings(f"{arch}/"))
            while self._unwritten:
                name, data = self._unwritten.popitem()
                _write_split(data, staging / self.split(name).name)

    def write(self, best: str, texts: dict[str, str]) -> None:
        """Also points the outer settings to the best model."""
        settings = self._settings(f"{best}/" if self._several else "")
        with self._staging() as staging:
            for name, text in (texts | {DEFAULT_FILE.name: settings}).items():
                (staging / name).write_text(text, "utf-8", "backslashreplace")
